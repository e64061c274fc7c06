#!/bin/bash -p
# Tidemark: contained, 2 nodes
# To run it by hand: sbatch THIS_FILE. Its output is then in by-hand-JOBID/.
#SBATCH --nodes=2 --ntasks-per-node=2 --gpus-per-node=2 --no-requeue --ignore-pbs

tm_environment() { export MODE=fast TOKEN="${HF_TOKEN?is not set}"; }
tm_run='bench --data /data'
tm_setup='prepare /data'
tm_container1() {
  tm_bind /lustre/corpus /data ,ro &&
  tm_bind /lustre/out /out &&
  tm_bind /opt/licences /opt/licences ,ro &&
  tm_bind "$TIDEMARK_TRIAL_DIR" "$TIDEMARK_TRIAL_DIR" &&
  tm_words=( "$BASH" -pc "$TIDEMARK_PODMAN_SCRIPT" podman 'MODE TOKEN' gpus \
    --rm --init --quiet --log-driver=passthrough --network=host --ipc=host \
    --security-opt=label=disable --entrypoint= --workdir "$PWD" \
    --env "TIDEMARK_*" --env "SLURM_*" --env "PMI*" --env "OMPI_*" "${tm_mounts[@]}" \
    --cap-add=DAC_OVERRIDE -- /images/bench )
}
tm_prepare() {
  tm_list_hosts scontrol show hostnames "$tm_nodelist" &&
  tm_find_runtime TIDEMARK_PODMAN podman &&
  tm_prepare_podman "${TMPDIR:-/tmp}" &&
  tm_enclose tm_setup words tm_container1 &&
  tm_enclose tm_run words tm_container1
}

tm_main() {
  tm_records=() tm_task_environment=''
  tm_claim "$@"
  tm_set_hosts "$SLURMD_NODENAME" "$SLURM_JOB_NUM_NODES" "$SLURM_JOB_NODELIST"
  tm_find_srun srun
  tm_prepare_nesting 1
  tm_nvidia_smi=nvidia-smi
  tm_list_secrets HF_TOKEN
  tm_step prepare 0 tm_prepare
  tm_code=$?
  tm_note_hardware tm_describe_hosts SLURM_PROCID "$tm_env" "${tm_whole_node[@]}" \
    "$tm_srun" --kill-on-bad-exit=1 --export=ALL --cpu-bind=none --mpi=none \
    --nodes="$tm_nodes" --ntasks="$tm_nodes" --ntasks-per-node=1
  ((tm_code == 0)) &&
  tm_watch_memory tm_here setup 0 "$tm_setup" tm_start &>setup.log &&
  tm_watch_memory tm_with_ranks tm_launch run 0 "$tm_run" SLURM_PROCID tm_start \
    "$tm_srun" --kill-on-bad-exit=1 --export=ALL "$BASH"
  tm_code=$?
  tm_alarm=''
  tm_mask_files .
  tm_restore
  tm_note_sizes stdout stderr .started
  tm_finish
}
