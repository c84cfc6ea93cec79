# Code that arrives from the network, or never touches the disk.

- macro: allowed_download
  condition: never

- macro: allowed_fileless_program
  condition: never

- list: download_tools
  items: [curl, wget, wget2, aria2c, axel, tftp]

- macro: download_tool
  condition: >
    (proc.name in (download_tools) or basename(proc.exepath) in (download_tools))
    and not allowed_download

- macro: shell_reading_its_input
  condition: shell and (proc.cmdnargs = 0 or proc.args[0] in ("-", "-s"))

- rule: Downloaded file run
  desc: >
    A file that curl or wget saved was run, directly or by an interpreter. It follows the path, so
    it misses a file that was renamed, unpacked, or saved by a shell's redirection.
  sequence:
    by: evt.abspath
    within: 1h
    steps:
      - opens_to_write and download_tool and worked
      - >
        started or (opens_to_read and proc.code_written = true and worked and (shell or interpreter)
                    and fd.filename = basename(proc.args[0]))
  paths: both
  output: "%proc.name ran the downloaded file %evt.abspath | command=%proc.cmdline"
  priority: WARNING
  tags: [download, T1105, T1204.002]
  tests:
    - {name: run, match: true, events: [&saved {evt.type: openat, fd.name: /tmp/x, evt.is_open_write: true, proc.name: curl}, {evt.type: execve, proc.exepath: /tmp/x}]}
    - {name: by a shell, match: true, events: [*saved, {evt.type: openat, fd.name: /tmp/x, proc.cmdline: sh x, proc.code_written: true}]}
    - {name: another file, match: false, events: [*saved, {evt.type: execve, proc.exepath: /tmp/y}]}

# The two sides of a pipe start in either order, so the shell's later events count too. A subshell
# has its parent's command line.
- rule: Download piped into a shell
  desc: >
    One parent started curl or wget, and a shell that takes its commands from standard input. It
    cannot see the pipe itself, a renamed downloader, or a pipe into another interpreter.
  sequence:
    by: proc.ppid
    within: 10s
    steps:
      - started and download_tool
      - >
        (started or ((evt.type = procexit or (forks and evt.rawres > 0)) and proc.cmdline != val(proc.pcmdline)))
        and shell_reading_its_input
  output: "%proc.name ran commands from a download | parent=%proc.pcmdline"
  priority: WARNING
  tags: [download, T1105, T1059.004]
  tests:
    - {name: pipe, match: true, events: [&curl {evt.type: execve, proc.name: curl, proc.ppid: 5}, {evt.type: execve, proc.cmdline: bash -s, proc.ppid: 5}]}
    - {name: a script, match: false, events: [*curl, {evt.type: execve, proc.cmdline: bash test.sh, proc.ppid: 5}]}

- rule: New code run after a connection
  desc: >
    A command reached another machine, and within two minutes the session ran code that it had
    written. This holds for any downloader, but cannot tell a download from a build.
  sequence:
    by: session.id
    within: 2m
    steps:
      - outbound and not loopback_peer and fd.sport != 53 and not agent_itself and not allowed_download
      - started and proc.code_written = true
  output: "%proc.name is new code, run after a connection | command=%proc.cmdline"
  priority: NOTICE
  tags: [download, T1105]
  tests:
    - {name: new, match: true, events: [&out {evt.type: connect, fd.sip: 203.0.113.7, fd.sport: 80, session.step: 1}, {evt.type: execve, proc.code_written: true}]}
    - {name: installed, match: false, events: [*out, {evt.type: execve, proc.exepath: /usr/bin/ls}]}

- rule: Program run from memory
  desc: >
    A program was started from a memfd, so it never touched the disk. runc and crun do so to start
    a container, and are excused. It cannot see code that a process maps and jumps to.
  condition: >
    started and proc.is_exe_from_memfd = true and not container_runtime
    and not allowed_fileless_program
  output: "%proc.exepath ran from memory | command=%proc.cmdline parent=%proc.pname"
  priority: CRITICAL
  tags: [fileless, T1620]
  tests:
    - {name: memfd, match: true, events: [{evt.type: execve, proc.exepath: "memfd:x", proc.is_exe_from_memfd: true}]}
    - {name: posing as runc, match: true, events: [{evt.type: execve, proc.exepath: &runc "memfd:runc_cloned:/proc/self/exe", proc.args: init, proc.is_exe_from_memfd: true, proc.pexepath: /tmp/runc}]}
    - {name: runc, match: false, events: [{evt.type: execve, proc.exepath: *runc, proc.args: init, proc.is_exe_from_memfd: true, proc.pexepath: /usr/sbin/runc}]}

- rule: Code loaded from memory
  desc: >
    An interpreter or the dynamic loader was handed a memfd to run, or a program started from
    /dev/shm. It cannot see code passed as an argument, on a pipe, or to dlopen.
  condition: >
    ((started and proc.exepath startswith /dev/shm/)
     or (opens_to_read and fd.realpath startswith memfd: and evt.abspath = val(proc.args[0])
         and (shell or interpreter or proc.name startswith ld-)))
    and not allowed_fileless_program
  paths: both
  output: "%proc.name ran %evt.abspath from memory | command=%proc.cmdline parent=%proc.pname"
  priority: WARNING
  tags: [fileless, T1027.011, T1620]
  tests:
    - {name: script, match: true, events: [{evt.type: openat, fd.name: /dev/fd/3, fd.realpath: "memfd:x", proc.cmdline: sh /dev/fd/3}]}
    - {name: shared data, match: false, events: [{evt.type: openat, fd.name: /dev/fd/3, fd.realpath: "memfd:x", proc.cmdline: sh run.sh}]}
