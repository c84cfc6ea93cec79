# For code that may be hostile. It must not share the host's kernel, nor read the project's secrets,
# nor change what git runs.
version: 1
name: threat-medium
extends: [threat-low]
isolation: [gvisor, microvm]

files:
  readonly: ["${GIT_COMMON_DIR}/config"]
  deny: ["${WORKSPACE}/**/.env"]

syscalls:
  deny: [ptrace, mount, umount, pivot_root, setns, unshare, keyctl, add_key, request_key,
         perf_event_open, userfaultfd]

limits: {pids: 1024, memory: 8GiB, time: 8h}
