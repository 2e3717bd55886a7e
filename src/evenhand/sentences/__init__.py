"""A sentence encoder without an attribute, so that classifiers on top of it cannot lean on it.

- data, rows: the base data module, its split, and the rows of a batch
- tables, toy: the sources of texts
- columns, ready: how the texts, classes and ready vectors of a user's tables are read
- encoder, swaps, references: texts as vectors, swapped texts, and those of SEAT and STS-B
- module, erasers: the Lightning module, and the options of the `eraser` group
- scoring, heads, metrics: the folds, the classifiers that are trained in each, and their figures
- debiaser, predict, stock: a finished run, applied to new texts or written as a stock model
"""
