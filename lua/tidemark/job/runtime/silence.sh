
# A trial is heard by the count of bytes that its relays have read. That costs the command nothing,
# and also counts what a relay or a launcher holds back until the line ends. Each rank writes to a
# file in .silence how long after its start it last printed, so no two clocks are ever compared.
# All times are in hundredths of a second.

# The shell of a task needs these functions.
tm_reporting=(tm_{report_output,keep_report,prepare_ticks,await_tick,has_printed,read_uptime})

# tm_with_silence LIMIT COMMAND... runs a step that is stopped if it prints nothing for so long.
tm_with_silence() {
  # The relay of the local backend is no process of this job, so the step gets relays of its own.
  local tm_silence=$1 tm_relayed='' tm_out=() tm_err=() tm_folder=$TIDEMARK_TRIAL_DIR/.silence
  if [[ ! -r /proc/$$/io ]]; then
    tm_fail setup "silence needs /proc/PID/io, which the kernel of $TIDEMARK_JOB_HOST lacks"
    return
  fi
  mkdir "$tm_folder" || tm_check_copy 1 || return
  "${@:2}"
  local tm_exit=$?
  rm -rf "$tm_folder"
  return "$tm_exit"
}

# Prepares a subshell to look at the relays, once in each tm_tick.
tm_prepare_ticks() {
  trap '' USR1 USR2
  tm_use_plain_tools
  exec {tm_never}<> <(:)
  tm_tick=$((tm_silence < 500 ? 10 : tm_silence < 5000 ? tm_silence / 50 : 100)) tm_bytes=0
  printf -v tm_pause %d.%02d "$((tm_tick / 100))" "$((tm_tick % 100))"
  tm_read_uptime
}

tm_await_tick() {
  read -r -t "$tm_pause" -u "$tm_never" _
  kill -0 $$
}

# Is true if the relays have read anything since the last call, and sets tm_uptime.
tm_has_printed() {
  local tm_pid tm_count tm_before=$tm_bytes
  tm_bytes=0
  for tm_pid in "${tm_out[2]}" "${tm_err[2]}"; do
    [[ $tm_pid ]] && read -r _ tm_count <"/proc/$tm_pid/io" && ((tm_bytes += tm_count))
  done
  tm_read_uptime
  ((tm_bytes != tm_before))
}

# tm_report_output FOLDER LIMIT COMMAND... runs the command of a task, and keeps the task's file.
tm_report_output() {
  tm_silence=$2 tm_keep_report "$1/.silence/$TIDEMARK_JOB_RANK" &>/dev/null &
  local tm_reporter=$!
  "${@:3}"
  local tm_exit=$?
  { kill -KILL "$tm_reporter" && wait "$tm_reporter"; } 2>/dev/null
  return "$tm_exit"
}

# Thousands of ranks share the file system, so each writes at most four times in a limit. Its state
# stays `busy` until it knows that nothing followed, which a node that freezes never finds out.
tm_keep_report() {
  tm_prepare_ticks
  local tm_start=$tm_uptime tm_last=0 tm_state=idle tm_written='' tm_due=0
  while :; do
    if ((tm_uptime >= tm_due)) && [[ $tm_written != "$tm_last $tm_state" ]]; then
      # Without truncation a reader never finds the file empty. Closing it sends it to the server.
      # `declare -f` would drop the 1 of 1<>.
      echo "$tm_last $tm_state $TIDEMARK_JOB_HOST" 3<>"$1" >&3 && tm_written="$tm_last $tm_state"
      ((tm_last == 0)) || tm_due=$((tm_uptime + tm_silence / 4))
    fi
    tm_await_tick || return
    if tm_has_printed; then
      tm_last=$((tm_uptime - tm_start + 1)) tm_state=busy
    elif ((tm_uptime - tm_start - tm_last >= tm_silence / 4)); then
      tm_state=idle
    fi
  done
}

# tm_wait_while_printing GROUP is tm_wait for a step of tm_with_silence.
tm_wait_while_printing() {
  export -n TIDEMARK_WATCHED
  tm_hung=''
  trap 'tm_hung=1' RTMIN+1
  tm_watch_output &>/dev/null &
  local tm_watcher=$!
  tm_wait "$1"
  local tm_exit=$?
  { kill -KILL "$tm_watcher" && wait "$tm_watcher"; } 2>/dev/null
  [[ $tm_hung ]] || return "$tm_exit"
  tm_fail hung ''
  tm_status+="silence $tm_silence"$'\n'$(<"$tm_folder/.last")$'\n'
  tm_stop_hung "$1" || tm_status+=$'survivors\n'
  return 143
} 2>/dev/null

tm_watch_output() {
  tm_prepare_ticks
  local tm_last=$tm_uptime tm_previous tm_starts=() tm_lines tm_now
  while tm_previous=$tm_uptime && tm_await_tick; do
    tm_find_ranks && tm_read_uptime && tm_last=$tm_uptime
    tm_has_printed && tm_last=$tm_uptime
    # If this process was held up, as by `scontrol suspend` or a file server, so was the command.
    ((tm_uptime - tm_previous > tm_tick + 100)) && tm_last=$tm_uptime
    # A rank needs a moment to tell of output that does not come through.
    ((tm_uptime - tm_last >= tm_silence + 2 * tm_tick)) || continue
    tm_read_reports
    ((tm_now - tm_last >= tm_silence + 2 * tm_tick)) || continue
    printf '%s\n' "${tm_lines[@]}" "heard $((tm_bytes > 0)) $tm_tick" >"$tm_folder/.last"
    grep -ahs '^rank run ' "$TIDEMARK_TRIAL_DIR"/.rank.run.* | cut -d ' ' -f 3,5 |
      while read -r tm_line; do echo "silent $tm_line ended 0"; done >>"$tm_folder/.last"
    while kill -s RTMIN+1 $$; do tm_await_tick; done
  done
}

# Notes when each rank's file appears, which ties the rank's times to this node's uptime. It is true
# if there is a new one. Opening the folder makes an NFS client list it afresh.
tm_find_ranks() {
  local tm_file tm_files
  : <"$tm_folder" || mkdir "$tm_folder"
  tm_files=("$tm_folder"/[0-9]*)
  [[ ${#tm_files[@]} -gt ${#tm_starts[@]} && ${tm_files[0]} != *'*' ]] || return
  tm_read_uptime
  for tm_file in "${tm_files[@]}"; do
    [[ ${tm_file##*/} == *[!0-9]* ]] || : "${tm_starts[10#${tm_file##*/}]:=$tm_uptime}"
  done
}

# Moves tm_last to the latest output of any rank, and sets tm_lines to their silences at tm_now.
tm_read_reports() {
  local tm_rank tm_time tm_state tm_host
  tm_lines=() tm_now=$tm_uptime
  for tm_rank in "${!tm_starts[@]}"; do
    read -r tm_time tm_state tm_host <"$tm_folder/$tm_rank" || continue
    [[ $tm_time =~ ^[0-9]+$ ]] || continue
    ((tm_time)) || tm_state=never
    ((tm_time += tm_starts[tm_rank], tm_time > tm_last)) && tm_last=$tm_time
    tm_lines+=("silent $tm_rank $tm_host $tm_state $((tm_now - tm_time))")
  done
  tm_read_uptime
}

# tm_stop_hung GROUP gives the step 5 s to end, as a launcher must pass the signal on. What is left
# then may be in any process group on any node, and is known by a variable that it has inherited.
tm_stop_hung() {
  local tm_mark=TIDEMARK_WATCHED=$TIDEMARK_WATCHED tm_try
  kill -TERM "$1" && kill -CONT "$1"
  for ((tm_try = 0; tm_try < 25; tm_try++)); do
    kill -0 "$1" || grep -qszxF "$tm_mark" /proc/[0-9]*/environ || break
    sleep 0.2
  done
  kill -KILL -- "-$1"
  tm_kill_marked "$tm_mark"
  local tm_exit=$?
  [[ ${tm_on_each[0]} ]] || return "$tm_exit"
  "$tm_timeout" -k 1 30 "${tm_on_each[@]}" "$BASH" -pc \
    "$(declare -f tm_kill_marked)"'; tm_kill_marked "$0"' "$tm_mark" && return "$tm_exit"
}

# tm_kill_marked NAME=VALUE is false if a process with that variable outlives it.
tm_kill_marked() {
  local tm_try tm_found
  for ((tm_try = 0; tm_try < 50; tm_try++)); do
    mapfile -t tm_found < <(grep -lszxF "$1" /proc/[0-9]*/environ | cut -d / -f 3)
    [[ ${tm_found[0]} ]] || return 0
    kill -KILL "${tm_found[@]}"
    sleep 0.1
  done
  return 1
}
