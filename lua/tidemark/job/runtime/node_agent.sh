
# The node agent gives the job what it needs on each node, and removes it afterwards. It lives as
# long as the job, because a job that has been cancelled can start no further step.
# The hyphen keeps its name apart from that of any service.
tm_agent=node-agent

# The scratch folder in $tm_root gets a short name, since a socket's path holds only 107 bytes.
tm_name_scratch() {
  tm_random=$(od -An -N36 -tx1 /dev/urandom) || return
  tm_root=${tm_root%/} tm_random=${tm_random//[^0-9a-f]/}
  export TIDEMARK_JOB_SCRATCH=$tm_root/tm.${tm_random:0:8}
}

tm_make_token() {
  export TIDEMARK_JOB_TOKEN=${tm_random:8}
}

# tm_start_agent [LAUNCHER...]
tm_start_agent() {
  tm_background "$tm_agent" stage "$tm_nodes" "$@" "$BASH" -pc "$(
    declare -p tm_nodes
    declare -f tm_run_agent tm_clear tm_remove tm_sweep tm_make_private tm_require \
      tm_set_up_node tm_collect tm_copy_artifacts tm_stage tm_is_whole tm_verify tm_tell_address \
      tm_hold_ports
  ); tm_run_agent" "$tm_agent"
  tm_await "$tm_agent" ready
}

# Nodes may share a disk, so none removes its folder before all have collected their artifacts.
tm_stop_agent() {
  [[ ${tm_inputs[$tm_agent]} ]] || return 0
  echo collect >&"${tm_inputs[$tm_agent]}"
  until [[ ${tm_heard[$tm_agent answer-collect]} == "$tm_nodes" ]]; do
    [[ -z ${tm_heard[$tm_agent gone]} ]] || break
    tm_listen
  done
  tm_stop "$tm_agent"
}

tm_run_agent() {
  local tm_host=${SLURMD_NODENAME:-$HOSTNAME} tm_request tm_locks=() tm_mark
  tm_mark=.agent.$tm_host.$(stat -L -c %i /proc/self/ns/pid)
  trap 'exit 143' TERM INT HUP
  trap '' PIPE USR1 USR2
  trap tm_clear EXIT
  tm_sweep
  tm_make_private "$TIDEMARK_JOB_SCRATCH" && echo $$ >"$TIDEMARK_JOB_SCRATCH/$tm_mark" &&
    tm_set_up_node && echo ready
  while read -r tm_request && [[ $tm_request != stop ]]; do
    case $tm_request in
      collect) tm_collect ;;
      *) tm_hold_ports "$tm_request" || echo taken ;;
    esac
    echo "answer-$tm_request"
  done
  exit
}

tm_clear() {
  trap '' TERM INT HUP
  [[ $tm_request == stop ]] || tm_collect
  tm_remove "$TIDEMARK_JOB_SCRATCH"
  rm -f "${tm_locks[@]}"
  echo 'done'
}

tm_remove() {
  [[ -O $1 && ! -L $1 ]] || return 0
  rm -rf "$1" 2>/dev/null || { chmod -R u+rwX "$1" && rm -rf "$1"; }
}

# An agent that was killed has left its folder. The mark in it holds the agent's process id, and
# is named after the host and the namespace in which that id is valid.
# The first word of that name is ignored, since it differs between releases.
tm_sweep() {
  local tm_found tm_pid
  for tm_found in "${TIDEMARK_JOB_SCRATCH%/*}"/tm.????????/.*"${tm_mark#.agent}"; do
    if [[ -O $tm_found ]] && read -r tm_pid <"$tm_found" && [[ ! -d /proc/$tm_pid ]]; then
      tm_remove "${tm_found%/*}"
    fi
  done
}

# The folder may exist already: nodes can share a disk, and kept copies outlive their jobs.
tm_make_private() {
  mkdir -p "${1%/*}/" && mkdir -m 700 "$1" 2>/dev/null
  [[ -d $1 && -O $1 && ! -L $1 ]] && return
  echo "fault $tm_host: cannot make the folder $1; the site's scratch must name a local disk"
  return 1
}

tm_require() {
  [[ -e $1 ]] || ! echo "fault $tm_host cannot see $1"
}
