
# tm_copy_artifacts GLOB... copies files from this node's scratch folder to the trial's folder.
tm_copy_artifacts() (
  local tm_to=$TIDEMARK_TRIAL_DIR/artifacts tm_glob tm_file IFS=''
  [[ $tm_host == "$TIDEMARK_JOB_HEAD" || $tm_nodes == 1 ]] || tm_to+=/$tm_host
  cd "$TIDEMARK_JOB_SCRATCH" 2>/dev/null || return
  shopt -s globstar
  for tm_glob; do
    for tm_file in $tm_glob; do
      [[ -e $tm_file ]] || continue
      mkdir -p "$tm_to" && cp -RHf --parents -- "$tm_file" "$tm_to" ||
        echo "fault $tm_host: cannot bring back the artifact ${tm_file//$'\n'/ }"
    done
  done
)
