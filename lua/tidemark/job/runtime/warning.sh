
# tm_watch_for_warning SIGNAL LAUNCHER... starts a step that only waits for the signal of sbatch's
# --signal. A command may answer that signal by ending early with 0, which must not pass.
tm_watch_for_warning() {
  tm_open_answers
  tm_background time-limit-watch timeout 1 "${@:2}" "$BASH" -pc '
    trap : USR1 USR2
    trap "echo fault Slurm sent the signal $0, since the time limit was near" "$0"
    echo ready; read -r; echo done' "$1"
  tm_await time-limit-watch ready
}
