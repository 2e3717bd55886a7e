_target_: evenhand.sentences.tables.Texts
path: ???
text: null  # the column's name, if it is not a usual one
label: null  # the column of a task's classes
attribute: null  # the column of the groups
vectors: null  # in place of texts: a column of lists, or a .npy file
split: null  # a column that says train, val or test
test: null  # a second table; with no test rows, the training rows are scored in four folds
missing: [NA, N/A, NaN, "null", unknown, "?"]  # values of the attribute that mean "not known"
val_share: 0.15
max_rows: 50000  # of each split, to fit and to measure on
num_swapped: 500
stsb: true
