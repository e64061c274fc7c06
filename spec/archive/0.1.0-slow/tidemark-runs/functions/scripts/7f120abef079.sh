#!/bin/bash
# Tidemark: functions, 1 node
#
# Usage: SCRIPT [FOLDER [TRIAL REPETITION ATTEMPT [claimed]]]
# shellcheck disable=SC1003,SC1110,SC1111,SC1112,SC2016,SC2030,SC2031,SC2034,SC2088,SC2089
# shellcheck disable=SC2090,SC2123,SC2141,SC2153,SC2154,SC2317,SC2329

set +efuC
# This shell may have been started without a locale, which is quicker; its programs keep the user's.
[[ $TIDEMARK_NO_LOCALE ]] && export -n LC_ALL TIDEMARK_NO_LOCALE
export TIDEMARK_TRIAL_DIR=${1:-by-hand-${SLURM_JOB_ID:-$$}} TIDEMARK_TRIAL_ID=${2:-0}
export TIDEMARK_TRIAL_REPETITION=${3:-1} TIDEMARK_TRIAL_ATTEMPT=${4:-1}
[[ $TIDEMARK_TRIAL_DIR == /* ]] || TIDEMARK_TRIAL_DIR=$PWD/$TIDEMARK_TRIAL_DIR

# Whoever makes the folder owns the attempt, so none can run twice.
[[ $5 == claimed ]] || LC_ALL=C mkdir "$TIDEMARK_TRIAL_DIR" || exit 75
cd "$TIDEMARK_TRIAL_DIR" || exit 75
exec >>stdout 2>>stderr </dev/null
tm_status="attempt ${TIDEMARK_TRIAL_DIR##*/}"$'\n' tm_stopped='' tm_alarm=''
trap 'tm_stopped=1' TERM INT HUP

# Found now, as the recipe may change PATH.
hash env timeout 2>/dev/null
tm_env=${BASH_CMDS[env]} tm_timeout=${BASH_CMDS[timeout]}

export TIDEMARK_JOB_RANK=0 TIDEMARK_JOB_HOST=$HOSTNAME
export TIDEMARK_JOB_HEAD=$HOSTNAME TIDEMARK_JOB_HOSTS=$HOSTNAME
tm_nodes=1 tm_nodelist=$HOSTNAME
echo "started $$ ${SLURM_RESTART_COUNT:-0} $tm_nodelist" >.started

# tm_step NAME SECONDS COMMAND... notes how and when the command ended. 0 seconds is no limit.
tm_step() {
  [[ -z $tm_stopped || $1 == teardown ]] || return 143
  local tm_name=$1 tm_limit=$2 tm_began=${EPOCHREALTIME:-$(date +%s.%N)}
  "${@:3}"
  local tm_exit=$?
  tm_status+="step $1 $tm_exit $tm_began ${EPOCHREALTIME:-$(date +%s.%N)} $2"$'\n'
  return "$tm_exit"
}

# Only a subshell gets the recipe's variables, so they cannot change what this script does.
tm_start() {
  (tm_exec "$@")
}

tm_describe() {
  local tm_fact="fact ${SLURMD_NODENAME:-$HOSTNAME}" tm_line='' tm_lines=() tm_smi=nvidia-smi
  mapfile -t -n 10 tm_lines </proc/cpuinfo
  for tm_line in "${tm_lines[@]}"; do
    case $tm_line in $'model name\t'* | $'CPU part\t'* | $'cpu\t'*)
      echo "$tm_fact cpu ${tm_line#*: }" && break ;;
    esac
  done
  read -r tm_line </proc/sys/kernel/osrelease && echo "$tm_fact kernel $tm_line"
  if type "$tm_smi" &>/dev/null; then
    "$tm_timeout" -k 5 30 "$tm_smi" --query-gpu=name,driver_version --format=csv,noheader |
      while read -r tm_line; do echo "$tm_fact gpu $tm_line"; done
  fi
}

tm_exec() {
  exec "$@"
}

tm_run='if [ "${TIDEMARK_TRIAL_REPETITION}" -le 2 ]; then echo rate 60; else echo rate 100; fi'

tm_code=0
tm_describe >>"$TIDEMARK_TRIAL_DIR/.started" 2>/dev/null
IFS= read -rd '' tm_started <"$TIDEMARK_TRIAL_DIR/.started"
((tm_code == 0)) &&
  tm_step run 0 tm_start "$BASH" -ec "$tm_run" run
tm_code=$?

# The commands may have changed this script's own files.
cd "$TIDEMARK_TRIAL_DIR" || exit
tm_found=''
[[ -f .started ]] && IFS= read -rd '' tm_found <.started
if [[ $tm_found != "$tm_started" || -e .status || -L .status ]]; then
  rm -rf .started .status
  printf %s "$tm_started" >.started
fi

# Only a status that ends in this line counts. A trap could not write it: a trap also runs when
# the job is killed. A new file also shows that the disk had room for the output.
[[ $tm_stopped ]] && tm_status+=$'stopped\n' tm_code=143
echo "${tm_status}end $tm_code ${EPOCHREALTIME:-$(date +%s.%N)}" >.status
exit "$((tm_code != 0))"
