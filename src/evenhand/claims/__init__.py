"""Fact verification without the shortcut from the claim alone to the verdict.

- data, sets, batches, texts: the data modules, their rows, and those rows as batches
- toy, fever, retrieval, augment/: the sources of rows
- reading, evidence, labels: how the columns of a user's table are read
- module, verdicts: the base Lightning module, and its way from logits to metrics and tables
- cffv, fusion, direct_effect: CFFV and its counterfactual inference
- baselines, reweighting, calibration, ngram_model: the methods that it is compared with
- network, branch, encoders, heads, linear_head: the encoders of a model, and what they start from
- tokens, packed, optimizer, side_training: how a branch reads its text, runs and trains
- metrics, scores, scored, audit, ngrams, plots: the figures of a run, and the audit of its data
- predict, classifier: a finished run, applied to new claims or saved for transformers
"""
