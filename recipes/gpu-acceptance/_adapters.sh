#!/bin/sh
# Usage: _adapters.sh SYSFS_FOLDER [NAME]...
# Prints "HOST ADAPTER" for each of the names, or else for each adapter whose first port is active.
# Beside InfiniBand, an Ethernet adapter is taken to serve the management network. An adapter of the
# same kind that is not active gets a third word, since it may be down on all nodes alike.
host=${SLURMD_NODENAME:-$(uname -n)}

# srun kills a step when one task fails, and may then lose that task's last words.
not_tested() {
  echo "not tested: $1"
  exit 0
}

# Fails unless one of the adapters of that link layer is active.
list() {
  status=1
  for folder in "$sysfs"/*; do
    grep -qs "$1" "$folder/ports/1/link_layer" || continue
    if grep -qs ': ACTIVE$' "$folder/ports/1/state"; then
      echo "$host ${folder##*/}"
      status=0
    else
      echo "$host ${folder##*/} down"
    fi
  done
  return $status
}

command -v ib_write_bw >/dev/null || not_tested "ib_write_bw is not on the PATH of $host"
sysfs=$1
shift
if [ $# = 0 ]; then
  found=$(list InfiniBand) || found=$(list Ethernet) ||
    not_tested "no RDMA adapter is active on $host"
  echo "$found"
fi
for name; do
  echo "$host $name"
done
