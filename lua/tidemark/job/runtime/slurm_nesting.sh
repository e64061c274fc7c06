
# A task may start a launcher that planning could not see, as a Python program does. An srun would
# then wait for ever for the task's own CPUs, or each task would run a copy of the whole benchmark.
# So srun is told to overlap, and to run this script first, as Open MPI's mpirun does for its ranks.

# tm_prepare_nesting CPUS_PER_TASK sets the code that goes before each task's command.
tm_prepare_nesting() {
  local tm_self=$0
  [[ $tm_self == /* ]] || tm_self=$OLDPWD/$tm_self
  tm_nesting='' tm_nesting_placed=''
  [[ -z $tm_is_sole ]] || return 0
  if [[ $SLURM_MEM_PER_CPU ]]; then
    tm_nesting='[[ ${SLURM_MEM_PER_CPU-}${SLURM_MEM_PER_NODE-} ]] ||'
    tm_nesting+=" export SLURM_MEM_PER_CPU=$SLURM_MEM_PER_CPU; "
  fi
  tm_nesting+="[[ -x ${tm_self@Q} && -z \${SLURM_PROLOG-} ]] && export SLURM_PROLOG=${tm_self@Q}"
  tm_nesting+=" SLURM_OVERLAP=\${SLURM_OVERLAP:-yes} TIDEMARK_TASK=\"$SLURM_JOB_ID $1 \$\$ \$0"
  tm_nesting_placed="$tm_nesting placed\"; "
  tm_nesting+=' tasks"'
  # mpirun splits its agent at spaces.
  if [[ $tm_self != *[[:space:]]* && ${SLURM_NTASKS:-$tm_nodes} != 1 ]]; then
    tm_nesting+=" OMPI_MCA_orte_fork_agent=\${OMPI_MCA_orte_fork_agent:-${tm_self@Q}' --rank'}"
  fi
  tm_nesting+='; '
}

# tm_refuse_launcher CAUSE reports as a task does, and ends the launcher and the task's command.
tm_refuse_launcher() {
  local tm_remedy='set launcher = "none", so that the command runs once and starts its own tasks'
  printf '%s\n' "fault launcher $1; $tm_remedy" \
    "rank $tm_step $TIDEMARK_JOB_RANK 143 $TIDEMARK_JOB_HOST" >"$tm_reports.refusal.$$"
  kill -TERM "$tm_command"
  kill -KILL "$PPID"
  exit 1
}

# tm_claim_launcher PROGRAM lets only one task of a step start a launcher.
tm_claim_launcher() {
  local tm_claim=$tm_reports.launcher tm_first
  echo "$PPID" >>"$tm_claim.$TIDEMARK_JOB_RANK"
  read -r tm_first <"$tm_claim.$TIDEMARK_JOB_RANK"
  [[ $tm_first != "$PPID" ]] || (set -C && : >"$tm_claim") 2>/dev/null ||
    tm_refuse_launcher "each task runs the command, and each started its own $1"
}

# An srun that asks to overlap is left alone, unless several tasks each start more than they hold.
tm_check_srun() {
  local tm_words tm_other
  mapfile -d '' tm_words <"/proc/$PPID/cmdline"
  if [[ $SLURM_OVERLAP != yes || " ${tm_words[*]} " == *' --'@(overlap|jobid|external-l)* ]]; then
    [[ $tm_on == placed ]] || ((SLURM_NTASKS <= tm_cpus)) || tm_claim_launcher srun
    return
  fi
  [[ $tm_on != placed ]] || tm_refuse_launcher 'srun starts the command, which started another srun'
  tm_claim_launcher srun
  while read -r tm_other; do
    [[ $tm_other == "$PPID" || ! -e /proc/$tm_other ]] ||
      tm_refuse_launcher 'the command started several sruns at once, which would share their CPUs'
  done <"$tm_reports.launcher.$TIDEMARK_JOB_RANK"
}

# An mpirun is left alone if its ranks fit the task's CPUs, or a node that the task has to itself.
tm_check_mpirun() {
  local tm_ranks=$OMPI_COMM_WORLD_SIZE
  ((${OMPI_COMM_WORLD_RANK:-1} || tm_ranks <= tm_cpus)) && return
  ((SLURM_NTASKS == SLURM_NNODES && tm_ranks == OMPI_COMM_WORLD_LOCAL_SIZE)) &&
    ((tm_ranks <= SLURM_CPUS_ON_NODE)) && return
  tm_claim_launcher mpirun
}

# A rank is known by its argument, since scripts often unset Slurm's variables before mpirun.
if [[ $1 == --rank || $0 == "$SLURM_PROLOG" ]]; then
  read -r tm_job tm_cpus tm_command tm_step tm_on < <(echo "$TIDEMARK_TASK")
  tm_reports=$TIDEMARK_TRIAL_DIR/.rank.$tm_step
  if [[ $1 == --rank ]]; then
    [[ ! $tm_job || $tm_job != "$SLURM_JOB_ID" ]] || tm_check_mpirun
    exec "${@:2}"
  fi
  [[ $tm_job != "$SLURM_JOB_ID" ]] || tm_check_srun 2>/dev/null
  [[ -z $TIDEMARK_BIN ]] || exec "$TIDEMARK_BIN/check" "$@"
  # SLURM_PROLOG has taken the place of the site's own.
  tm_prolog=$(scontrol show config 2>/dev/null | grep '^SrunProlog *= /') || exit 0
  exec "${tm_prolog#*= }" "$@"
fi
