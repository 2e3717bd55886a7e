defaults:
  - _self_
  - trainer: default
  - logger: wandb
  - callbacks: none
  - model: gfame_pp
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
export: true  # false leaves out model/ and the vectors, embeddings or predictions
objective:  # the metric that ranks a sweep's rows; null is the task's own
  name: null
  direction: null  # min or max
checkpoint:
  every_seconds: 10
  keep: false  # true leaves one checkpoint, of the weights that were tested
  monitor: null  # the val/ figure that picks those weights; null is the model's own
  mode: null  # min or max; null is what the metric says
metrics: {}  # more torchmetrics, as in +metrics.NAME._target_=...

hydra:
  run:
    dir: outputs/${oc.env:EVENHAND_LAUNCH}
  sweep:
    dir: multirun/${oc.env:EVENHAND_LAUNCH}
    subdir: ${job_folder:}
  output_subdir: null  # The job writes .hydra/ itself, once it knows that the folder is its own.
  job:
    name: evenhand
    chdir: false
  callbacks:
    sweep:
      _target_: evenhand.job.sweep.SweepStart
