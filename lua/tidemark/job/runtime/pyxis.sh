
# tm_prepare_pyxis [gpus] tells enroot whether to bring NVIDIA's driver into the containers. Pyxis
# ignores the job's GPUs and leaves that to the image, which fails on a node without a driver.
tm_prepare_pyxis() {
  if [[ $TIDEMARK_TRIAL_DIR${TIDEMARK_JOB_SCRATCH-} == *[:,\$\`\"]* ]]; then
    tm_fail stage "Pyxis cannot mount a path with any of :,\$\`\" such as ${TIDEMARK_JOB_SCRATCH-}"
  elif [[ -e /dev/kfd && ! -e /dev/nvidiactl ]]; then
    # AMD's GPUs need only their device files, which the container has anyway.
    export NVIDIA_VISIBLE_DEVICES=void
  elif [[ ${1-} || ${SLURM_GPUS_ON_NODE:-0} != 0 ]]; then
    # This list replaces the image's own. `all` would add `display`, which needs another device.
    export NVIDIA_VISIBLE_DEVICES=all
    export NVIDIA_DRIVER_CAPABILITIES=${NVIDIA_DRIVER_CAPABILITIES:-compute,utility,video,graphics}
  elif [[ ! -e /dev/nvidiactl ]]; then
    # A node may have GPUs that Slurm does not schedule, and there the image still decides.
    export NVIDIA_VISIBLE_DEVICES=void
  fi
}
