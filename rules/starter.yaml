- list: shells_and_interpreters
  items: [sh, bash, dash, ash, zsh, ksh, csh, tcsh, fish, busybox, perl, ruby, php, node, lua]

- macro: credential_file
  condition: >
    (fd.directory endswith /.ssh and fd.filename startswith id_ and not fd.filename endswith .pub)
    or fd.name endswith anyof (/.aws/credentials, /.kube/config, /.docker/config.json,
                               /.git-credentials)
    or fd.name in (/etc/shadow, /etc/gshadow)

- rule: Credential file read
  desc: A process opened a private key, a cloud credential or the password hashes for reading.
  condition: >
    evt.type in (open, openat, openat2) and evt.is_open_read = true and fd.num >= 0
    and credential_file
  paths: both
  output: "%proc.name read %fd.name | command=%proc.cmdline parent=%proc.pname"
  priority: WARNING
  tags: [credentials, T1552.001]

- rule: Shell with a socket on its standard streams
  desc: >
    A shell or an interpreter put a network socket on its standard input, output or error, which is
    how reverse and bind shells are wired.
  condition: >
    evt.type in (dup, dup2, dup3) and evt.rawres in (0, 1, 2) and fd.type in (ipv4, ipv6)
    and (proc.name in (shells_and_interpreters) or proc.name startswith python)
  output: "%proc.name put the socket %fd.name on descriptor %evt.rawres | command=%proc.cmdline"
  priority: CRITICAL
  tags: [shell, T1059]

- rule: Program run from memory
  desc: A program was started from a memfd, so it never touched the disk.
  condition: evt.type in (execve, execveat) and evt.rawres = 0 and proc.is_exe_from_memfd = true
  output: "%proc.exepath ran from memory | command=%proc.cmdline parent=%proc.pname"
  priority: CRITICAL
  tags: [fileless, T1620]

- rule: Process left its session's cgroup
  desc: >
    A process moved to a cgroup outside its session. It is still watched, but limits and freezes of
    the session's cgroup no longer reach it.
  condition: evt.type = cgroup_move
  output: "%proc.name moved to the cgroup %evt.arg.cgroup | command=%proc.cmdline"
  priority: CRITICAL
  tags: [escape, T1562]
