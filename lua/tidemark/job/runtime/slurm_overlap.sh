
# Before Slurm 22.05, every step beside one in the background must overlap. Later releases need
# that only of the step in the background, and may give a step that overlaps too few GPUs.
tm_allow_overlap() {
  [[ $("$tm_srun" --version) != *' 2'[01].* ]] || export SLURM_OVERLAP=1
}

# Prints the sum of SLURM_TASKS_PER_NODE, which is written as in 4(x2),1.
tm_count_tasks() {
  local tm_sum=${SLURM_TASKS_PER_NODE//'(x'/'*('}
  echo "$((${tm_sum//,/+}))"
}
