_target_: evenhand.sentences.tables.Bios
max_rows: 50000  # of each split, to fit and to measure on
num_swapped: 500
stsb: true
