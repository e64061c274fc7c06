
# timeout enforces the step's limit and gives it a process group. The group is killed at the end,
# so that nothing disturbs later work. Only a setup may leave processes for the run.
tm_start_group() {
  local tm_waiter=${tm_silence:+tm_wait_while_printing}
  [[ -z $tm_silence ]] || local -x TIDEMARK_WATCHED=$HOSTNAME.$$.$tm_up
  tm_exec "$tm_timeout" -k 5 "$tm_limit" "$@" &
  local tm_group=$!
  [[ -z $tm_alarm ]] && "${tm_waiter:-tm_wait}" "$tm_group"
  local tm_exit=$?
  if [[ $tm_stopped$tm_alarm ]] && kill "$tm_group" 2>/dev/null; then
    while kill -0 "$tm_group" 2>/dev/null; do wait "$tm_group"; done
    tm_exit=143
  fi
  [[ $tm_name == setup && $tm_exit == 0 ]] || kill -KILL -- "-$tm_group" 2>/dev/null
  return "$tm_exit"
}
