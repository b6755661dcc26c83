# Where the cluster has no defaults, add to the command:
#   --default-resources slurm_account=ACCOUNT slurm_partition=PARTITION
executor: slurm
jobs: 200
local-cores: 2
retries: 2 # each with more memory and time
latency-wait: 60
# sacct hangs on clusters without accounting. A job's success is seen at once from its outputs, so
# squeue only has to find the failures.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 10
