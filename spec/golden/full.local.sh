#!/bin/bash -p
# Tidemark: full, size=it's 1M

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
  mkdir -p ./conf &&
  printf %s 'size=it'"'"'s 1M
head='"${TIDEMARK_JOB_HEAD}"'
' >./conf/input &&
  tm_load_modules
}

tm_main() {
  tm_records=(microcode "$tm_record1") tm_task_environment='export RANK="${TIDEMARK_JOB_RANK}"; '
  tm_claim "$@"
  tm_set_hosts "$HOSTNAME" 1 "$HOSTNAME"
  tm_nvidia_smi=nvidia-smi
  tm_list_secrets HF_TOKEN
  tm_step prepare 0 tm_prepare
  tm_code=$?
  tm_note_hardware tm_describe
  ((tm_code == 0)) &&
  tm_here setup 0 "$tm_setup" tm_start &>setup.log &&
  tm_with_launcher_arguments tm_launch run 300 "$tm_run" \
    'OMPI_COMM_WORLD_RANK PMI_RANK PMIX_RANK SLURM_PROCID' tm_start_group mpirun -np 2 "$BASH"
  tm_code=$?
  tm_here teardown 0 "$tm_teardown" tm_start &>teardown.log
  tm_mask_files .
  tm_restore
  tm_note_sizes stdout stderr .started 'out '*.log
  tm_finish
}
