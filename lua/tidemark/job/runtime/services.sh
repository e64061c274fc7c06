
# tm_start_service NAME COUNT RANK_VARIABLES ENDS LIMIT SCRIPT KIND TEST SECONDS [LAUNCHER...] BASH
# A service ENDS when it is `told`, or by `itself`. KIND, TEST and SECONDS say when it is ready.
tm_start_service() {
  local tm_test=$8
  [[ $7 != run ]] || tm_test=$tm_task_environment$8
  # srun would tell the service that it has no memory, since it shares the job's.
  tm_background "$1" service "$2" tm_start "${@:10}" -pc "$(
    declare -p SLURM_MEM_PER_NODE SLURM_MEM_PER_CPU 2>/dev/null
    tm_task_functions tm_read_uptime tm_serve tm_drain_service tm_await_group tm_fail_service \
      tm_await_ready tm_is_ready
  )"'; tm_identify "$1"; tm_serve "${@:2}"' \
    "$1" "$3" "$1" "$4" "$5" "$tm_task_environment$6" "$7" "$tm_test" "$9"
}

# tm_serve NAME ENDS LIMIT SCRIPT KIND TEST SECONDS runs a service on one node and reports on it.
tm_serve() {
  local tm_log=service.$1.log tm_who="service $1 on $TIDEMARK_JOB_HOST" tm_told='' tm_was_ready=''
  ((TIDEMARK_JOB_RANK == 0)) || tm_log=service.$1.$TIDEMARK_JOB_HOST.log
  local tm_relay=() tm_lingering=() tm_uptime
  export TIDEMARK_SERVICE_LOG=$TIDEMARK_TRIAL_DIR/$tm_log
  : >>"$TIDEMARK_SERVICE_LOG"
  tm_survive_signals
  trap 'tm_told=stop' RTMIN
  trap 'tm_told=${tm_told:-signal}' TERM INT HUP
  if [[ $5 == port ]] && tm_is_ready port "$6"; then
    tm_fail_service "cannot start: another program listens on port $6"
    echo 'done'
    return
  elif ! timeout --version &>/dev/null; then
    # Under Pyxis this runs in the image. busybox's timeout takes 0 for no time at all.
    tm_fail_service "cannot start: its image needs the timeout of coreutils"
    echo 'done'
    return
  fi
  tm_prepare_signals
  tm_start_relay '' >>"$TIDEMARK_SERVICE_LOG"
  {
    { tm_ignore_signals && exec timeout -k 10 "$3" "${tm_unignore[@]}" "$BASH" -ec "$4" "$1"; } &
  } </dev/null 2>&"${tm_relay[0]}" 1>&2
  local tm_pid=$!
  eval "exec ${tm_relay[0]}>&-"
  { trap '' USR1 USR2 && read -r _ && kill -s RTMIN $$; } <&0 &>/dev/null &
  local tm_reader=$!

  tm_await_ready "${@:5}" && [[ -z $tm_told ]] && tm_wait "$tm_pid"
  local tm_exit=$?
  if kill "$tm_pid" 2>/dev/null; then
    tm_await_group 2>/dev/null
    [[ $tm_told != signal ]] || tm_fail_service "was sent a signal from outside"
  else
    if [[ $tm_told || -z $tm_was_ready ]]; then
      tm_wait "$tm_pid"
      tm_exit=$?
    fi
    # Slurm signals one process after the other, and may reach the service before this shell.
    if [[ $tm_told == signal || $tm_exit == 143 ]] && kill -- "-$tm_pid"; then
      tm_await_group
    fi 2>/dev/null
    tm_drain_service
    if [[ $tm_exit == 124 && $3 != 0 ]]; then
      tm_fail_service "was stopped at its limit of $3 s"
    elif [[ $2 == told ]]; then
      tm_fail_service "ended early, with exit code $tm_exit"
    elif ((tm_exit != 0)); then
      tm_fail_service "ended with exit code $tm_exit"
    elif [[ -z $tm_was_ready$tm_told ]]; then
      tm_fail_service "ended before it was ready"
    else
      echo ended
    fi
  fi
  {
    kill -KILL -- "-$tm_pid" "$tm_reader"
    wait "$tm_reader"
    tm_drain_service
    tm_stop_relays
  } 2>/dev/null
  echo 'done'
}

tm_drain_service() {
  local tm_status=''
  if [[ ${tm_relay[0]} ]] && ! tm_drain "${tm_relay[@]:1}"; then
    tm_status=${tm_status:-$'the copying of its output was stopped\n'}
    echo -n "fault $tm_who: ${tm_status#fault output }"
  fi
  tm_relay=()
}

# A service's shell ends at once, while the server that it started may still be shutting down.
tm_await_group() {
  tm_read_uptime
  local tm_deadline=$((tm_uptime + 1000))
  while kill -0 "$tm_pid"; do wait "$tm_pid"; done
  while ((tm_uptime < tm_deadline)) && grep -qsE "\) [^Z] [0-9]+ $tm_pid " /proc/[0-9]*/stat; do
    sleep 0.05
    tm_read_uptime
  done
}

tm_fail_service() {
  local tm_last
  printf '%s\n' "The end of $tm_log:" "$(tail -n 8 "$TIDEMARK_SERVICE_LOG" | tail -c 2000)" >&2
  tm_last=$(grep -a . "$TIDEMARK_SERVICE_LOG" | tail -n 1 | tr -d '\0')
  echo "fault $tm_who $1${tm_last:+; $tm_log ends: ${tm_last:0:200}}"
}

tm_await_ready() {
  tm_read_uptime
  local tm_deadline=$((tm_uptime + $3 * 100)) tm_alive=1
  until tm_is_ready "$1" "$2"; do
    [[ $tm_alive && -z $tm_told ]] || return
    tm_read_uptime
    if ((tm_uptime >= tm_deadline)); then
      [[ $1 != run ]] ||
        tail -n 3 "${TIDEMARK_SERVICE_LOG%.log}.ready" | tm_filter '' >>"$TIDEMARK_SERVICE_LOG"
      tm_fail_service "was not ready after $3 s"
      return 1
    fi
    sleep 0.05
    # A service that has ended is checked once more, as it may have become ready just before.
    kill -0 "$tm_pid" 2>/dev/null || { tm_alive='' && tm_drain_service; }
  done
  [[ $1 != run ]] || rm -f "${TIDEMARK_SERVICE_LOG%.log}.ready"
  tm_was_ready=1
  echo ready
}

# A port is looked up and not connected to, since some servers take only one client.
tm_is_ready() {
  local tm_digits
  case $1 in
    port)
      printf -v tm_digits %04X "$2"
      grep -qsE ":$tm_digits [0-9A-F]+:0000 0A " /proc/net/tcp /proc/net/tcp6
      ;;
    log) grep -qaF -e "$2" "$TIDEMARK_SERVICE_LOG" ;;
    match) grep -qaE -e "$2" "$TIDEMARK_SERVICE_LOG" ;;
    run)
      timeout -k 1 "$((tm_deadline > tm_uptime ? (tm_deadline - tm_uptime) / 100 + 1 : 1))" \
        "$BASH" -ec "$2" ready </dev/null &>"${TIDEMARK_SERVICE_LOG%.log}.ready" &
      local tm_probe=$!
      while [[ -z $tm_told ]] && kill -0 "$tm_probe" && kill -0 "$tm_pid"; do sleep 0.02; done
      ! kill "$tm_probe" && wait "$tm_probe"
      ;;
  esac 2>/dev/null
}
