
# tm_record NAME SCRIPT [NAME SCRIPT]... prints each line of the scripts' output as a fact.
tm_record() {
  while (($#)); do
    {
      tm_start "$tm_timeout" -k 5 60 "$BASH" -ec "$tm_task_environment$2" record 2>&1 ||
        echo "(exit code $?)"
    } | if [[ $TIDEMARK_SECRETS ]]; then tm_mask; else cat; fi |
      while IFS= read -r tm_line || [[ $tm_line ]]; do echo "$tm_fact record.$1 $tm_line"; done
    shift 2
  done
}
