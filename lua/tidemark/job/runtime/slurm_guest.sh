
# tm_confine LAUNCHER makes every srun of the recipe's commands stay on the trial's own hosts, if
# the job has others too. Modules and the recipe's variables may change PATH, so it is set last.
tm_confine() {
  [[ $TIDEMARK_GROUP ]] || return 0
  if [[ $TIDEMARK_BIN ]]; then
    tm_srun=$TIDEMARK_BIN/srun
    # shellcheck disable=SC2317
    tm_exec() {
      tm_environment || exit
      export PATH=$TIDEMARK_BIN:$PATH SLURM_PROLOG=${SLURM_PROLOG:-$TIDEMARK_BIN/check}
      exec "$@"
    }
  elif [[ $1 != srun ]]; then
    tm_status+="fault launcher its launcher cannot be kept to its own hosts, since no program can"
    tm_status+=$' be run from the run folder; choose another --dir, or set pack = 1\n' tm_code=1
    tm_finish
  fi
}
