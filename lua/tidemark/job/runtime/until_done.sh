
# tm_until_done FILE SQUEUE SCANCEL cancels this job once the jobs whose ids are in FILE have left
# the queue. It asks ever more seldom, to spare the controller.
tm_until_done() {
  local tm_squeue=$2 tm_scancel=$3 tm_waited=0 tm_pause tm_ids tm_queue
  trap '' USR1 USR2
  type "$tm_squeue" &>/dev/null || tm_squeue=squeue
  type "$tm_scancel" &>/dev/null || tm_scancel=scancel
  while kill -0 $$ 2>/dev/null; do
    # Opening the folder makes an NFS client forget that the file was absent.
    : <"${1%/*}"
    if [[ -e $1.ended ]]; then
      "$tm_scancel" "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}"
    elif tm_ids=$(cat "$1" 2>/dev/null) && [[ $tm_ids ]]; then
      # The file is read again, since the driver may have submitted more during the question.
      tm_queue=$("$tm_squeue" --noheader --all --user="$UID" --format=%F 2>/dev/null) &&
        ! grep -qxF -e "$tm_ids" <<<"$tm_queue" &&
        [[ $(cat "$1") == "$tm_ids" ]] && mv "$1" "$1.ended" && continue
    fi
    tm_pause=$((tm_waited < 580 ? 2 + tm_waited / 10 : 60))
    sleep "$tm_pause"
    tm_waited=$((tm_waited + tm_pause))
  done
}
