#!/usr/bin/env bash
# One run on several hosts, with no scheduler. They must share this folder and the Python environment, and let you in
# by ssh without a password.
#
#   launch/mpirun.sh HOSTFILE RANKS configs/queens.toml -o results/queens.h5
#
# A host file has a line for each host: `node1 slots=16` for Open MPI, `node1:16` for MPICH.
# To stop and save, send mpirun SIGUSR1; then repeat the command with --resume.
set -euo pipefail
usage="usage: $0 HOSTFILE RANKS [ARGUMENT OF mfsim run]..."

exec "${MPIRUN:-mpirun}" -machinefile "${1:?$usage}" -n "${2:?$usage}" "$(command -v mfsim)" run "${@:3}"
