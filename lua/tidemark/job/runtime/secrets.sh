
# tm_list_secrets VARIABLE... exports the texts to mask, one on each line and the longest first,
# since one may hold another. A secret of several lines is masked by those of 8 bytes or more.
tm_list_secrets() {
  local tm_name tm_lines tm_line tm_by_length=() IFS=$'\n' -
  set -f
  for tm_name; do
    # shellcheck disable=SC2206
    tm_lines=(${!tm_name//$'\r'/$'\n'})
    for tm_line in "${tm_lines[@]}"; do
      ((${#tm_lines[@]} == 1 || ${#tm_line} >= 8)) || continue
      tm_by_length[1000000 - ${#tm_line}]+=$tm_line$IFS
    done
  done
  printf -v TIDEMARK_SECRETS %s "${tm_by_length[@]}"
  export TIDEMARK_SECRETS
}

tm_filter() {
  exec > >(tm_copy "$1")
  local tm_copier=$!
  tm_mask
  local tm_exit=$?
  exec >&-
  wait "$tm_copier" && return "$tm_exit"
}

# Copies its input with *** for each secret, and without NUL bytes. Returns 3 if that may have
# changed a number. bash reads a pipe byte by byte, so dd takes over while much is waiting.
tm_mask() {
  local tm_text tm_rest tm_secret tm_secrets tm_count=0 tm_exit=0 tm_end=$'\n' IFS=$'\n' -
  set -f
  # shellcheck disable=SC2206
  tm_secrets=($TIDEMARK_SECRETS)
  while [[ $tm_end ]]; do
    tm_text=''
    if ((++tm_count > 100)) && read -r -t 0; then
      tm_text=$(dd bs=64K count=1 | tr -d '\0' && echo .) tm_text=${tm_text%.}
      ((${#tm_text} > 4096)) || tm_count=0
    fi
    if [[ $tm_text != *$'\n' ]]; then
      IFS= read -r tm_rest || tm_end=''
      tm_text+=$tm_rest$tm_end
    fi
    tm_text=${tm_text//$'\36flush\n'/}
    for tm_secret in "${tm_secrets[@]}"; do
      [[ $tm_text == *"$tm_secret"* ]] || continue
      if [[ ${#tm_secret} -lt 8 || $tm_secret != *[!0-9.]* ]]; then
        [[ $tm_text =~ [0-9]\.?"$tm_secret"|"$tm_secret"\.?[0-9] ]] && tm_exit=3
      fi
      tm_text=${tm_text//"$tm_secret"/***}
    done
    printf %s "$tm_text" || return
    # A process that was left behind keeps the input open, and must not hide the failure.
    [[ $tm_exit == 0 || $tm_rest != *$'\36flush' ]] || break
  done
  return "$tm_exit"
}

# tm_mask_files PATH... masks the text files there. grep follows no link out of a folder.
tm_mask_files() {
  local tm_file tm_exit LC_ALL=C
  [[ $TIDEMARK_SECRETS ]] && cd "$TIDEMARK_TRIAL_DIR" || return 0
  while IFS= read -rd '' tm_file; do
    tm_mask <"$tm_file" >.masked
    tm_exit=$?
    tm_check_copy "$tm_exit"
    chmod --reference="$tm_file" .masked
    if ((tm_exit == 1)) || ! mv -f .masked "$tm_file"; then
      rm -f .masked "$tm_file"
    fi
  done < <(LC_ALL=C grep -rlIZF --exclude={.started,.masked,.telemetry.\*,.std{out,err}.by-rank} \
    -f <(printf %s "$TIDEMARK_SECRETS") "$@" 2>&-)
}
