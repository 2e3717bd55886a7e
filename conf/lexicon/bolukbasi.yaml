_target_: evenhand.words.lexicon.Bolukbasi
name: gender
path: null  # your own YAML file, in place of this lexicon
