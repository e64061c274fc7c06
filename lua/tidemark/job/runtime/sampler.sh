
# The sampler runs on each node, and only records what it reads; csrc/telemetry/record.h has the
# format. It stamps the marks that it is sent with its own clock, since those of nodes may differ.

# tm_run_sampler LONGEST_PAUSE GROWTH. Pauses are in hundredths of a second. Each is the time that
# has been measured so far, divided by GROWTH.
tm_run_sampler() {
  local tm_host=${SLURMD_NODENAME:-$HOSTNAME} tm_sys=${TIDEMARK_SYSFS:-/sys} tm_mark='' tm_part
  local tm_nvidia=() tm_amd=() tm_pollers=() tm_now tm_began='' tm_caller=''
  ((tm_nodes > 1)) || tm_host=$TIDEMARK_JOB_HEAD
  export LC_ALL=C
  trap '' USR1 USR2
  trap 'exit 143' TERM INT HUP PIPE
  trap '{ tm_end_call; kill "${tm_pollers[@]}" && wait "${tm_pollers[@]}"; } 2>/dev/null' EXIT
  # These have numbers, since bash 4.4's `declare -f` would spoil a redirection to a variable.
  exec 3>>"$TIDEMARK_TRIAL_DIR/.telemetry.$tm_host" 4<> <(:) || exit
  tm_find_gpus >&3
  echo ready
  # RAPL's counters must be read before they can wrap around twice.
  while read -r -t 10 tm_part || { (($? > 128)) && tm_mark+=$tm_part tm_part=tick; }; do
    [[ $tm_part == tick ]] || tm_part=$tm_mark$tm_part tm_mark=''
    tm_stamp
    [[ $tm_part != stop ]] || break
    [[ $tm_part == tick ]] || echo "$tm_part $tm_now" >&3
    [[ $tm_part == from || $tm_began ]] && tm_read_counters >&3
    if [[ $tm_part == from && -z $tm_began ]]; then
      tm_began=$tm_uptime
      [[ -z ${tm_nvidia[0]} ]] || { tm_poll "$@" nvidia "${tm_nvidia[@]}" & tm_pollers+=($!); }
      [[ -z ${tm_amd[0]} ]] || { tm_poll "$@" amd "${tm_amd[@]}" & tm_pollers+=($!); }
    fi
  done
  exit 0
}

tm_stamp() {
  read -r tm_now _ </proc/uptime
  tm_uptime=$((10#0${tm_now/./})) tm_now+=" ${EPOCHREALTIME:-0}"
}

# tm_call SOURCE COMMAND... sets tm_sample to the record of one call. timeout gives the command a
# process group, so that one that hangs can be killed with all that it has started.
tm_call() {
  local tm_pipe tm_output='' tm_exit=124
  tm_stamp
  tm_sample="$1 $tm_now"
  exec {tm_pipe}< <(exec "$tm_timeout" -s KILL 11 "${@:2}" 2>&1 </dev/null)
  tm_caller=$!
  IFS= read -rd '' -t 10 -u "$tm_pipe" tm_output
  if (($? == 1)); then
    wait "$tm_caller"
    tm_exit=$?
  fi
  tm_stamp
  tm_end_call
  exec {tm_pipe}<&-
  tm_sample+=" $tm_now $tm_exit ${tm_output//$'\n'/$'\t'}"
  return "$tm_exit"
}

tm_end_call() {
  [[ -z $tm_caller ]] || kill -KILL -- "$tm_caller" "-$tm_caller" 2>/dev/null
  tm_caller=''
}

# tm_poll LONGEST_PAUSE GROWTH SOURCE COMMAND... samples until it or the sampler is killed. A call
# can take seconds, so its time counts as part of the pause.
tm_poll() {
  local tm_pause tm_called
  trap 'tm_end_call; exit' TERM INT HUP
  while kill -0 $$; do
    tm_stamp
    tm_called=$tm_uptime
    tm_call "${@:3}"
    echo "$tm_sample" >&3
    tm_pause=$(((tm_uptime - tm_began) / $2))
    tm_pause=$(((tm_pause < $1 ? tm_pause : $1) - (tm_uptime - tm_called)))
    printf -v tm_pause %03d "$((tm_pause < 2 ? 2 : tm_pause))"
    read -r -t "${tm_pause%??}.${tm_pause: -2}" -u 4 _
  done
} 2>/dev/null

# One unknown field fails a whole query, so ever older sets of fields are tried. The tools show all
# GPUs of the node, so this also notes which are the job's.
tm_find_gpus() {
  local tm_fields tm_sample='' tm_why=clocks_event_reasons tm_flags tm_exit
  local tm_counters=${tm_why}_counters.sw_thermal_slowdown,${tm_why}_counters.hw_thermal_slowdown
  if type "$tm_nvidia_smi" &>/dev/null; then
    for tm_fields in ",power.draw.instant,$tm_why.active"{",$tm_counters",} \
      {,",power.draw.instant"},clocks_throttle_reasons.active ",$tm_why.active" ''; do
      tm_nvidia=("$tm_nvidia_smi" "--query-gpu=index,uuid,power.draw$tm_fields" --format=csv)
      tm_call nvidia "${tm_nvidia[@]}" && break
      tm_exit=$? tm_nvidia=()
      ((tm_exit != 124)) || break
    done
    echo "visible nvidia ${CUDA_VISIBLE_DEVICES-all}"$'\n'"$tm_sample"
  fi
  if type amd-smi &>/dev/null; then
    for tm_flags in --throttle ''; do
      tm_amd=(amd-smi metric -p ${tm_flags:+"$tm_flags"} --csv)
      tm_call amd "${tm_amd[@]}" && break
      tm_exit=$? tm_amd=()
      ((tm_exit != 124)) || break
    done
    echo "visible amd ${ROCR_VISIBLE_DEVICES-${HIP_VISIBLE_DEVICES-${CUDA_VISIBLE_DEVICES-all}}}"
    echo "$tm_sample"
  fi
  # Slurm sets no variable for a job that it has given none of the node's GPUs.
  [[ $tm_sample && $tm_scontrol && -z $CUDA_VISIBLE_DEVICES$ROCR_VISIBLE_DEVICES ]] || return 0
  [[ $SLURM_JOB_GPUS$SLURM_STEP_GPUS ]] ||
    [[ $("$tm_timeout" 10 "$tm_scontrol" show node "$tm_host") != *\ Gres=*gpu* ]] ||
    echo 'unallocated gpus'
}

# Cray's counters include those of RAPL. Of RAPL's zones, `core` and `uncore` lie inside their
# package, and `psys` holds the packages.
tm_read_counters() {
  local tm_file tm_name tm_value tm_more='' tm_rows='' tm_cray=$tm_sys/cray/pm_counters
  if [[ -r $tm_cray/energy ]]; then
    read -r tm_more _ <"$tm_cray/startup"
    for tm_file in "$tm_cray"/{,cpu_,memory_,accel[0-9]_}energy; do
      [[ -e $tm_file ]] || continue
      tm_value='' tm_name=${tm_file##*/}
      read -r tm_value _ <"$tm_file"
      tm_rows+=$'\t'$tm_name,$tm_value,$tm_more
    done
    echo "cray $tm_now $tm_now 0 device,counter,startup$tm_rows"
    return
  fi
  [[ -r $tm_sys/class/powercap/intel-rapl:0/energy_uj ]] || return 0
  for tm_file in "$tm_sys"/class/powercap/intel-rapl:*; do
    tm_name='' tm_value='' tm_more=''
    read -r tm_name <"$tm_file/name"
    [[ $tm_name == package* || $tm_name == dram ]] || continue
    read -r tm_value <"$tm_file/energy_uj"
    read -r tm_more <"$tm_file/max_energy_range_uj"
    tm_file=${tm_file##*/intel-rapl:}
    tm_rows+=$'\t'${tm_name%%-*}${tm_file%%:*},$tm_value,$tm_more
  done
  echo "rapl $tm_now $tm_now 0 device,counter,range$tm_rows"
} 2>/dev/null
