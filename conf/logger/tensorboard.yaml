# It needs the extra: pip install ".[tensorboard]"
defaults:
  - none

_target_: pytorch_lightning.loggers.TensorBoardLogger
save_dir: null  # null is the job's folder
name: tensorboard
default_hp_metric: false
