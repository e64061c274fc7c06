
# A job of rounds runs each trial's script on the first host of its own group, in a step. One step
# for a whole round would be lighter, but srun ends all of a step when it loses one of its nodes.
# The job writes how far it is to $tm_job.progress.
declare -A tm_cpus_of tm_tasks_of tm_lost tm_blocked tm_dir_of
tm_queue=() tm_over=0 tm_driver=/dev/null tm_allocated=$SLURM_JOB_NODELIST

tm_note() {
  echo "$*" >>"$tm_job.progress" || exit
}

# tm_ask PROGRAM... runs a command of Slurm without the user's settings for it.
tm_ask() (
  unset "${!SQUEUE_@}" "${!SCANCEL_@}" SLURM_CLUSTERS
  exec "$@"
)

# tm_by_host NAME COUNTS fills a table from a list that Slurm writes as in 4(x2),1.
tm_by_host() {
  local -n tm_table=$1
  local tm_item tm_times tm_index=0
  for tm_item in ${2//,/ }; do
    [[ $tm_item =~ x([0-9]+) ]] && tm_times=${BASH_REMATCH[1]} || tm_times=1
    while ((tm_times--)); do
      tm_table[${tm_hosts[tm_index++]}]=${tm_item%%[^0-9]*}
    done
  done
}

tm_open_rounds() {
  # A requeued job leaves its trials to a new one, since its notes would contradict each other.
  ((${SLURM_RESTART_COUNT:-0} == 0)) || exit 0
  trap 'exit 143' TERM
  tm_survive_signals
  hash env && tm_env=${BASH_CMDS[env]}
  mapfile -t tm_hosts < <("$tm_scontrol" show hostnames "$SLURM_JOB_NODELIST")
  ((${#tm_hosts[@]} == SLURM_JOB_NUM_NODES)) || exit
  tm_by_host tm_cpus_of "$SLURM_JOB_CPUS_PER_NODE"
  tm_by_host tm_tasks_of "$SLURM_TASKS_PER_NODE"
  tm_note "host $SLURMD_NODENAME"
  unset SLURM_NO_KILL
  local tm_config
  tm_config=$("$tm_scontrol" show config)
  [[ $tm_config =~ SlurmdTimeout\ *=\ ([0-9]+) ]]
  tm_patience=$((${BASH_REMATCH[1]:-300} * 3 / 2 + 60))
  tm_prepare_groups
  # Each waiting srun has 4 MB of the job's memory on this host. Together they get an eighth of it.
  tm_most=$((${SLURM_MEM_PER_NODE:-$((SLURM_MEM_PER_CPU * SLURM_CPUS_ON_NODE))} / 32))
  tm_most=$((tm_most == 0 ? ${#tm_hosts[@]} : tm_most < 8 ? 8 : tm_most))
  trap 'kill "$tm_watch" 2>/dev/null' EXIT
  tm_start_watch
}

tm_start_watch() {
  local tm_host TIDEMARK_JOB_HEAD=$SLURMD_NODENAME
  for tm_host in "${tm_hosts[@]}"; do
    [[ ${tm_lost[$tm_host]} || $tm_host == "$SLURMD_NODENAME" ]] || TIDEMARK_JOB_HEAD=$tm_host
  done
  tm_start_step 0 --job-name=tidemark-watch "$BASH" -pc "$(
    declare -p tm_job tm_squeue tm_scancel tm_scontrol
    declare -f tm_note tm_ask tm_watch_batch_host
  )"'; tm_watch_batch_host "$0"' "$SLURMD_NODENAME"
  tm_watch=$! tm_watch_host=$TIDEMARK_JOB_HEAD
}

# Slurm lets a job with --no-kill keep its nodes even when the host of its script has died.
tm_watch_batch_host() {
  local tm_now
  trap '' USR1 USR2
  while :; do
    sleep 30 || exit
    tm_now=$(tm_ask "$tm_squeue" --all --noheader --jobs="$SLURM_JOB_ID" --format=%N) || continue
    tm_now=$("$tm_scontrol" show hostnames "${tm_now:-$1}") || continue
    [[ $'\n'$tm_now$'\n' == *$'\n'"$1"$'\n'* ]] || break
  done
  (tm_note "lost $1")
  tm_ask "$tm_scancel" "$SLURM_JOB_ID"
}

# tm_add HOSTS -p SCRIPT FOLDER... adds a trial to the next round, unless a host of it is lost.
tm_add() {
  local tm_host
  for tm_host in ${1//,/ }; do
    [[ -z ${tm_lost[$tm_host]} ]] || return 0
  done
  tm_queue+=("${*@Q}")
}

# The trial's own limit is kept on its first host. This one is for a host that no longer answers.
tm_start_trial() {
  local TIDEMARK_JOB_HEAD=${1%%,*} tm_host tm_cpus='' tm_tasks=''
  local -x TIDEMARK_OVERLAP=''
  for tm_host in ${1//,/ }; do
    tm_cpus+=" ${tm_cpus_of[$tm_host]}" tm_tasks+=" ${tm_tasks_of[$tm_host]}"
    TIDEMARK_OVERLAP+=${tm_blocked[$tm_host]}
  done
  tm_start_step "$((tm_seconds ? tm_seconds + 40 : 0))" --job-name="trial-${4##*/}" "$BASH" -pc \
    "$tm_group_functions"'; tm_enter_group "${@:1:3}"; tm_in_pack "${@:4}"' \
    trial "$1" "$tm_cpus" "$tm_tasks" "$tm_seconds" "${@:2}"
  tm_dir_of[$!]=$4
}

# Starting the others is work for this host, so a trial that includes it waits until they have.
tm_run_at_once() {
  local tm_trial tm_own='' tm_pid tm_deadline=$((SECONDS + 30)) tm_expiry=''
  tm_dir_of=()
  for tm_trial; do
    if [[ ${tm_trial%% *} == *[\',]"$SLURMD_NODENAME"[\',]* ]]; then
      tm_own=$tm_trial
    else
      eval "tm_start_trial $tm_trial"
    fi
  done
  for tm_pid in ${tm_own:+"${!tm_dir_of[@]}"}; do
    until [[ -e ${tm_dir_of[$tm_pid]} || ! -e /proc/$tm_pid ]] || ((SECONDS > tm_deadline)); do
      sleep 0.05
      : <trials
    done
  done
  [[ -z $tm_own ]] || eval "tm_start_trial $tm_own"
  [[ -z $tm_driver ]] || { tm_expire_on_request & tm_expiry=$!; }
  for tm_pid in "${!tm_dir_of[@]}"; do
    tm_wait "$tm_pid"
  done
  [[ -z $tm_expiry ]] || kill "$tm_expiry"
}

# The driver of a held allocation lists the folders of trials that are to end before their limit.
tm_expire_on_request() {
  local tm_pid tm_listed
  trap '' USR1 USR2
  while sleep 2; do
    : <logs
    [[ -f $tm_job.expire ]] || continue
    tm_listed=$(<"$tm_job.expire")
    for tm_pid in "${!tm_dir_of[@]}"; do
      [[ $tm_listed == *" ${tm_dir_of[$tm_pid]};"* && -e /proc/$tm_pid ]] || continue
      : >"${tm_dir_of[$tm_pid]}/.expired" && kill "$tm_pid"
    done
  done
}

# Slurm marks a job before it signals it. So if the job still runs, no trial has ended by its kill.
tm_check_job() {
  local tm_answer tm_now tm_host
  until tm_answer=$(tm_ask "$tm_squeue" --all --noheader --jobs="$SLURM_JOB_ID" --format='%T %N')
  do
    (($? < 126)) || exit
    sleep 5
  done
  [[ $tm_answer =~ ^(RUNNING|RESIZING|SUSPENDED|CONFIGURING)' ' ]] || exit 143
  [[ ${tm_answer#* } != "$tm_allocated" ]] || return 0
  tm_allocated=${tm_answer#* }
  tm_now=$'\n'$("$tm_scontrol" show hostnames "$tm_allocated")$'\n' || exit
  for tm_host in "${tm_hosts[@]}"; do
    [[ ${tm_lost[$tm_host]} || $tm_now == *$'\n'"$tm_host"$'\n'* ]] && continue
    tm_lost[$tm_host]=1
    tm_note "lost $tm_host"
  done
  [[ -z ${tm_lost[$SLURMD_NODENAME]} ]] || { tm_ask "$tm_scancel" "$SLURM_JOB_ID"; exit 143; }
  [[ -z ${tm_lost[$tm_watch_host]} ]] || tm_start_watch
}

# tm_is_empty ID HOST... is true if every host answers, and has no process of the step.
tm_is_empty() {
  local TIDEMARK_JOB_HEAD
  for TIDEMARK_JOB_HEAD in "${@:2}"; do
    tm_start_step 20 --job-name=tidemark-watch "$BASH" -pc \
      '! "$0" listpids "$1" 2>/dev/null | grep -q "^ *[0-9]"' "$tm_scontrol" "$1"
    tm_wait $! || return
  done
}

# tm_give_up_step ID NODELIST TRIES. Slurm may keep a step for ever if it has a lost host, or if its
# srun was killed before the launch. It keeps its CPUs, so later steps there have to overlap it.
# shellcheck disable=SC2086
tm_give_up_step() {
  local tm_host tm_its tm_has_lost='' tm_is_late=$(($3 % 10 == 7))
  ((${#tm_lost[@]} || tm_is_late)) && tm_its=$("$tm_scontrol" show hostnames "$2") || return
  for tm_host in $tm_its; do
    tm_has_lost+=${tm_lost[$tm_host]}
  done
  [[ $tm_has_lost ]] || { ((tm_is_late)) && tm_is_empty "$1" $tm_its; } || return
  tm_blocked[$1]=1
  for tm_host in $tm_its; do
    tm_blocked[$tm_host]=1
  done
}

# Kills the steps that trials have left. One on a dead node lasts until Slurm gives that node up,
# which may take minutes.
tm_clear_steps() {
  local tm_listed tm_id tm_nodes tm_name tm_steps tm_tries=0 tm_deadline=$((SECONDS + tm_patience))
  while ((SECONDS < tm_deadline)); do
    if tm_listed=$(tm_ask "$tm_squeue" -ahs --jobs="$SLURM_JOB_ID" --format='%i %N %j'); then
      tm_steps=()
      while read -r tm_id tm_nodes tm_name; do
        [[ $tm_id == *.[0-9]* && $tm_name != tidemark-watch && -z ${tm_blocked[$tm_id]} ]] ||
          continue
        tm_steps+=("$tm_id")
        tm_give_up_step "$tm_id" "$tm_nodes" "$tm_tries"
      done <<<"$tm_listed"
      [[ ${tm_steps[0]} ]] || return 0
      tm_ask "$tm_scancel" --quiet --signal=KILL "${tm_steps[@]}" &>>"$tm_job.steps"
    fi
    sleep "$((++tm_tries < 4 ? 0 : tm_tries < 20 ? 1 : 5)).3"
    tm_check_job
  done
  echo "tidemark: the steps ${tm_steps[*]} do not end, so no further round can run" >&2
  exit 1
}

# Ends the job unless the statuses that have been written so far can be relied on.
tm_confirm() {
  tm_check_job
  ! grep -qs 'Step limit reached' "$tm_job.steps" || exit 0
}

# tm_round NUMBER runs the trials that were added. The job's time may not last for a round in
# several parts, so each part is noted as done.
tm_round() {
  local tm_first
  tm_note "began $1"
  for ((tm_first = 0; tm_first < ${#tm_queue[@]}; tm_first += tm_most)); do
    ((tm_first == 0)) || { tm_confirm; tm_note "$(printf 'done %s\n' "${tm_dir_of[@]}")"; }
    tm_run_at_once "${tm_queue[@]:tm_first:tm_most}"
  done
  tm_confirm
  tm_note "ended $1"
  tm_clear_steps
  tm_note "over $1"
  tm_queue=() tm_over=$1
}

# Rounds come in files, of which the last ends with `exit`. A driver touches the file $tm_driver
# every second. NFS asks the server about a file or folder only when it is opened.
tm_run_rounds() {
  local tm_beat tm_last='' tm_heard=$SECONDS
  while ((SECONDS - tm_heard < 60)); do
    : <logs || exit
    if [[ -f $tm_job.round-$((tm_over + 1)) ]]; then
      # shellcheck source=/dev/null
      source "$tm_job.round-$((tm_over + 1))" || exit
      tm_heard=$SECONDS
    else
      sleep 0.1
      tm_beat=$(stat -c %Y - 2>/dev/null <"$tm_driver")
      [[ $tm_beat == "$tm_last" ]] || tm_last=$tm_beat tm_heard=$SECONDS
    fi
  done
  echo 'tidemark: no driver has handed over a round, so the nodes are released' >&2
}
