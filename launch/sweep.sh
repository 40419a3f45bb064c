#!/usr/bin/env bash
# A sweep as Slurm job arrays. Run it again to submit only the points that failed or are missing.
#
#   launch/sweep.sh CONFIG results/sweep.h5 --set slurm.account=ACCOUNT --set slurm.time=00:30:00
#
# Add --dry-run to read the scripts first, or --status to see how far the points are. The settings can also stand in
# the config's [slurm] section.
set -euo pipefail
usage="usage: $0 CONFIG OUTPUT.h5 [ARGUMENT OF mfsim sweep]..."

exec mfsim sweep "${1:?$usage}" --slurm --resume -o "${2:?$usage}" "${@:3}"
