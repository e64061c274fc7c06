
# tm_reserve VARIABLE... gives each variable a port that is free on all nodes, from 12288 up to
# where the kernel's own choices begin. Different jobs start their search in different places.
tm_reserve() {
  local tm_variable tm_block=$((${SLURM_JOB_ID:-$$} * 5)) tm_port=0 tm_tries=0
  for tm_variable; do
    while ((tm_port % 16 == 0)); do
      ((++tm_tries <= 1280)) || tm_fail stage 'no ports are free, or /tmp is not writable' || return
      tm_port=$((12288 + tm_block++ % 1280 * 16))
      tm_heard["$tm_agent taken"]=0
      echo "$tm_port" >&"${tm_inputs[$tm_agent]}"
      tm_await "$tm_agent" "answer-$tm_port" || return
      [[ ${tm_heard[$tm_agent taken]} != 0 ]] || break
    done
    export "$tm_variable=$((tm_port++))"
  done
}

# A block of 16 ports belongs to this job if none is in use and no other job has made its link.
tm_hold_ports() {
  local tm_lock=/tmp/.tidemark-ports.$tm_host.$1 tm_digits
  printf -v tm_digits %03X "$(($1 / 16))"
  [[ -L $tm_lock && ! -e $tm_lock ]] && rm -f "$tm_lock" 2>/dev/null
  ln -sT "$TIDEMARK_JOB_SCRATCH" "$tm_lock" 2>/dev/null || return
  tm_locks+=("$tm_lock")
  ! grep -qsE "^ *[0-9]+: [0-9A-F]+:${tm_digits}[0-9A-F] " /proc/net/{tcp,udp}{,6}
}
