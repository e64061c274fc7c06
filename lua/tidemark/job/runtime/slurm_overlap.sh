
# Before Slurm 22.05, every step beside one in the background must overlap. Later releases need
# that only of the step in the background, and may give a step that overlaps too few GPUs.
tm_allow_overlap() {
  [[ $("$tm_srun" --version) != *' 2'[01].* ]] || export SLURM_OVERLAP=1
}
