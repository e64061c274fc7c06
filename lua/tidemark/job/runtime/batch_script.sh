
# A batch script goes on after a failure and often ends with 0, so its launchers are checked.

# This function sees srun fail even if the script sends its errors to a file. It would get a `kill`
# that is meant for srun, so only a script that kills nothing has it.
tm_wrap_srun() {
  tm_task_environment+='type -P srun >/dev/null && srun() { command srun "$@" || { set -- $?;'
  tm_task_environment+=' echo "srun ended with exit code $1" >>"$TIDEMARK_TRIAL_DIR/.srun";'
  tm_task_environment+=' return $1; }; } && export -f srun; '
}

# tm_check_launchers [may-kill] lets killed steps go if the script may stop its servers that way.
tm_check_launchers() {
  ((tm_code == 0)) || return 0
  local tm_line tm_ends=.
  [[ -z $1 ]] || tm_ends='([^KTI]|Tr|Il)'
  tm_line=$(LC_ALL=C grep -ahsm 1 -E -e '^srun ended with exit code' \
    -e "^srun: (fatal: |error: (Unable to create step|[^ ]+: tasks? [0-9,-]+: $tm_ends))" \
    -e '^(mpirun|mpiexec|prterun) (detected|noticed|was unable|has exited)' \
    -e '^There are not enough slots available' -e ': (srun|mpirun|mpiexec): (command )?not found$' \
    "$TIDEMARK_TRIAL_DIR"/{stderr,stdout,.srun})
  tm_line=${tm_line%%$'\n'*}
  [[ -z $tm_line ]] || tm_fail exit "the script went on after a step failed: ${tm_line:0:200}"
}
