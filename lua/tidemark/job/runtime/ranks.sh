
tm_has_arguments=0

# tm_with_ranks COMMAND... runs a step in which each rank also keeps a copy of its own output.
tm_with_ranks() {
  local tm_copies=$TIDEMARK_TRIAL_DIR tm_before
  mapfile -t tm_before < <(stat -c %s stdout stderr)
  "$@"
  local tm_exit=$?
  tm_gather stdout "${tm_before[0]}" && tm_gather stderr "${tm_before[1]}" && return "$tm_exit"
}

tm_with_launcher_arguments() {
  local tm_has_arguments=1
  tm_with_ranks "$@"
}

# tm_gather STREAM OFFSET joins the ranks' files into one, since quotas count files too.
tm_gather() {
  local tm_file tm_files=() tm_written=0
  for tm_file in ".$1.rank"{?,??,???,????,?????,??????}; do
    [[ -f $tm_file ]] && tm_files+=("$tm_file")
  done
  [[ ${tm_files[0]} ]] || return 0
  # A launcher that passes on only chosen variables has not told the ranks what to mask.
  [[ -z $TIDEMARK_SECRETS ]] || tm_mask_files "${tm_files[@]}"
  if [[ ${tm_files[1]} ]]; then
    tail -v -c +1 "${tm_files[@]}" >".$1.by-rank" && tm_mend_lines "$@"
    tm_written=$?
  fi
  # NFS is sure of a file's size only once the file has been opened.
  tm_status+=$(stat -c 'output %n %s' "${tm_files[@]}")$'\n'
  rm -f "${tm_files[@]}"
  tm_check_copy "$((tm_written != 0))"
}

# Launchers cut long lines into pieces, and mix the pieces of different ranks. The stream is then
# written again, one rank after the other, and so it is if output was lost. A launcher that has
# arguments of the recipe's may have been told to drop lines, and a longer stream has labels.
tm_mend_lines() (
  tm_use_plain_tools
  tm_sort=(sort --parallel=1 -S 4M -T .)
  tm_whole=$("${tm_sort[@]}" "${tm_files[@]}" | cksum)
  [[ $(tail -c "+$(($2 + 1))" "$1" | "${tm_sort[@]}" | cksum) != "$tm_whole" ]] || exit 0
  # The sizes may differ by the newline that a rank's last line lacked.
  tm_lacking=$((${tm_whole#* } + $2 - $(stat -c %s "$1")))
  ((tm_lacking >= 0 && (tm_lacking <= ${#tm_files[@]} || !tm_has_arguments))) || exit 0
  truncate -s "$2" "$1" && cut -b 1- "${tm_files[@]}" >>"$1"
)
