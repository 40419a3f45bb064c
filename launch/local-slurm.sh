#!/usr/bin/env bash
# A private Slurm on this machine, on loopback only, for trying the other scripts. It needs root, and Debian's
# slurmd, slurmctld, slurm-client, slurm-wlm-basic-plugins and munge.
#
#   launch/local-slurm.sh start /tmp/slurm && export SLURM_CONF=/tmp/slurm/slurm.conf
#   launch/local-slurm.sh stop /tmp/slurm
#
# Further arguments to `start` are added to slurm.conf, such as MaxArraySize=4.
set -euo pipefail
usage="usage: $0 start|stop FOLDER [SETTING=VALUE]..."
action=${1:?$usage}
folder=$(realpath -m "${2:?$usage}")
export SLURM_CONF=$folder/slurm.conf PATH=$PATH:/usr/sbin

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

start() {
    mkdir -p "$folder"/{munge,state,spool}
    echo CgroupPlugin=cgroup/v1 >"$folder/cgroup.conf"
    cat >"$SLURM_CONF" <<END
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$folder/munge/socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=5
NodeName=localhost NodeAddr=127.0.0.1 CPUs=${CPUS:-$(nproc)} RealMemory=$(awk '/^MemTotal/ { print int($2 / 1024) }' /proc/meminfo)
PartitionName=local Nodes=localhost Default=YES State=UP
$(printf '%s\n' "$@")
END
    mungekey --create --keyfile="$folder/munge/key"
    munged --force --key-file="$folder/munge/key" --socket="$folder/munge/socket" --pid-file="$folder/munged.pid" \
        --log-file="$folder/munged.log" --seed-file="$folder/munge/seed"
    slurmctld -c
    slurmd -N localhost
    for _ in {1..150}; do
        [[ $(sinfo --noheader --format=%t) == idle ]] && return
        sleep 0.2
    done
    echo "Slurm did not come up; see the logs in $folder" >&2
    return 1
}

stop() {
    scancel --partition=local || true
    for _ in {1..50}; do
        [[ -z $(squeue --noheader) ]] && break
        sleep 0.2
    done
    for file in "$folder"/*.pid; do
        kill -KILL "$(<"$file")" && rm "$file" # they have no state worth saving
    done
}

case $action in
start)
    [[ ! -e $SLURM_CONF ]] || { echo "$folder already holds a Slurm; choose a new folder" >&2; exit 2; }
    start "${@:3}"
    ;;
stop) stop ;;
*) echo "$usage" >&2; exit 2 ;;
esac
