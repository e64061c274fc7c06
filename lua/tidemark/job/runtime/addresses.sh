
# tm_tell_address loopback|name|interface NAME reports this node's address, and the name that
# clients are to use. That is the node's own name only if it resolves to the address.
tm_tell_address() {
  local tm_name='' tm_address=127.0.0.1 tm_advice=''
  case $1 in
    name)
      tm_name=$tm_host tm_advice="; set the site's interface"
      read -r tm_address _ < <(getent ahostsv4 "$tm_host")
      if [[ -z $tm_address || $tm_address == 127.* ]]; then
        tm_name=''
        read -r tm_address _ < <(hostname -I)
      fi
      ;;
    interface)
      read -r _ _ _ tm_address _ < <(PATH=$PATH:/usr/sbin:/sbin ip -o -4 address show dev "$2")
      tm_address=${tm_address%/*} tm_advice=" on the site's interface"
      ;;
  esac
  if [[ ! $tm_address =~ ^[0-9.]+$ ]]; then
    echo "fault $tm_host has no IPv4 address$tm_advice"
    return 1
  fi
  echo "address $tm_host=$tm_address,${tm_name:-$tm_address}"
}

# tm_locate PREFIX HOSTS sets PREFIX_ADDRESS and PREFIX_HOST to those of the first of the hosts.
tm_locate() {
  [[ $tm_addresses =~ " ${2%% *}="([^,]+),([^ ]+) ]] || [[ $tm_addresses =~ =([^,]+),([^ ]+) ]]
  export "$1_ADDRESS=${BASH_REMATCH[1]}" "$1_HOST=${BASH_REMATCH[2]}"
}

tm_export_addresses() {
  tm_locate TIDEMARK_HEAD "$TIDEMARK_JOB_HEAD"
  export TIDEMARK_JOB_ADDRESS=$TIDEMARK_HEAD_ADDRESS TIDEMARK_JOB_ADDRESSES=$tm_addresses
}
