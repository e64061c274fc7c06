
# USR1 and USR2 are for the command. They interrupt `wait`, which tm_wait then calls again. The
# other two come of a failed write, which the script must live to report.
tm_survive_signals() {
  trap 'tm_woken=1' USR1 USR2 PIPE XFSZ
}

tm_wait() {
  local tm_woken=1 tm_exit
  while [[ $tm_woken ]]; do
    tm_woken=''
    wait "$1"
    tm_exit=$?
  done
  return "$tm_exit"
}

# Sets tm_uptime, in hundredths of a second. Unlike the time of day, it never steps.
tm_read_uptime() {
  read -r tm_uptime _ </proc/uptime
  tm_uptime=$((10#0${tm_uptime/./}))
}
