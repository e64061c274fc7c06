
# Usage: SCRIPT [FOLDER [TRIAL REPETITION ATTEMPT [claimed]]]
tm_claim() {
  set +efuC
  # This shell may have been started without a locale, to save time. Its programs get the user's.
  [[ $TIDEMARK_NO_LOCALE ]] && export -n LC_ALL TIDEMARK_NO_LOCALE
  export TIDEMARK_TRIAL_DIR=${1:-by-hand-${SLURM_JOB_ID:-$$}} TIDEMARK_TRIAL_ID=${2:-0}
  export TIDEMARK_TRIAL_REPETITION=${3:-1} TIDEMARK_TRIAL_ATTEMPT=${4:-1}
  [[ $TIDEMARK_TRIAL_DIR == /* ]] || TIDEMARK_TRIAL_DIR=$PWD/$TIDEMARK_TRIAL_DIR

  # The job that makes the folder owns the attempt, so no attempt can run twice.
  [[ $5 == claimed ]] || LC_ALL=C mkdir "$TIDEMARK_TRIAL_DIR" || exit 75
  cd "$TIDEMARK_TRIAL_DIR" || exit 75
  exec >>stdout 2>>stderr </dev/null
  tm_status="attempt ${TIDEMARK_TRIAL_DIR##*/}"$'\n' tm_code=0 tm_stopped='' tm_alarm=''
  trap 'tm_stopped=1' TERM INT HUP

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
tm_step() {
  [[ -z $tm_stopped || $1 == teardown ]] || return 143
  local tm_name=$1 tm_limit=$2 tm_began=${EPOCHREALTIME:-$(date +%s.%N)}
  "${@:3}"
  local tm_exit=$?
  tm_status+="step $1 $tm_exit $tm_began ${EPOCHREALTIME:-$(date +%s.%N)} $2"$'\n'
  return "$tm_exit"
}

# tm_here NAME SECONDS SCRIPT STARTER is a step that needs no launcher.
tm_here() {
  tm_step "$1" "$2" "$4" "$BASH" -ec "$tm_task_environment$3" "$1"
}

# Only a subshell gets the recipe's variables, so they cannot change what this script does.
tm_start() {
  (tm_exec "$@")
}

tm_exec() {
  tm_environment || exit
  exec "$@"
}

tm_describe() {
  local tm_fact="fact ${SLURMD_NODENAME:-$HOSTNAME}" tm_line='' tm_lines=()
  mapfile -t -n 10 tm_lines </proc/cpuinfo
  for tm_line in "${tm_lines[@]}"; do
    case $tm_line in $'model name\t'* | $'CPU part\t'* | $'cpu\t'*)
      echo "$tm_fact cpu ${tm_line#*: }" && break ;;
    esac
  done
  read -r tm_line </proc/sys/kernel/osrelease && echo "$tm_fact kernel $tm_line"
  if type "$tm_nvidia_smi" &>/dev/null; then
    "$tm_timeout" -k 5 30 "$tm_nvidia_smi" --query-gpu=name,driver_version --format=csv,noheader |
      while read -r tm_line; do echo "$tm_fact gpu $tm_line"; done
  fi
  [[ -z $tm_records ]] || tm_record "${tm_records[@]}"
}

# tm_note_hardware COMMAND... adds the command's output to .started, and keeps a copy of that file.
tm_note_hardware() {
  "$@" >>"$TIDEMARK_TRIAL_DIR/.started" 2>/dev/null ||
    echo "tidemark: not every host could be described" >&2
  IFS= read -rd '' tm_started <"$TIDEMARK_TRIAL_DIR/.started"
}

# The recipe's commands may have changed this script's own files.
tm_restore() {
  cd "$TIDEMARK_TRIAL_DIR" || exit
  local tm_found=''
  [[ -f .started ]] && IFS= read -rd '' tm_found <.started
  if [[ $tm_found != "$tm_started" || -e .status || -L .status ]]; then
    rm -rf .started .status
    printf %s "$tm_started" >.started
  fi
}

# A status counts only if it has its last line. A trap must not write it, since a trap also runs
# when the job is killed. Writing a new file also shows that the disk had room for the output.
tm_finish() {
  [[ $tm_stopped ]] && tm_status+=$'stopped\n' tm_code=143
  echo "${tm_status}end $tm_code ${EPOCHREALTIME:-$(date +%s.%N)}" >.status
  exit "$((tm_code != 0))"
}
