#!/bin/sh
# Runs a job on four nodes: sbatch examples/slurm.sh ARCHIVE OUT. Both folders must be on a file system that the nodes
# share. If the time runs out, submit it again, with any number of nodes, and it goes on from its last checkpoint.
#SBATCH --job-name=nephos
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --time=12:00:00
# For GPUs, ask for one a task, with --gpus-per-node=2 here.
set -eu

# Some versions of srun do not take --cpus-per-task from the job.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" nephos ceilo run "$1" -o "$2"

# A loop of one's own starts in the same way:
#   srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" nephos lua examples/data_parallel.lua "$2"
