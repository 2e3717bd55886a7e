defaults:
  - none

early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  check_on_train_epoch_end: false
