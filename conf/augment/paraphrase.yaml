# flan-t5 stands in for a generator that was fine-tuned to paraphrase.
defaults:
  - none

_target_: evenhand.claims.augment.generated.Paraphrase
generator: google/flan-t5-small
prompt: "Paraphrase this sentence in other words: {claim}"
