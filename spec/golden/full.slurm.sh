#!/bin/bash -p
# Tidemark: full, size=it's 1M
# To run it by hand: sbatch THIS_FILE. Its output is then in by-hand-JOBID/.
#SBATCH --constraint="a100|h100" --time=00:10:00 --nodes=1-2 --ntasks-per-node=2 --cpus-per-task=4
#SBATCH --no-requeue --ignore-pbs

tm_modules() { module load gcc/12 openmpi; }
tm_environment() {
  export RANK="${TIDEMARK_JOB_RANK}" SIZE='it'"'"'s 1M' TOKEN="${HF_TOKEN?is not set}" &&
  unset -v DISPLAY
}
tm_run="exec -- solver --size 'it'\"'\"'s 1M'"
tm_setup=sync
tm_teardown='rm -f core'
tm_record1='grep -m1 microcode /proc/cpuinfo'
tm_prepare() {
  tm_list_hosts scontrol show hostnames "$tm_nodelist" &&
  mkdir -p ./conf &&
  printf %s 'size=it'"'"'s 1M
head='"${TIDEMARK_JOB_HEAD}"'
' >./conf/input &&
  tm_load_modules
}

tm_main() {
  tm_records=(microcode "$tm_record1") tm_task_environment='export RANK="${TIDEMARK_JOB_RANK}"; '
  tm_claim "$@"
  tm_set_hosts "$SLURMD_NODENAME" "$SLURM_JOB_NUM_NODES" "$SLURM_JOB_NODELIST"
  tm_find_srun srun
  tm_prepare_nesting 4
  tm_nvidia_smi=nvidia-smi
  tm_list_secrets HF_TOKEN
  tm_step prepare 0 tm_prepare
  tm_code=$?
  tm_note_hardware tm_describe_hosts SLURM_PROCID "$tm_env" "${tm_whole_node[@]}" \
    "$tm_srun" --kill-on-bad-exit=1 --export=ALL --cpu-bind=none --mpi=none \
    --nodes="$tm_nodes" --ntasks="$tm_nodes" --ntasks-per-node=1
  ((tm_code == 0)) &&
  tm_watch_memory tm_launch setup 0 "$tm_nesting_placed$tm_setup" SLURM_PROCID tm_start \
    "$tm_env" -u SLURM_MEM_PER_CPU "$tm_env" "${tm_one_task[@]}" \
    "$tm_srun" --kill-on-bad-exit=1 --export=ALL --nodes="$tm_nodes" --ntasks="$tm_nodes" \
    --ntasks-per-node=1 --cpus-per-task=4 "$BASH" &>setup.log &&
  tm_watch_memory tm_with_launcher_arguments tm_launch run 300 "$tm_nesting$tm_run" \
    SLURM_PROCID tm_start_group "$tm_env" -u SLURM_MEM_PER_CPU \
    "$tm_srun" --kill-on-bad-exit=1 --export=ALL --cpus-per-task=4 --mpi=pmix --cpu-bind=cores \
    "$BASH"
  tm_code=$?
  tm_here teardown 0 "$tm_teardown" tm_start &>teardown.log
  tm_mask_files .
  tm_restore
  tm_note_sizes stdout stderr .started 'out '*.log
  tm_finish
}
