
# tm_check_cpus LEAST fails the trial if a node has fewer CPUs. Slurm lists them as in 4(x2),1.
tm_check_cpus() {
  local tm_cpus
  for tm_cpus in ${SLURM_JOB_CPUS_PER_NODE//,/ }; do
    tm_cpus=${tm_cpus%%[^0-9]*}
    ((tm_cpus < $1)) || continue
    tm_status+="fault setup cpus_per_node is $1, but a node got $tm_cpus: this Slurm gives a job"
    tm_status+=$' only the CPUs of its tasks; ask for them with cpus_per_task\n' tm_code=1
    tm_finish
  done
}

# tm_set_cpus_per_task CPUS takes back the share of cpus_per_node that sbatch was asked for.
tm_set_cpus_per_task() {
  export SLURM_CPUS_PER_TASK=$1
  [[ $1 ]] || unset SLURM_CPUS_PER_TASK
  [[ $SLURM_TRES_PER_TASK =~ ^(.*)cpu[=:][0-9]+,?(.*)$ ]] || return 0
  SLURM_TRES_PER_TASK=${BASH_REMATCH[1]}${BASH_REMATCH[2]}
  SLURM_TRES_PER_TASK=${SLURM_TRES_PER_TASK%,}
  [[ $SLURM_TRES_PER_TASK ]] || unset SLURM_TRES_PER_TASK
}
