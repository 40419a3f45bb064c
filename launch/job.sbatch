#!/bin/bash
# One run as a Slurm job that saves before its time limit, and requeues itself until it is done.
#
#   sbatch --account=ACCOUNT --ntasks=8 launch/job.sbatch configs/queens.toml -o results/queens.h5
#
#SBATCH --job-name=mfsim
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# module load openmpi
# source .venv/bin/activate

# However the job asked for its tasks, Slurm lists them by node: 8(x3),4 is 8*(3)+4.
tasks=${SLURM_TASKS_PER_NODE//(x/*(}

# With -n, mfsim starts the site's own mpiexec or srun, which finds the job's nodes.
mfsim run "$@" --resume -n $((${tasks//,/+})) &
run=$!

trap 'out_of_time=1; kill -USR1 $run' USR1
trap 'kill -USR1 $run' TERM # from scancel: save, but do not come back
while wait $run; status=$?; ((status > 128)) && kill -0 $run 2>/dev/null; do :; done # a signal cuts `wait` short

if [[ $out_of_time && ($status == 75 || $status == 138) ]]; then # saved, or told to stop before it had begun
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
