#!/bin/sh
# Usage: _write.sh SERVER ADAPTER FLAG...
# Is one end of an ib_write_bw test: the server on the host SERVER, and the client on the other.
server=$1 adapter=$2 host=${SLURMD_NODENAME:-$(uname -n)}
shift 2
set -- ib_write_bw -d "$adapter" -s 8388608 -n 5000 -F --report_gbits "$@"

# Memory on another socket than the adapter would slow the writes.
cpus=$(cat "/sys/class/infiniband/$adapter/device/local_cpulist" 2>/dev/null) &&
  taskset -pc "$cpus" $$ >/dev/null 2>&1

# Without the adapter or a library, nothing was tried.
fail() {
  last=$(echo "$1" | grep -m 1 -iE "error|fail|couldn't|unable|not " || echo "$1" | tail -n 1)
  last=$(echo "$last" | sed 's/^ *//; s/ *$//')
  case $1 in
    *"Unable to find the Infiniband"* | *"loading shared libraries"*) prefix="not tested: " ;;
    *) prefix= ;;
  esac
  echo "${prefix}ib_write_bw failed on $adapter of $host: $last" >&2
  # srun kills the step when this task fails, so it gets time to pass the line on first.
  sleep 1
  exit 1
}

if [ "$host" = "$server" ]; then
  output=$("$@" 2>&1) || fail "$output"
  exit 0
fi

# The server takes one connection, so only the client itself can find out whether it listens yet.
for _ in $(seq 300); do
  output=$("$@" "$server" 2>&1)
  status=$?
  case $output in
    *"Couldn't connect"*) sleep 0.2 ;;
    *)
      echo "$output"
      [ "$status" = 0 ] || fail "$output"
      exit 0
      ;;
  esac
done
echo "not tested: ib_write_bw on $host cannot connect to $server" >&2
exit 1
