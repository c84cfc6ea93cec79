# For code that you trust but for its mistakes: coding-agent, without the calls that change the
# kernel or the machine, and with a bound on processes.
version: 1
name: threat-low
extends: [coding-agent]

syscalls:
  deny: [bpf, init_module, delete_module, kexec_load, reboot, swapon, swapoff, open_by_handle_at]

limits: {pids: 4096}
