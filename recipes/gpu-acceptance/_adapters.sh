#!/bin/sh
# Usage: _adapters.sh SYSFS_FOLDER [NAME]...
# Prints "HOST ADAPTER" for each of the names, or else for each adapter whose first port is active.
# Beside InfiniBand, an Ethernet adapter is taken to serve the management network.
host=${SLURMD_NODENAME:-$(uname -n)}

not_tested() {
  echo "not tested: $1" >&2
  exit 1
}

active() {
  for folder in "$1"/*; do
    port=$folder/ports/1
    if grep -qs ': ACTIVE$' "$port/state" && grep -qs "$2" "$port/link_layer"; then
      echo "${folder##*/}"
    fi
  done
}

command -v ib_write_bw >/dev/null || not_tested "ib_write_bw is not on the PATH of $host"
sysfs=$1
shift
names=${*:-$(active "$sysfs" InfiniBand)}
names=${names:-$(active "$sysfs" Ethernet)}
[ -n "$names" ] || not_tested "no RDMA adapter is active on $host"
for name in $names; do
  echo "$host $name"
done
