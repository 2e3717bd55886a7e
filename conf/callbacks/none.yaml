# Add any Lightning callback with +callbacks.NAME._target_=...
# These keys are accepted by every option, so that one sweep can hold them all.
early_stopping:
  monitor: null  # null is checkpoint.monitor
  mode: null  # null is what the metric says
  patience: 5  # validations
  min_delta: 0.0
