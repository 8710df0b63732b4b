# Submits each job to SLURM, with the threads, memory, time and GPU that its rule asks for.
# Copy this folder to add your cluster's account and partition: see docs/cluster.md.
executor: slurm
jobs: 100
local-cores: 1
retries: 2  # each with twice the memory and time
rerun-incomplete: true
latency-wait: 60

default-resources:  # for the short jobs that ask for nothing
  mem_mb: 3000 * attempt
  runtime: 30 * attempt
