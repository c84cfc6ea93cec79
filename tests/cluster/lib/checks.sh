#!/usr/bin/env bash
# How the cluster's tests begin, check and end.

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../..")
# shellcheck disable=SC2034 # for the tests
chart=$checkout/charts/saker
failures=0 children=()
export PATH=$PATH:/usr/sbin:/sbin

skip() {
  echo "$0: $*: Skipped"
  exit 77
}

# use_conda PACKAGE..., use_debian PACKAGE...: put their programs on the PATH.
use_conda() {
  local package prefix
  for package; do
    if ! prefix=$("$checkout/tests/support/fetch-conda" "$package"); then
      command -v micromamba >/dev/null || skip "$package needs micromamba"
      exit 1
    fi
    PATH=$prefix/bin:$PATH
  done
}

use_debian() {
  local package prefix
  for package; do
    prefix=$("$checkout/tests/support/fetch-package" "$package")
    PATH=$prefix/usr/bin:$PATH
  done
}

# isolate ARGUMENT...: runs the test again in namespaces of its own, with a tmpfs as $work. Its
# processes, ports, mounts and files then end with it, however it ends.
isolate() {
  ((EUID == 0)) || skip "namespaces need root"
  if (($$ != 1)); then
    exec setpriv --pdeathsig KILL unshare --mount --net --pid --fork --kill-child --mount-proc "$0" "$@"
  fi
  trap 'exit 130' INT TERM
  ip link set lo up
  # buildah writes to the last two, whatever it is told.
  mkdir -p /var/lib/containers
  for directory in /dev/shm /run /var/lib/containers; do mount -t tmpfs test $directory; done
  work=/dev/shm/cluster
  mkdir -p $work/logs
  unset "${!KUBE@}" "${!HELM_@}" {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
  export KUBECONFIG=$work/kubeconfig KUBECACHEDIR=$work/cache TMPDIR=$work
  export HELM_{CACHE,CONFIG,DATA}_HOME=$work/helm
}

# start NAME COMMAND...: in the background, with a log.
start() {
  "${@:2}" >"$work/logs/$1" 2>&1 </dev/null &
  children+=("$!:$1")
}

check() {
  if "${@:2}" >"$work/last-check" 2>&1; then
    echo "ok ($SECONDS s): $1"
  else
    cat "$work/last-check"
    echo "FAILED ($SECONDS s): $1"
    ((++failures))
  fi
}

# As `check`, for what the rest of the test cannot do without.
require() {
  local before=$failures
  check "$@"
  ((failures == before)) || exit 1
}

# The patience is that of an emulated node on a busy machine. Only a failure uses it up.
eventually() {
  local deadline=$((SECONDS + 600)) child
  until "$@" >"$work/last-try" 2>&1; do
    for child in "${children[@]}"; do
      kill -0 "${child%:*}" 2>/dev/null || { echo "${child#*:} has ended" && deadline=0; }
    done
    ((SECONDS < deadline)) || { cat "$work/last-try" && return 1; }
    sleep 2
  done
}

not() { ! "$@"; }

equal() { [[ $1 == "$2" ]] || { printf 'got:    %s\nwanted: %s\n' "$1" "$2" && return 1; }; }

contains() { [[ $1 == *"$2"* ]] || { printf 'no "%s" in: %s\n' "$2" "$1" && return 1; }; }

# fails_with TEXT COMMAND...
fails_with() {
  local output
  if output=$("${@:2}" 2>&1); then echo "it did not fail: ${*:2}" && return 1; fi
  contains "$output" "$1"
}

# example FILE: the block of docs/kubernetes.md that starts with the comment "# FILE".
example() {
  awk -v first="# $1" '$0 == first { inside = found = 1 } /^```/ { inside = 0 } inside
    END { exit !found }' "$checkout/docs/kubernetes.md"
}

# Makes the page's namespace and Secrets from the file `token`, and saves its values.yaml.
follow_manual() {
  local values
  example secrets.sh | bash -e >/dev/null
  values=$(example values.yaml)
  echo "$values" >values.yaml
}
