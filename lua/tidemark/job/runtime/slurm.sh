
tm_find_srun() {
  tm_srun=$1
  hash "$1" 2>/dev/null && tm_srun=${BASH_CMDS[$1]:-$1}
}

# tm_sole_task CPUS STARTER SRUN... BASH... leaves srun out in a pack, where it would take longer
# than a short trial. A sole task that has all of the job's CPUs gets the same without it.
tm_sole_task() {
  [[ $TIDEMARK_PACKED && $SLURM_CPUS_ON_NODE == "$1" ]] || { "${@:2}"; return; }
  while [[ $1 != "$BASH" ]]; do shift; done
  SLURM_NTASKS=1 SLURM_NPROCS=1 tm_start_group "$@"
}
