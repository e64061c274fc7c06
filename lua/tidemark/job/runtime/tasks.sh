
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

# tm_task NAME FOLDER RANK_VARIABLES SCRIPT is one task. Each task reports for itself, because the
# launcher kills the others and mixes their exit codes.
tm_task() {
  tm_identify "$3"
  local tm_report=$2/.rank.$1.$TIDEMARK_JOB_RANK tm_meter=()
  if [[ $1 == run && -x /usr/bin/time ]]; then
    tm_meter=(/usr/bin/time -f 'peak %M' -o "$tm_report")
  fi
  "${tm_meter[@]}" "$BASH" -ec "$4" "$1"
  local tm_exit=$?
  printf '\n%s\n' "rank $1 $TIDEMARK_JOB_RANK $tm_exit $TIDEMARK_JOB_HOST" >>"$tm_report"
  return "$tm_exit"
}

# tm_launch NAME SECONDS SCRIPT RANK_VARIABLES STARTER LAUNCHER... BASH is a step of tasks. The
# launcher's exit code is not enough: a task must have reported, and none may report a failure.
tm_launch() {
  tm_step "$1" "$2" "${@:5}" -c "$(declare -f tm_identify tm_task)"'; tm_task "$@"' \
    "$1" "$1" "$TIDEMARK_TRIAL_DIR" "$4" "$tm_task_environment$3"
  local tm_exit=$? tm_report tm_line tm_reported=''
  for tm_report in "$TIDEMARK_TRIAL_DIR/.rank.$1".*; do
    [[ -f $tm_report ]] || continue
    while read -r tm_line; do
      [[ $tm_line =~ ^(peak [0-9]+|fault .*|rank $1 [0-9]+ ([0-9]+) [^ ]*)$ ]] || continue
      tm_status+=$tm_line$'\n' tm_reported=1
      ((tm_exit == 0)) && tm_exit=${BASH_REMATCH[2]:-0}
    done <"$tm_report"
  done
  rm -f "$TIDEMARK_TRIAL_DIR/.rank.$1".*
  [[ $tm_reported ]] && return "$tm_exit"
}
