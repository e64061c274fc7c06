
# Slurm starts a job when the ones before it have ended, whether or not they have passed.
# Opening the folders makes an NFS client forget that it once missed a name in them.
tm_passed() {
  { : <"${1%/*}" && : <"$1"; } 2>/dev/null
  [[ -f $1/.status && $(<"$1/.status") == *$'\nend 0 '* ]]
}

# tm_in_pack SECONDS -p SCRIPT FOLDER... runs one trial of a pack. 0 seconds is no limit.
# srun's own --time is too coarse for a trial's limit, and srun would read this script's input.
# timeout also makes a process group, so that nothing of one trial stays to disturb the next.
tm_in_pack() {
  # When the job is stopped, the current trial may finish its teardown, and no other starts.
  trap 'wait; exit 143' TERM
  tm_read_uptime
  local tm_began=$tm_uptime
  tm_survive_signals
  TIDEMARK_PACKED=1 timeout -k 10 "$1" "$BASH" "${@:2}" </dev/null &
  tm_wait $!
  local tm_exit=$?
  tm_read_uptime
  kill -KILL -- "-$!" 2>/dev/null
  if ((tm_exit == 124 || tm_exit == 137 && $1 && tm_uptime - tm_began >= $1 * 100)); then
    : >"$4/.expired"
  fi
}
