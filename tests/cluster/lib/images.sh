#!/usr/bin/env bash
# The test's images, made without a registry.
# shellcheck disable=SC2154 # checks.sh sets $work and $checkout

agent_image=registry.example.com/agent:1.0

builder() { buildah --root "$work/storage" --runroot "$work/storage-run" --storage-driver vfs "$@"; }

# BusyBox alone: the agents' image, the pods' sandbox, and the base of Saker's.
build_base_image() {
  local container root applet
  container=$(builder from scratch)
  root=$(builder mount "$container")
  mkdir -p "$root"/{bin,etc,pause,tmp}
  chmod 1777 "$root/tmp"
  cp /bin/busybox "$root/bin"
  cp /bin/busybox "$root/pause/sleep"
  for applet in $(busybox --list); do
    [[ $applet == busybox ]] || ln -s busybox "$root/bin/$applet"
  done
  echo 'root:x:0:0::/root:/bin/sh' >"$root/etc/passwd"
  echo dummy | tee "$root/etc"/{shadow,marker} >"$root/etc/motd"
  builder config --env PATH=/bin --cmd '/pause/sleep 1000000' "$container"
  builder commit --quiet "$container" $agent_image >/dev/null
}

# build_images SAKER DIRECTORY: leaves archives there that `ctr images import` takes.
build_images() {
  local version
  version=$(awk '$1 == "appVersion:" { gsub(/"/, ""); print $2 }' "$chart/Chart.yaml")
  build_base_image
  mkdir -p "$work/context/build" "$2"
  cp "$checkout"/{Dockerfile,.dockerignore} "$work/context"
  "$checkout/packaging/image/stage" "$1" "$work/context/build/image"
  builder bud --quiet --pull-never --isolation chroot --build-arg BASE=$agent_image \
    --tag saker "$work/context" >/dev/null
  builder push --quiet $agent_image "docker-archive:$2/agent.tar:$agent_image"
  builder push --quiet saker "docker-archive:$2/saker.tar:registry.example.com/saker:$version"
  rm -r "$work"/{context,storage}
}
