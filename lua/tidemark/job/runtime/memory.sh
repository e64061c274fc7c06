
# tm_watch_memory COMMAND... fails if the kernel kills a process of the job for want of memory
# meanwhile. The command may never learn of that, and Slurm tells only when the whole job has ended.
tm_watch_memory() {
  local tm_kills=0 tm_line tm_events=''
  while read -r tm_line; do
    case $tm_line in
      *:memory:*/step_*) tm_events=/sys/fs/cgroup/memory${tm_line#*:memory:}/memory.oom_control ;;
      0::*/step_*)
        tm_line=${tm_line#0::}
        tm_events=${tm_events:-/sys/fs/cgroup${tm_line%%/step_*}/memory.events}
        ;;
    esac
  done </proc/self/cgroup
  tm_count_kills
  local tm_before=$tm_kills
  "$@"
  local tm_exit=$?
  tm_count_kills
  ((tm_kills == tm_before)) || tm_fail out_of_memory 'out of memory; the kernel killed a process' ||
    return
  return "$tm_exit"
}

tm_count_kills() {
  [[ -r $tm_events ]] || return 0
  while read -r tm_line; do
    [[ $tm_line != 'oom_kill '* ]] || tm_kills=${tm_line#* }
  done <"$tm_events"
}
