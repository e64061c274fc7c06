
# tm_identify RANK_VARIABLES sets a task's own variables. The first that is set holds its rank.
tm_identify() {
  local tm_variable tm_number=''
  for tm_variable in $1; do
    tm_number=${tm_number:-${!tm_variable}}
  done
  export TIDEMARK_JOB_RANK=${tm_number:-0} TIDEMARK_JOB_HOST=${SLURMD_NODENAME:-$HOSTNAME}
  if [[ $TIDEMARK_JOB_ADDRESSES =~ " $TIDEMARK_JOB_HOST="([^,]+) ]]; then
    TIDEMARK_JOB_ADDRESS=${BASH_REMATCH[1]}
  fi
}

# tm_task NAME FOLDER RANK_VARIABLES SCRIPT COPY_FOLDER DIRECT SILENCE is one task. It reports for
# itself, because the launcher kills the others and mixes their exit codes. It has relays of its
# own, since a launcher would wait for a process that is left behind. A command that was interrupted
# has failed, even if it exits with 0.
tm_task() {
  tm_identify "$3"
  local tm_report=$2/.rank.$1.$TIDEMARK_JOB_RANK tm_status='' tm_lingering=() tm_interrupted=0
  [[ -z $6 ]] || exec >>"$2/stdout" 2>>"$2/stderr" || return
  tm_survive_signals
  trap 'tm_interrupted=130' INT
  trap 'tm_interrupted=131' QUIT
  tm_capture "$5" ${7:+tm_report_output "$2" "$7"} tm_metered "$1" "$4"
  local tm_exit=$?
  tm_stop_relays
  ((tm_exit)) || tm_exit=$tm_interrupted
  tm_status+="rank $1 $TIDEMARK_JOB_RANK $tm_exit $TIDEMARK_JOB_HOST"
  # On a full disk, only the exit code can tell what went wrong.
  printf '\n%s\n' "$tm_status" >>"$tm_report" || return 74
  return "$tm_exit"
}

tm_metered() (
  [[ $1 == run && -x /usr/bin/time ]] || exec "$BASH" -ec "$2" "$1"
  tm_prepare_signals
  tm_ignore_signals
  exec /usr/bin/time -f 'peak %M' -o "$tm_report" "${tm_unignore[@]}" "$BASH" -ec "$2" "$1"
)

# Prints the functions that the shell of a task needs.
tm_task_functions() {
  declare -f tm_identify tm_fail tm_survive_signals tm_wait tm_prepare_signals tm_ignore_signals \
    tm_capture tm_start_relay tm_use_plain_tools tm_filter tm_mask tm_copy tm_drain tm_is_idle \
    tm_check_copy tm_stop_relays "$@"
}

# tm_alone COMMAND... runs a step whose one task is on this node. Its own relays write the logs,
# which saves those around the launcher.
tm_alone() {
  local tm_direct=1
  "$@"
}

# tm_launch NAME SECONDS SCRIPT RANK_VARIABLES STARTER LAUNCHER... BASH is a step of tasks. The
# launcher's exit code is not enough: a task must have reported, and none may report a failure.
tm_launch() {
  local tm_stepper=${tm_direct:+tm_step} tm_functions
  tm_functions=$(tm_task_functions tm_task tm_metered ${tm_silence:+"${tm_reporting[@]}"})
  "${tm_stepper:-tm_capture_step}" "$1" "$2" "${@:5}" -pc "$tm_functions"'; tm_task "$@"' \
    "$1" "$1" "$TIDEMARK_TRIAL_DIR" "$4" "$tm_task_environment$3" "$tm_copies" "$tm_direct" \
    ${tm_silence:+"$tm_silence"}
  local tm_exit=$? tm_report tm_line tm_reported=''
  for tm_report in "$TIDEMARK_TRIAL_DIR/.rank.$1".*; do
    [[ -f $tm_report ]] || continue
    while read -r tm_line; do
      [[ $tm_line =~ ^(peak [0-9]+|fault .*|rank $1 [0-9]+ ([0-9]+) [^ ]*)$ ]] || continue
      tm_status+=$tm_line$'\n'
      [[ $tm_line == peak* ]] || tm_reported=1
      ((tm_exit == 0)) && tm_exit=${BASH_REMATCH[2]:-0}
    done <"$tm_report"
  done
  LC_ALL=C rm -f "$TIDEMARK_TRIAL_DIR/.rank.$1".*
  [[ $tm_exit != 74 || $tm_status =~ "rank $1 "[0-9]+' 74 ' ]] || tm_check_copy 1
  [[ $tm_reported ]] && return "$tm_exit"
}

# Slurm sends a signal to every process of a step, and `time` and `timeout` would die of one that is
# meant for the command. They are started with it ignored, and tm_unignore undoes that for the
# command. This takes coreutils 8.31, which every system with GNU's env and bash 5.1 has.
tm_prepare_signals() {
  tm_unignore=(/usr/bin/env '--default-signal=USR1,USR2')
  if [[ $BASH_VERSION == @(4|5.0).* || $BASH != ?(/usr)/bin/bash || -L /usr/bin/env ]]; then
    "${tm_unignore[@]}" --version &>/dev/null || tm_unignore=()
  fi
}

tm_ignore_signals() {
  [[ -z ${tm_unignore[0]} ]] || trap '' USR1 USR2
}
