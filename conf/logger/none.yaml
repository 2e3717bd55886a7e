defaults:
  - wandb

enabled: false
