# For any other Lightning logger: logger=csv logger._target_=...
defaults:
  - none

_target_: pytorch_lightning.loggers.CSVLogger
save_dir: null  # null is the job's folder
name: csv
