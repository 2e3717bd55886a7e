_target_: evenhand.words.lexicon.LexiconFile
name: religion
path: null  # your own YAML file, in place of this lexicon
