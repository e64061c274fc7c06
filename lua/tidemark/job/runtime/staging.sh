
# tm_name_copy VARIABLE NAME exports the path of a copy that is removed with the job.
tm_name_copy() {
  export "$1=$TIDEMARK_JOB_SCRATCH/.staged/$1/$2"
}

# tm_name_kept_copy VARIABLE NAME KEY CHECKSUMS does so for a copy that later jobs may use. Its
# path depends on its content, so that it is never mistaken for a source that has changed.
tm_name_kept_copy() {
  local tm_sum
  tm_sum=$(sha256sum <"$4") || return
  export "$1=$tm_root/tidemark-$UID/$3-${tm_sum:0:16}/$2"
}

# tm_stage SOURCE CHECKSUMS TARGET ENTRIES copies an image or a dataset to this node. The copy
# gets its name only when it has been verified.
tm_stage() {
  local tm_home=${3%/*}
  local tm_partial=$TIDEMARK_JOB_SCRATCH/.partial.$tm_host
  local tm_copy=$tm_partial/${3##*/}
  tm_make_private "${tm_home%/*}" || return
  tm_is_whole "$3" "$4" && return
  # A purge of old files may have left a part of a kept copy.
  [[ ! -d $tm_home ]] || tm_is_whole "$3" "$4" || tm_remove "$tm_home"
  if ! mkdir "$tm_partial" || ! cp -RH --preserve=mode,timestamps,links "$1" "$tm_copy"; then
    echo "fault $tm_host: cannot copy $1 to ${tm_home%/*}"
    return 1
  elif ! tm_is_whole "$tm_copy" "$4" || ! tm_verify "$tm_copy" "$2" >&2; then
    echo "fault $tm_host: the copy of $1 does not match its checksums"
    return 1
  fi
  chmod -R a-w "$tm_copy"
  # The move fails if another job came first.
  mv -T "$tm_partial" "$tm_home" 2>/dev/null || tm_remove "$tm_partial"
  [[ -e $3 ]] || ! echo "fault $tm_host: $tm_home is damaged; remove it"
}

tm_is_whole() (
  [[ -d $1 && $2 != 0 ]] || { [[ -e $1 ]]; return; }
  shopt -s globstar dotglob nullglob
  cd "$1" && tm_entries=(. **) && ((${#tm_entries[@]} == $2))
)

tm_verify() {
  if [[ -d $1 ]]; then
    [[ -f $2 && ! -s $2 ]] || (cd "$1" && sha256sum --check --quiet --strict "$2")
  else
    sha256sum --check --quiet --strict "$2" <"$1"
  fi
}
