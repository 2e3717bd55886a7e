"""Word vectors without a gender direction, or that of another attribute.

- data, reading, writing, vocabulary: the data modules, the file formats, and the parsed vectors
- lexicon, lexicons/, known: the word lists that define a bias, and their rows in a vocabulary
- module, batches: hard debiasing, which is also the base Lightning module, and its input
- erasers: the other methods, and which words each learns from
- specific, relatives: which words are left alone
- pools: the unlisted words, split into those to fit on, to validate on and to test on
- metrics, weat, utility, test_sets/, examples, plots: the figures and tables of a run
- debiaser, predict: a finished run, applied to any vectors of the same space
"""
