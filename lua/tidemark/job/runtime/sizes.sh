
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
# The file may be huge, so only its first and last 64 KiB are summed.
tm_note_digest() {
  local tm_size tm_part tm_sum
  tm_size=$(stat -L -c %s -- "$1")
  tm_part=$((tm_size < 65536 ? tm_size : 65536))
  tm_sum=$(for tm_from in 1 $((tm_size - tm_part + 1)); do
    tail -c "+$tm_from" -- "$1" | head -c "$tm_part"
  done | sha256sum)
  tm_status+="digest $tm_size $tm_sum $1"$'\n'
}
