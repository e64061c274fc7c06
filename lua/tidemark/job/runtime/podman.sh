
# tm_prepare_podman SCRATCH exports the script that starts a container. That script holds the job's
# own values of the variables that Podman reads, since the recipe's are meant for the image.
tm_prepare_podman() {
  local tm_scratch=$1 tm_as_root=() tm_name tm_restores=''
  local tm_reads=(PATH HOME TMPDIR LD_PRELOAD LD_LIBRARY_PATH)
  tm_reads+=(XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR)
  for tm_name in "${tm_reads[@]}"; do
    tm_restores+="unset $tm_name; ${!tm_name+export $tm_name=${!tm_name@Q};} "
  done
  # Root's container would leave the job's cgroup. crun can do without a cgroup of its own, and
  # runc takes a relative path to start from its caller's.
  if ((EUID == 0)); then
    case $("$TIDEMARK_PODMAN" info --format '{{.Host.OCIRuntime.Name}}') in
      *crun) tm_as_root=(--cgroups=disabled) ;;
      *) tm_as_root=(--cgroups=no-conmon --cgroup-parent=. --pids-limit=-1) ;;
    esac
  fi
  TIDEMARK_PODMAN_SCRIPT=$(
    declare -p tm_scratch tm_as_root tm_reads tm_restores
    declare -f tm_run_podman tm_choose_folders tm_own_folder tm_keep_user tm_pass_devices \
      tm_watch_container
    echo 'tm_run_podman "$@"'
  )
  export TIDEMARK_PODMAN_SCRIPT
}

# tm_run_podman 'VARIABLE...' GPUS FLAG... -- IMAGE COMMAND... becomes Podman's client, which
# passes signals on to the container.
tm_run_podman() {
  local tm_name tm_flags=() tm_folder tm_fd tm_image tm_container=tidemark-$$-$RANDOM$RANDOM
  unset TIDEMARK_PODMAN_SCRIPT
  for tm_name in $1; do
    # A secret is passed by its name alone, since a command line is public.
    [[ " ${tm_reads[*]} " == *" $tm_name "* ]] && tm_name+="=${!tm_name}"
    tm_flags+=(--env "$tm_name")
  done
  eval "$tm_restores"
  tm_choose_folders || exit 125
  tm_pass_devices "$2"
  tm_keep_user
  shift 2
  while [[ $1 != -- ]]; do
    tm_flags+=("$1")
    shift
  done
  tm_image=$2
  # Podman would take what follows a colon for a tag.
  if [[ $tm_image == *:* ]]; then
    exec {tm_fd}<"$tm_image" || exit 125
    tm_image=/proc/self/fd/$tm_fd
  fi
  # The container's watcher must outlive the killing of a hung trial's processes.
  unset TIDEMARK_WATCHED
  exec {tm_fd}> >(exec setsid -f "$BASH" -pc "$(declare -f tm_watch_container)"'
    tm_watch_container "$@"' tm_watch_container $$ "$tm_folder/$tm_container" &>/dev/null)
  # With systemd as the manager, Podman would move out of the job's cgroup.
  exec "$TIDEMARK_PODMAN" --cgroup-manager=cgroupfs --log-level=error run --name "$tm_container" \
    --pidfile "$tm_folder/$tm_container" "${tm_flags[@]}" "docker-archive:$tm_image" "${@:3}"
}

# Podman's store is in the home folder by default, and nodes cannot share one. A store is also tied
# to its XDG_RUNTIME_DIR, which only a login makes. So a job gets a pair of folders for this node,
# this boot and this /tmp. The second is in /tmp because Podman cannot clean up after a container,
# and waits 20 s instead, if that path has over 39 bytes.
tm_choose_folders() {
  local tm_host tm_key tm_store=${tm_scratch%/}/tidemark-$EUID tm_run=/tmp/tidemark-$EUID
  tm_own_folder "$tm_run" || return
  read -r tm_host </proc/sys/kernel/hostname
  read -r tm_key </proc/sys/kernel/random/boot_id
  tm_key=$(cksum <<<"$tm_host $tm_store $tm_key $(stat -c %d.%i "$tm_run")")
  tm_folder=$tm_run/${tm_key%% *}
  tm_own_folder "$tm_folder" || return
  if [[ $SLURM_JOB_ID${XDG_RUNTIME_DIR:39} || $XDG_RUNTIME_DIR && ! -O $XDG_RUNTIME_DIR ]]; then
    export XDG_RUNTIME_DIR=$tm_folder XDG_DATA_HOME=$tm_store/podman.${tm_host%%.*}.${tm_key%% *}
    tm_own_folder "$tm_store" && tm_own_folder "$XDG_DATA_HOME"
  fi
}

tm_own_folder() {
  [[ -d $1 ]] || { mkdir -p "${1%/*}/" && mkdir -m 700 "$1"; } 2>/dev/null
  [[ -d $1 && -O $1 && ! -L $1 ]] && return
  echo "tidemark: Podman needs $1 as a folder of your own, on a local disk" >&2
  return 1
}

# The command runs as the job's user, since the image's own could not write to the attempt's folder.
tm_keep_user() {
  local tm_most tm_own
  tm_flags+=("--user=$EUID:${GROUPS[0]}")
  if ((EUID == 0)); then
    # Podman would give root's container high limits of its own, which the job may not be allowed.
    # It has lowered its own limit on processes to pid_max by then.
    read -r tm_most </proc/sys/kernel/pid_max
    tm_own=$(ulimit -Hu)
    [[ $tm_own == unlimited ]] || tm_most=$((tm_own < tm_most ? tm_own : tm_most))
    tm_flags+=("--ulimit=nofile=$(ulimit -Sn):$(ulimit -Hn)" "--ulimit=nproc=$tm_most")
    tm_flags+=("${tm_as_root[@]}")
  else
    tm_flags+=(--userns=keep-id --group-add=keep-groups)
  fi
}

# tm_pass_devices GPUS adds the flags for this node's network adapters, and for its GPUs if asked.
tm_pass_devices() {
  local tm_device tm_devices=(/dev/{infiniband/*,cxi[0-9]*,hfi1_*,gdrdrv})
  local tm_renderers=(/dev/dri/renderD*)
  if [[ $1 && ! -e /dev/nvidiactl && -e ${tm_renderers[0]} ]]; then
    tm_devices+=(/dev/kfd "${tm_renderers[@]}")
  elif [[ $1 ]]; then
    tm_flags+=(--device nvidia.com/gpu=all)
  fi
  for tm_device in "${tm_devices[@]}"; do
    [[ ! -c $tm_device ]] || tm_flags+=(--device "$tm_device")
  done
  tm_flags+=(--env={{CUDA,ROCR,HIP}_VISIBLE_DEVICES,GPU_DEVICE_ORDINAL,ZE_AFFINITY_MASK})
  # --ipc=host mounts this folder, which not every host has.
  [[ -d /dev/mqueue ]] || tm_flags+=(--tmpfs=/dev/mqueue)
}

# tm_watch_container CLIENT PID_FILE ends the container when its client or Slurm's task has gone.
# A container is no child of the client, so nothing that kills the trial's processes reaches it.
# This runs in a session of its own, and its input is a pipe that only the client holds open.
tm_watch_container() {
  local tm_file tm_pid='' tm_task=${SLURM_TASK_PID:-$1}
  local tm_remove=("$TIDEMARK_PODMAN" --cgroup-manager=cgroupfs rm --force --ignore --time=0)
  trap '' TERM INT HUP USR1 USR2
  [[ -d /proc/$tm_task ]] || tm_task=$1
  cd / || return
  # Where Slurm kills a whole cgroup, the container's record stays in the store.
  for tm_file in "${2%/*}"/tidemark-*; do
    tm_pid=${tm_file##*/tidemark-}
    [[ ! -f $tm_file || -d /proc/${tm_pid%-*} ]] ||
      { "${tm_remove[@]}" "${tm_file##*/}" && rm -f "$tm_file"; }
  done
  until read -r -t 0.2 _ || (($? == 1)) || [[ ! -d /proc/$1 ]]; do
    [[ -d /proc/$tm_task ]] || kill -KILL "$1"
  done
  tm_pid=''
  read -r tm_pid <"$2"
  # The container's other processes die with its first. One that has ended removes itself.
  if [[ -z $tm_pid || -d /proc/$tm_pid ]]; then
    kill -KILL "$tm_pid"
    "${tm_remove[@]}" "${2##*/}"
  fi
  rm -f "$2"
}
