#include "tests/bench/empty_probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <array>

namespace saker::bench {

Result<UniqueFd> attach_empty_probe() {
  const int target = libbpf_find_vmlinux_btf_id("sys_exit", BPF_TRACE_RAW_TP);
  if (target < 0) return fail_system(-target, "cannot find the sys_exit tracepoint");

  const std::array<bpf_insn, 2> return_zero = {
      {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
  const bpf_prog_load_opts options = {.sz = sizeof options,
                                      .expected_attach_type = BPF_TRACE_RAW_TP,
                                      .attach_btf_id = static_cast<uint32_t>(target)};
  const UniqueFd program(bpf_prog_load(BPF_PROG_TYPE_TRACING, "empty", "Dual MIT/GPL",
                                       return_zero.data(), return_zero.size(), &options));
  if (!program) return fail_system(errno, "cannot load the empty probe", "run as root");
  UniqueFd link(bpf_raw_tracepoint_open(nullptr, program.get()));
  if (!link) return fail_system(errno, "cannot attach the empty probe");
  return link;
}

}  // namespace saker::bench
