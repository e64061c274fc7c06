
# A trial in a shared allocation gets the variables of a job that has only its hosts. srun would
# still choose among all of the job's, so the trial finds another srun first, which excludes the
# others. The site's own srun runs `check` as its prolog, which stops a step that has strayed.

tm_prepare_groups() {
  local tm_prolog
  tm_prolog=$(grep '^SrunProlog *= /' <<<"$tm_config")
  tm_prolog=${tm_prolog#*= }
  export TIDEMARK_BIN=$PWD/$tm_job.bin
  mkdir "$TIDEMARK_BIN" &&
    tm_write_program srun tm_confined_srun && tm_write_program check tm_check_step || exit
  [[ -x $TIDEMARK_BIN/srun && $TIDEMARK_BIN != *:* ]] || unset TIDEMARK_BIN
  TIDEMARK_JOB_VARIABLES=$(declare -p "${!SLURM_@}" "${!SRUN_@}")
  export TIDEMARK_JOB_VARIABLES
  tm_group_functions=$(declare -f tm_enter_group tm_counts tm_in_pack tm_is_killed \
    tm_survive_signals tm_wait tm_read_uptime)
}

# tm_write_program NAME FUNCTION
tm_write_program() {
  {
    echo "#!$BASH -p"
    declare -p tm_hosts tm_srun tm_scontrol tm_prolog
    declare -f "$2"
    echo "$2"' "$@"'
  } >"$TIDEMARK_BIN/$1" && chmod +x "$TIDEMARK_BIN/$1"
}

# An --exclude of the user's would take the place of this one, so then the prolog has to look.
tm_confined_srun() {
  local tm_host tm_word tm_others='' tm_may_stray=''
  for tm_host in "${tm_hosts[@]}"; do
    [[ ,$TIDEMARK_GROUP, == *,"$tm_host",* ]] || tm_others+=,$tm_host
  done
  for tm_word; do
    [[ $tm_word != -x* && $tm_word != --exclud* ]] || tm_may_stray=1
  done
  [[ $tm_may_stray || $SLURM_PROLOG != "$TIDEMARK_BIN/check" ]] || unset SLURM_PROLOG
  exec "$tm_srun" ${tm_others:+"--exclude=${tm_others#,}"} "$@"
}

tm_check_step() {
  local tm_host
  if [[ $("$tm_scontrol" show step "$SLURM_JOB_ID.$SLURM_STEP_ID") =~ ' NodeList='([^[:space:]]+) ]]
  then
    for tm_host in $("$tm_scontrol" show hostnames "${BASH_REMATCH[1]}"); do
      [[ ,$TIDEMARK_GROUP, != *,"$tm_host",* ]] || continue
      echo "$tm_host" >"$TIDEMARK_TRIAL_DIR/.strayed"
      return 1
    done
  fi
  [[ -z $tm_prolog ]] || exec "$tm_prolog" "$@"
}

# tm_counts NUMBER... prints them as Slurm does, as in 4(x2),1.
tm_counts() {
  local tm_times tm_list=''
  while (($#)); do
    for ((tm_times = 1; $# > 1 && $1 == ${2:-0}; tm_times++)); do shift; done
    tm_list+=,$1
    ((tm_times == 1)) || tm_list+="(x$tm_times)"
    shift
  done
  echo "${tm_list#,}"
}

# tm_enter_group HOSTS CPUS TASKS replaces the variables of the step that this runs in.
# shellcheck disable=SC2086,SC2206
tm_enter_group() {
  local tm_here tm_hosts=(${1//,/ })
  tm_here=$(declare -p SLURM_{{CPUS,GPUS}_ON_NODE,TASK_PID,TOPOLOGY_ADDR{,_PATTERN}} 2>/dev/null)
  [[ -z $SLURM_STEP_GPUS ]] || tm_here+=$'\n'"declare -x SLURM_JOB_GPUS=$SLURM_STEP_GPUS"
  unset "${!SLURM_@}" "${!SRUN_@}"
  tm_here=$'\n'$TIDEMARK_JOB_VARIABLES$'\n'$tm_here
  eval "${tm_here//$'\n'declare -x /$'\n'export }"
  [[ -z $TIDEMARK_OVERLAP ]] || { export SLURM_OVERLAP=1 && unset SLURM_MEM_PER_{CPU,NODE}; }
  unset TIDEMARK_JOB_VARIABLES TIDEMARK_OVERLAP
  export HOSTNAME=$SLURMD_NODENAME
  export TIDEMARK_GROUP=$1 SLURM_{JOB_,}NODELIST=$1 SLURM_{JOB_NUM_,N}NODES=${#tm_hosts[@]}
  SLURM_JOB_CPUS_PER_NODE=$(tm_counts $2) SLURM_TASKS_PER_NODE=$(tm_counts $3)
  [[ -z $SLURM_NTASKS ]] || export SLURM_N{TASKS,PROCS}=$((${3// /+}))
}
