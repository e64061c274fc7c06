
# A shared file system can show these files late. Their sizes tell a reader when they are whole.
tm_note_sizes() {
  tm_status+=$(stat -L -c 'size %s %n' -- "$@" 2>/dev/null)$'\n'
}
