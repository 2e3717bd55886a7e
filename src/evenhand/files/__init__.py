"""Every file that Evenhand reads or writes, apart from a task's own formats.

- paths, hashes, text: the files that the user names, their identity and their text
- downloads, hub, cache: public data sets, pretrained models, and what is derived from them
- tables: the one reader of tables, which uses delimited, grid and records
- categories, numbers, times: what a column's text means
- table_writing: the one writer of tables
- atomic, outputs: writes that leave no half file, and replace none of the user's
"""
