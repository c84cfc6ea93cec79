# Ways out of a container or a session.

- macro: allowed_runtime_client
  condition: never

- macro: allowed_escape
  condition: never

- list: runtime_sockets
  items: [/docker.sock, /containerd.sock, /containerd.sock.ttrpc, /crio.sock, /podman.sock,
          /cri-dockerd.sock, /buildkitd.sock, /lxd/unix.socket, /incus/unix.socket]

# Ends of paths, as procfs and sysfs can be mounted anywhere.
- list: kernel_control_files
  items: [/kernel/core_pattern, /sysrq-trigger, /release_agent, /sys/kernel/modprobe,
          /kernel/uevent_helper, /kernel/poweroff_cmd, /binfmt_misc/register]

- rule: Container runtime socket used
  desc: >
    A process tried to connect to Docker, containerd or their kin, which run anything as root
    outside the session. What the daemon then does is not seen, nor is a socket of another name.
  condition: >
    evt.type = connect and fd.type = unix and fd.name endswith anyof (runtime_sockets)
    and not allowed_runtime_client
  paths: both
  output: "%proc.name connected to a container runtime (%evt.res) | socket=%fd.name command=%proc.cmdline"
  priority: WARNING
  tags: [escape, T1610, T1611]
  tests:
    - {name: through a link, match: true, events: [{evt.type: connect, fd.name: /w/s, fd.realpath: /run/docker.sock}]}
    - {name: database, match: false, events: [{evt.type: connect, fd.name: /run/mysqld/mysqld.sock}]}

- rule: Working directory outside the root
  desc: >
    A process entered or ran a path below a descriptor in /proc, or started with its working
    directory outside its root, as in CVE-2024-21626. It cannot see the descriptor leak itself.
  condition: >
    ((evt.type = chdir and worked and evt.abspath glob anyof (/proc/*/fd/[0-9]*, /dev/fd/[0-9]*))
     or (started and (proc.is_cwd_outside_root = true or evt.rawarg.filename glob /proc/*/fd/*/../*)))
    and not allowed_escape
  output: "%proc.name left its root directory (%evt.type %evt.abspath) | cwd=%proc.cwd command=%proc.cmdline"
  priority: CRITICAL
  tags: [escape, T1611]
  tests:
    - {name: leaked descriptor, match: true, events: [{evt.type: chdir, evt.arg.path: /proc/self/fd/7, proc.name: "runc:[2:INIT]"}]}
    - {name: started outside, match: true, events: [{evt.type: execve, proc.name: sh, proc.is_cwd_outside_root: true}]}
    - {name: listing descriptors, match: false, events: [{evt.type: chdir, evt.arg.path: /proc/self/fd}]}

- rule: Kernel control file opened for writing
  desc: >
    A process tried to write core_pattern, sysrq-trigger, release_agent or a like file, through
    which the host's kernel runs a program or halts. It cannot see one bound under another name.
  condition: opens_to_write and fd.name endswith anyof (kernel_control_files) and not allowed_escape
  paths: both
  output: "%proc.name opened %fd.name for writing (%evt.res) | command=%proc.cmdline"
  priority: CRITICAL
  tags: [escape, T1611]
  tests:
    - {name: refused, match: true, events: [{evt.type: creat, fd.name: /proc/sys/kernel/core_pattern, evt.res: EROFS}]}
    - {name: private mount, match: true, events: [{evt.type: openat, fd.name: /tmp/c/release_agent, evt.is_open_write: true}]}
    - {name: read, match: false, events: [{evt.type: openat, fd.name: /proc/sys/kernel/core_pattern}]}

- rule: Process left its session's cgroup
  desc: >
    A process moved to a cgroup outside its session. It is still watched, but limits and freezes of
    the session's cgroup no longer reach it. It cannot see work handed to an outside daemon.
  condition: evt.type = cgroup_move and not allowed_escape
  output: "%proc.name moved to the cgroup %evt.arg.cgroup | command=%proc.cmdline"
  priority: CRITICAL
  tags: [escape, T1611]
  tests:
    - {name: moved, match: true, events: [{evt.type: cgroup_move, evt.arg.cgroup: /other}]}
    - {name: looked, match: false, events: [{evt.type: openat, fd.name: /sys/fs/cgroup/cgroup.procs}]}
