#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "sources/kernel/raw_btf.h"
#include "sys/handles.h"

struct bpf_object_skeleton;  // NOLINT(readability-identifier-naming): libbpf names it

namespace saker {

inline constexpr const char* kKernelBtfPath = "/sys/kernel/btf/vmlinux";

// libbpf searches all of the kernel's types once for each type that an object relocates, which
// takes as long as the verifier does. This gives it only those that it would find, and the programs
// come out the same. It keeps nothing between runs. Where it cannot be sure, libbpf searches them
// all as usual.
class CoreShortcut {
 public:
  explicit CoreShortcut(const std::string& kernel_btf_path = kKernelBtfPath);
  CoreShortcut(const CoreShortcut&) = delete;
  CoreShortcut& operator=(const CoreShortcut&) = delete;
  ~CoreShortcut();

  // As NAME__open does, given NAME__create_skeleton. Load it before this dies or opens another.
  template <typename Generated>
  Generated* open(int (*create_skeleton)(Generated*)) {
    Handle<Generated, std::free> made(static_cast<Generated*>(std::calloc(1, sizeof(Generated))));
    if (!made || create_skeleton(made.get()) != 0 || !open_or_destroy(*made->skeleton)) return {};
    return made.release();
  }

  bool is_taken() const { return static_cast<bool>(excerpt_); }  // by the last `open`
  // False only if the kernel surely has no such tracepoint, its modules apart.
  bool may_have_tracepoint(std::string_view name) const;

 private:
  bool open_or_destroy(bpf_object_skeleton& skeleton);

  std::span<char> mapped_;
  std::string copy_;  // where the kernel's BTF cannot be mapped
  std::optional<RawBtf> kernel_;
  std::string object_;
  UniqueFd excerpt_;
};

}  // namespace saker
