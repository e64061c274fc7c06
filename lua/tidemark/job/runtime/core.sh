
# Usage: SCRIPT [FOLDER [TRIAL REPETITION ATTEMPT [claimed [relayed]]]]
tm_claim() {
  # This shell may have been started without a locale, to save time. Its programs get the user's.
  [[ $TIDEMARK_NO_LOCALE ]] && export -n LC_ALL TIDEMARK_NO_LOCALE
  export TIDEMARK_TRIAL_DIR=${1:-by-hand-${SLURM_JOB_ID:-$$}} TIDEMARK_TRIAL_ID=${2:-0}
  export TIDEMARK_TRIAL_REPETITION=${3:-1} TIDEMARK_TRIAL_ATTEMPT=${4:-1}
  [[ $TIDEMARK_TRIAL_DIR == /* ]] || TIDEMARK_TRIAL_DIR=$PWD/$TIDEMARK_TRIAL_DIR

  # The job that makes the folder owns the attempt, so no attempt can run twice.
  [[ $5 == claimed ]] || LC_ALL=C mkdir "$TIDEMARK_TRIAL_DIR" || exit 75
  cd "$TIDEMARK_TRIAL_DIR" || exit 75
  tm_relayed=''
  [[ $6 != relayed ]] || exec {tm_relayed}<&0 {tm_relayed_out}>&1 {tm_relayed_err}>&2
  exec >>stdout 2>>stderr </dev/null
  tm_status="attempt ${TIDEMARK_TRIAL_DIR##*/}"$'\n' tm_code=0 tm_stopped='' tm_alarm=''
  tm_faulty='' tm_copies='' tm_direct='' tm_around='' tm_silence='' tm_lingering=()
  trap 'tm_stopped=1' TERM INT HUP
  tm_survive_signals
  tm_prepare_shells

  # These programs are looked up now, because the recipe may change PATH.
  hash env timeout 2>/dev/null
  tm_env=${BASH_CMDS[env]} tm_timeout=${BASH_CMDS[timeout]}
}

# tm_set_hosts HEAD NODE_COUNT NODELIST
tm_set_hosts() {
  export TIDEMARK_JOB_RANK=0 TIDEMARK_JOB_HOST=$1 TIDEMARK_JOB_HEAD=$1 TIDEMARK_JOB_HOSTS=${3//,/ }
  tm_nodes=$2 tm_nodelist=$3
  echo "started $$ ${SLURM_RESTART_COUNT:-0} $3" >.started
}

# tm_step NAME SECONDS COMMAND... records how and when the command ended. 0 seconds is no limit.
# telemetry.sh sets tm_around.
tm_step() {
  [[ -z $tm_stopped || $1 == teardown ]] || return 143
  local tm_name=$1 tm_limit=$2 tm_uptime
  tm_read_uptime
  local tm_up=$tm_uptime tm_began=${EPOCHREALTIME:-$(date +%s.%N)}
  ${tm_around:+"$tm_around"} "${@:3}"
  local tm_exit=$? tm_ended=${EPOCHREALTIME:-$(date +%s.%N)}
  tm_read_uptime
  tm_status+="step $1 $tm_exit $tm_began $tm_ended $2 $((tm_uptime - tm_up))"$'\n'
  return "$tm_exit"
}

# tm_here NAME SECONDS SCRIPT STARTER is a step that needs no launcher.
tm_here() {
  tm_capture_step "$1" "$2" "$4" "$BASH" -ec "$tm_task_environment$3" "$1"
}

# Only a subshell gets the recipe's variables, so they cannot change what this script does.
tm_start() {
  (tm_exec "$@")
}

tm_exec() {
  tm_environment || exit
  exec "$@"
}

# tm_fail REASON MESSAGE records what went wrong around the steps, and returns false.
tm_fail() {
  tm_status+="fault $1 ${2//$'\n'/ }"$'\n' tm_faulty=1
  return 1
}

# The recipe's commands may have left processes, and changed this script's own files.
tm_restore() {
  tm_stop_relays
  # If the run folder was removed, another run may have taken its name.
  [[ $PWD != "$TIDEMARK_TRIAL_DIR" || . -ef $PWD ]] && cd "$TIDEMARK_TRIAL_DIR" || exit
  local tm_found=''
  [[ -f .started ]] && IFS= read -rd '' tm_found <.started
  if [[ $tm_found != "$tm_started" || -e .status || -L .status ]]; then
    rm -rf .started .status
    printf %s "$tm_started" >.started
  fi
}

# A status counts only if it has its last line. A trap must not write it, since a trap also runs
# when the job is killed.
tm_finish() {
  [[ $tm_faulty ]] && tm_code=1
  [[ $tm_stopped ]] && tm_status+=$'stopped\n' tm_code=143
  echo "${tm_status}end $tm_code ${EPOCHREALTIME:-$(date +%s.%N)}" >.status
  exit "$((tm_code != 0))"
}
