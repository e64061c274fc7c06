
# The job script starts a sampler on each node, and tells them all when the measured part begins and
# ends. Nothing that goes wrong here may fail the trial, so tm_background is of no use.
tm_samplers='' tm_followers=()

# tm_start_samplers LONGEST_PAUSE GROWTH [LAUNCHER...]
tm_start_samplers() {
  printf '%s\n' "from $tm_from" "to $tm_to" "pauses $1 $2" ${tm_scontrol:+slurm} \
    >"$TIDEMARK_TRIAL_DIR/.telemetry"
  exec {tm_sampler_says}<> <(:)
  exec {tm_samplers}> >(
    exec 1>&"$tm_sampler_says" 2>&1
    trap '' USR1 USR2
    tm_exec "${@:3}" "$BASH" -pc "$(
      declare -p tm_nodes tm_timeout tm_nvidia_smi tm_scontrol
      declare -f tm_run_sampler tm_stamp tm_call tm_end_call tm_poll tm_find_gpus tm_read_counters
    ); tm_run_sampler $1 $2" sampler <&0 &
    tm_launcher=$!
    trap 'kill "$tm_launcher"' TERM INT HUP
    while kill -0 "$tm_launcher" 2>/dev/null; do wait "$tm_launcher"; done
    echo gone
  )
  tm_sampler_pid=$! tm_around=tm_measure
  tm_hear_samplers ready "$tm_nodes" 90 || :
}

# tm_hear_samplers WORD COUNT SECONDS waits for the word, and keeps any other line as a complaint.
tm_hear_samplers() {
  local tm_line tm_count=0 tm_deadline=$((SECONDS + $3))
  while [[ $tm_sampler_pid ]] && ((tm_count < $2)); do
    ((SECONDS < tm_deadline)) && [[ $1 == gone || -z $tm_stopped ]] || return
    read -r -t 1 -u "$tm_sampler_says" tm_line || continue
    case $tm_line in
      gone) tm_sampler_pid='' ;;
      ready) [[ $1 != ready ]] || ((++tm_count)) ;;
      *) echo "error $tm_line" >>"$TIDEMARK_TRIAL_DIR/.telemetry" ;;
    esac
  done
}

tm_tell_samplers() {
  printf '%s\n' "$@" 1>&"$tm_samplers"
} 2>/dev/null

# tm_measure COMMAND... stands around the command of each step.
tm_measure() {
  [[ $tm_name == run ]] || { "$@"; return; }
  [[ -z $tm_from$tm_to ]] || tm_follow_marks
  [[ $tm_from ]] || tm_tell_samplers from
  "$@"
  local tm_exit=$?
  if [[ $tm_to ]]; then tm_tell_samplers end; else tm_tell_samplers to end; fi
  return "$tm_exit"
}

# Each tail reads its log to the end once tm_holder has gone. A log that is written anew, to mend
# the lines of ranks, has its marks a second time.
tm_follow_marks() {
  local tm_log tm_mark tm_pattern tm_size tm_anew='tail:.std...:.file.truncated$'
  (trap '' USR1 USR2 && exec sleep infinity) &>/dev/null &
  tm_holder=$!
  for tm_log in stdout stderr; do
    tm_size=$(stat -c %s "$TIDEMARK_TRIAL_DIR/$tm_log")
    for tm_mark in ${tm_from:+from} ${tm_to:+to}; do
      tm_pattern=tm_$tm_mark
      (
        trap '' USR1 USR2
        tm_use_plain_tools
        cd "$TIDEMARK_TRIAL_DIR" || exit
        tail -c "+$((tm_size + 1))" -f -s 0.01 --pid="$tm_holder" "$tm_log" 2>&1 |
          grep -aP --line-buffered -e "${!tm_pattern}|$tm_anew" |
          while read -r tm_line && [[ ! $tm_line =~ $tm_anew ]]; do
            echo "$tm_mark"
            [[ $tm_mark == to ]] || break
          done
      ) 1>&"$tm_samplers" 2>>"$TIDEMARK_TRIAL_DIR/.telemetry" &
      tm_followers+=($!)
    done
  done
}

tm_stop_samplers() {
  [[ $tm_samplers ]] || return 0
  local tm_pid tm_host tm_files=()
  if [[ ${tm_followers[0]} ]]; then
    kill -KILL "$tm_holder"
    for tm_pid in "$tm_holder" "${tm_followers[@]}"; do tm_wait "$tm_pid"; done
  fi
  tm_tell_samplers stop
  tm_hear_samplers gone 1 10 || { kill "$tm_sampler_pid" && tm_hear_samplers gone 1 5; }
  for tm_host in $TIDEMARK_JOB_HOSTS; do tm_files+=(".telemetry.$tm_host"); done
  tm_around=''
  [[ $PWD != "$TIDEMARK_TRIAL_DIR" ]] || tm_note_sizes "${tm_files[@]}"
} 2>/dev/null

# Slurm counts the energy of each step, so the run's first task notes which step it is.
tm_note_step() {
  tm_task_environment+='[[ $0$TIDEMARK_JOB_RANK != run0 ]] || { echo "${SLURM_JOB_ID-}.'
  tm_task_environment+='${SLURM_STEP_ID-}" >"$TIDEMARK_TRIAL_DIR/.step"; } 2>/dev/null || :; '
}

# tm_ask_accounting SACCT. The database hears of a step's end a moment after srun does.
tm_ask_accounting() {
  local tm_id='' tm_row tm_pause
  : <"$TIDEMARK_TRIAL_DIR"
  read -r tm_id <"$TIDEMARK_TRIAL_DIR/.step"
  rm -f "$TIDEMARK_TRIAL_DIR/.step"
  [[ $tm_id == *[0-9] && $tm_code == 0 ]] && "$tm_timeout" 10 "$tm_scontrol" show config |
    grep -qE '^AcctGatherEnergyType *= acct_gather_energy/([^n]|n[^o])' || return 0
  for tm_pause in 0 1 2 4; do
    sleep "$tm_pause"
    tm_row=$("$tm_timeout" 10 "$1" -nP -j "$tm_id" -o JobIDRaw,State,NNodes,ConsumedEnergyRaw |
      grep "^$tm_id|COMPLETED|") && break
  done
  echo "sacct $tm_row" >>"$TIDEMARK_TRIAL_DIR/.telemetry"
} 2>/dev/null
