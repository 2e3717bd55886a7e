# Arguments of Lightning's Trainer. Add any other with +trainer.NAME=VALUE.
accelerator: auto  # a CUDA GPU if there is one, else the CPU
devices: 1  # on each machine
num_nodes: 1
strategy: auto
precision: null  # mixed for the claims models on a GPU, else 32-true; auto is the fastest
max_epochs: 1
max_steps: -1
max_time: null
limit_train_batches: null
accumulate_grad_batches: 1
gradient_clip_val: null
check_val_every_n_epoch: 1
val_check_interval: null
log_every_n_steps: 10
deterministic: null
enable_progress_bar: true
