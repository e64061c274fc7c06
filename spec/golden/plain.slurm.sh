#!/bin/bash -p
# Tidemark: plain, 1 node
# To run it by hand: sbatch THIS_FILE. Its output is then in by-hand-JOBID/.
#SBATCH --no-requeue --ignore-pbs

tm_environment() { :; }
tm_run=hostname

tm_main() {
  tm_records=() tm_task_environment=''
  tm_claim "$@"
  tm_set_hosts "$SLURMD_NODENAME" "$SLURM_JOB_NUM_NODES" "$SLURM_JOB_NODELIST"
  tm_find_srun srun
  tm_find_sole_task 1
  tm_prepare_nesting 1
  tm_nvidia_smi=nvidia-smi
  tm_note_hardware tm_describe
  ((tm_code == 0)) &&
  tm_watch_memory tm_alone tm_launch run 0 "$tm_nesting$tm_run" SLURM_PROCID tm_sole_task \
    tm_start "$tm_env" -u SLURM_MEM_PER_CPU "$tm_srun" --kill-on-bad-exit=1 --export=ALL \
    "$BASH"
  tm_code=$?
  tm_restore
  tm_note_sizes stdout stderr .started
  tm_finish
}
