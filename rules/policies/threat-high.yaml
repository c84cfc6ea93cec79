# For code that is taken to be hostile: a microVM, every clause prevented, and the first violation
# ends the session. It repeats threat-medium, as extending that would accept gVisor too.
version: 1
name: threat-high
extends: [threat-low]
isolation: [microvm]
require: prevent
on_violation: kill-session

files:
  readonly: ["${GIT_COMMON_DIR}/config"]
  deny: ["${WORKSPACE}/**/.env"]

syscalls:
  deny: [ptrace, mount, umount, pivot_root, setns, unshare, keyctl, add_key, request_key,
         perf_event_open, userfaultfd]

limits: {pids: 256, memory: 4GiB, time: 1h}
