#!/bin/bash -p
# Tidemark: plain, 1 node

tm_environment() { :; }
tm_run=hostname

tm_main() {
  tm_records=() tm_task_environment=''
  tm_claim "$@"
  tm_set_hosts "$HOSTNAME" 1 "$HOSTNAME"
  tm_nvidia_smi=nvidia-smi
  tm_note_hardware tm_describe
  ((tm_code == 0)) &&
  tm_here run 0 "$tm_run" tm_start
  tm_code=$?
  tm_restore
  tm_finish
}
