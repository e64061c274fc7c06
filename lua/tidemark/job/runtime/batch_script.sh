
# A batch script goes on after a failure and often ends with 0, so its launchers' errors are read.
# A step that was killed does not count, since scripts stop their servers that way.
tm_check_launchers() {
  ((tm_code == 0)) || return 0
  local tm_line tm_task='[^ ]+: tasks? [0-9,-]+: (Exited with|Segm|Abort|Bus e|Float|Illeg|Out Of)'
  tm_line=$(LC_ALL=C grep -ahm 1 -E -e "^srun: (fatal: |error: (Unable to create step|$tm_task))" \
    -e '^(mpirun|mpiexec|prterun) (detected|noticed|was unable|has exited)' \
    -e '^There are not enough slots available' -e ': (srun|mpirun|mpiexec): (command )?not found$' \
    "$TIDEMARK_TRIAL_DIR"/std{err,out}) || return 0
  tm_line=${tm_line%%$'\n'*}
  tm_status+="fault exit the script went on after a step failed: ${tm_line:0:200}"$'\n' tm_code=1
}
