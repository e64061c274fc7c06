
# A command writes to pipes, and a relay copies each pipe to its file. So a write that fails is
# noticed even if the command ignores it, and a command that opens /dev/stdout truncates nothing.

# tm_capture_step NAME... is tm_step with relays. The local backend brings one for the main step.
# That one masks nothing, and would miss what a process of the run prints when a teardown stops it.
tm_capture_step() {
  if [[ -z $tm_relayed || $TIDEMARK_SECRETS || ${!tm_teardown*} || $1 == setup ]]; then
    tm_capture '' tm_step "$@"
    return
  fi
  exec 1>&"$tm_relayed_out"- 2>&"$tm_relayed_err"-
  tm_step "$@"
  local tm_exit=$? tm_answer
  exec >>"$TIDEMARK_TRIAL_DIR/stdout" 2>>"$TIDEMARK_TRIAL_DIR/stderr"
  echo 1>&"$tm_relayed" 2>/dev/null
  # A relay that does not answer was killed with its driver, which is no failure of the trial.
  read -r -u "$tm_relayed" tm_answer || tm_stopped=1 tm_answer=0
  tm_check_copy "$tm_answer" && return "$tm_exit"
}

# tm_check_copy EXIT_CODE. A relay that is killed with its step fails that step as a signal would.
tm_check_copy() {
  case $1 in
    0 | 137 | 143) return "$1" ;;
    3) tm_fail output 'a secret was masked inside a number; is the secret too short?' ;;
    *) tm_fail output 'its output could not be written; is the disk or the quota full?' ;;
  esac
}

# What a process prints after its trial must not be judged.
tm_stop_relays() {
  local tm_pid
  for tm_pid in "${!tm_lingering[@]}"; do
    kill -KILL "$tm_pid"
    # The programs that the relay has started still pass on what they hold.
    read -r -t 10 -u "${tm_lingering[tm_pid]}" _
    wait "$tm_pid"
  done
} 2>/dev/null
