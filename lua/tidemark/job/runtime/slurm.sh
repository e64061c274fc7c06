
# srun reads the job's request from variables. These arguments of env unset those that contradict a
# step of one task on a node, and for a step on whole nodes also those that give a task its share.
tm_one_task=(--unset=SLURM_{NTASKS_PER_{GPU,TRES,CORE,SOCKET},GPUS,DISTRIBUTION,HOSTFILE})
tm_whole_node=("${tm_one_task[@]}" --unset=S{LURM,RUN}_CPUS_PER_TASK
  --unset=SLURM_{{TRES,GPUS}_PER_TASK,CPUS_PER_GPU,{TRES,GPU,MEM}_BIND})

tm_find_srun() {
  tm_srun=$1
  hash "$1" 2>/dev/null && tm_srun=${BASH_CMDS[$1]:-$1}
}

# tm_find_sole_task CPUS notes whether the trial is in a pack, and its one task has all of the job's
# CPUs. Such a task runs the same without srun, which would take longer than a short trial.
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
