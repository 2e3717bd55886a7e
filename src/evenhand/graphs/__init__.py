"""Link prediction that does not favour pairs from the same sensitive group.

- data, graph, non_edges, sides, kinds: the data module, its split, and which pairs can be links
- communities, edges, facebook, pyg: the sources of graphs
- nodes, pairs, ids, groups, features, columns: how the columns of a user's tables are read
- module, calibrated: the base Lightning module, and its way from embeddings to scores
- gcn, gfame, baselines, smoothing, fairdrop, layers, decoders/: the models and their parts
- terms, regularizers, gap_terms: what a regularizer is, G-FAME++'s three, parity and adversary
- sparse, inputs, memo: the cached sparse products that the layers run on
- pyg_mend: what PyG needs to run on this Python
- postprocess, thresholds, calibration: what is fitted on the validation pairs after training
- metrics, rates, probe, plots, ranking/: the figures of a run, and ranked lists
- export, file_names: what a run leaves
- predict, scorer, known_graph, node_format: a finished run, applied to new pairs and nodes
"""
