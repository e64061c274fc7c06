
# A shared file system can show these files late, and a process that was left behind can add to
# them. Their sizes tell a reader when they are whole, and where to stop.
tm_note_sizes() {
  local tm_file
  # Opening a file makes NFS ask the server for its size.
  for tm_file; do
    [[ -f $tm_file ]] && : <"$tm_file" && [[ $tm_file == ?(..)/* ]] && tm_note_digest "$tm_file"
  done
  while (($#)); do
    tm_status+=$(LC_ALL=C stat -L -c 'size %s %n' -- "${@:1:4000}")$'\n'
    shift 4000 || break
  done
} 2>/dev/null

# The next trial may write a file outside this attempt's folder anew, before this one is judged.
tm_note_digest() {
  local tm_size
  tm_size=$(stat -L -c %s -- "$1")
  tm_status+="digest $tm_size $(head -c "$tm_size" -- "$1" | sha256sum) $1"$'\n'
}
