# evenhand -m hydra/launcher=slurm hydra.launcher.partition=NAME model=cffv data=fever seed=0,1,2
defaults:
  - submitit_slurm

_target_: hydra_plugins.evenhand_plugins.SlurmLauncher
timeout_min: 240
nodes: ${oc.select:trainer.num_nodes,1}
tasks_per_node: 1  # A job starts its own processes under trainer=ddp.
cpus_per_task: 4
gpus_per_node: 1
mem_gb: 32
array_parallelism: 32
max_num_timeout: 3  # A job that runs out of time is queued again, and resumes.
