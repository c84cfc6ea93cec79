#!/usr/bin/env bash
# The cluster's one node: a guest with systemd, containerd and kubelet, behind a tap.
# shellcheck disable=SC2154 # checks.sh sets $work and $checkout

node_address=192.0.2.2
host_address=192.0.2.1

# start_node DIRECTORY: which has the images.
start_node() {
  local program path shares=(--share "$1")
  ip tuntap add tap0 mode tap
  ip address add $host_address/24 dev tap0
  ip link set tap0 up
  mkdir "$1/bin"
  for program in containerd containerd-shim-runc-v2 ctr kubelet runsc; do
    path=$(realpath "$(command -v $program)")
    ln -s "$path" "$1/bin"
    shares+=(--share "${path%/bin/*}")
  done
  cp "$KUBECONFIG" "$1"
  start guest "$checkout/tests/guest/run" --systemd --writable-usr --tap tap0 --cpus 1 \
    --timeout 3600 "${shares[@]}" 6.12 "$checkout/tests/cluster/node" "$1"
}

# on_node SCRIPT: passes back its output and whether it succeeded.
on_node() {
  local output
  output=$(printf '(%s) 2>&1 </dev/null; echo "status $?"; exit\n' "$1" |
    socat -t 300 - TCP:$node_address:7000,connect-timeout=60) || return
  printf %s "${output%status *}"
  [[ $output == *"status 0" ]]
}
