
# tm_describe_hosts RANK_VARIABLES LAUNCHER... runs tm_describe on each host.
tm_describe_hosts() {
  "${@:2}" "$BASH" -pc "$(
    declare -p tm_timeout tm_nvidia_smi tm_records tm_task_environment 2>/dev/null
    declare -f tm_identify tm_describe tm_ask tm_record tm_mask tm_start tm_exec tm_environment
  )"'; tm_identify "$0"; tm_describe; true' "$1"
}

# tm_list_hosts COMMAND... takes the job's hosts from a command that prints one on each line.
tm_list_hosts() {
  TIDEMARK_JOB_HOSTS=$("$@") || return
  TIDEMARK_JOB_HOSTS=${TIDEMARK_JOB_HOSTS//$'\n'/ }
}
