#!/bin/sh
# Usage: _adapters.sh SYSFS_FOLDER [NAMES]
# Prints "HOST ADAPTER" for each of the names, or else for each adapter whose first port is active.
# Beside InfiniBand, an Ethernet adapter is taken to serve the management network.
not_tested() {
  echo "not tested: $1" >&2
  exit 1
}

active() {
  for folder in "$1"/*; do
    if grep -qs ': ACTIVE' "$folder/ports/1/state" && grep -qs "$2" "$folder/ports/1/link_layer"; then
      echo "${folder##*/}"
    fi
  done
}

command -v ib_write_bw >/dev/null || not_tested "ib_write_bw is not on the PATH of $TIDEMARK_JOB_HOST"
names=${2:-$(active "$1" InfiniBand)}
names=${names:-$(active "$1" Ethernet)}
[ -n "$names" ] || not_tested "no RDMA adapter is active on $TIDEMARK_JOB_HOST"
for name in $names; do
  echo "$TIDEMARK_JOB_HOST $name"
done
