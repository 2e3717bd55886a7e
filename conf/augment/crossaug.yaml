# flan-t5 stands in for the authors' generator. For theirs:
# augment.generator=minwhoo/bart-base-negative-claim-generation "augment.prompt='{claim}'"
defaults:
  - none

_target_: evenhand.claims.augment.generated.CrossAug
prompt: "Write a sentence that contradicts this one: {claim}"
