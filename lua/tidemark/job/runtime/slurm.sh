
tm_find_srun() {
  tm_srun=$1
  hash "$1" 2>/dev/null && tm_srun=${BASH_CMDS[$1]:-$1}
}

# In a pack, srun takes longer than a short trial. A sole task that has all of the job's CPUS ($1)
# gets the same without it.
tm_find_sole_task() {
  tm_is_sole=''
  [[ $TIDEMARK_PACKED && $SLURM_CPUS_ON_NODE == "$1" ]] || return 0
  tm_is_sole=1
  export SLURM_NTASKS=1 SLURM_NPROCS=1
}

# tm_sole_task STARTER SRUN... BASH... leaves srun out for such a task.
tm_sole_task() {
  [[ $tm_is_sole ]] || { "$@"; return; }
  while [[ $1 != "$BASH" ]]; do shift; done
  tm_start_group "$@"
}
