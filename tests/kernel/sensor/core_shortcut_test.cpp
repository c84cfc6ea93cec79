// The short cut through CO-RE gives the programs that libbpf makes alone, or is not taken.

#include "sources/kernel/core_shortcut.h"

#include <bpf/libbpf.h>
#include <sys/resource.h>

#include <map>

#include "sources/kernel/libbpf_log.h"
#include "sys/files.h"
#include "tests/kernel/sensor/harness/watch.h"
#include "tests/support/guest.h"
#include "tests/support/locations.h"
#include "tests/support/temp_directory.h"

namespace saker::testing {
namespace {

using CoreShortcuts = SensorTest;

std::string whole_file(const std::string& path) { return read_file(path, SIZE_MAX).value(); }

// One of the build's objects, opened as its skeleton would be.
class BuiltObject {
 public:
  BuiltObject(const std::string& name, CoreShortcut& shortcut) {
#ifdef __x86_64__
    elf = whole_file(build_directory() / "bpf" / (name + ".x86.o"));
#else
    elf = whole_file(build_directory() / "bpf" / (name + ".arm64.o"));
#endif
    opened_.reset(shortcut.open(create));
    if (!opened_) throw std::runtime_error("cannot open " + name);
  }

  // Each program's instructions as the kernel would get them, but for the descriptors of its
  // globals.
  std::map<std::string, std::vector<uint64_t>> relocate() {
    bpf_map* map = nullptr;
    bpf_object__for_each_map(map, opened_->object) {
      bpf_map__set_autocreate(map, bpf_map__is_internal(map));
    }
    // Flags that do not exist end the load before the verifier spends its time.
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, opened_->object) {
      bpf_program__set_flags(program, ~0U);
      bpf_program__set_autoload(program,
                                is_in_guest() || bpf_program__type(program) != BPF_PROG_TYPE_LSM);
    }
    const LibbpfLog quiet;
    EXPECT_NE(bpf_object__load(opened_->object), 0);

    std::map<std::string, std::vector<uint64_t>> programs;
    bpf_object__for_each_program(program, opened_->object) {
      for (bpf_insn each : std::span(bpf_program__insns(program), bpf_program__insn_cnt(program))) {
        if (each.code == (BPF_LD | BPF_IMM | BPF_DW) && each.src_reg != 0) each.imm = 0;
        programs[bpf_program__name(program)].push_back(std::bit_cast<uint64_t>(each));
      }
    }
    return programs;
  }

  size_t instruction_count() const {
    size_t count = 0;
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, opened_->object) count += bpf_program__insn_cnt(program);
    return count;
  }

 private:
  struct Generated {
    bpf_object_skeleton* skeleton;
    bpf_object* object;
  };

  static int create(Generated* made) {
    made->skeleton = static_cast<bpf_object_skeleton*>(std::calloc(1, sizeof(*made->skeleton)));
    *made->skeleton = {.sz = sizeof(*made->skeleton),
                       .name = "built",
                       .data = elf.data(),
                       .data_sz = elf.size(),
                       .obj = &made->object};
    return 0;
  }

  static void destroy(Generated* made) {
    bpf_object__destroy_skeleton(made->skeleton);
    std::free(made);
  }

  static inline std::string elf;
  Handle<Generated, destroy> opened_;
};

TEST_F(CoreShortcuts, ProgramsAreThoseThatLibbpfMakesAlone) {
  for (const char* name : {"probes", "enforce"}) {
    CoreShortcut shortcut;
    BuiltObject quick(name, shortcut);
    EXPECT_TRUE(shortcut.is_taken()) << name;
    const size_t unlinked = quick.instruction_count();
    const auto programs = quick.relocate();
    EXPECT_GT(quick.instruction_count(), unlinked) << name << " was not relocated";

    CoreShortcut none("/nonexistent");
    BuiltObject slow(name, none);
    EXPECT_FALSE(none.is_taken());
    for (const auto& [program, instructions] : slow.relocate()) {
      EXPECT_TRUE(programs.at(program) == instructions) << program;
    }
  }
}

bool is_taken_with(std::string_view kernel_btf) {
  const TempDirectory directory;
  CoreShortcut shortcut(directory.write("btf", kernel_btf));
  const BuiltObject opened("probes", shortcut);
  return shortcut.is_taken();
}

TEST_F(CoreShortcuts, BtfThatCannotBeReadIsLeftToLibbpf) {
  std::string btf = whole_file(kKernelBtfPath);
  EXPECT_TRUE(is_taken_with(btf));
  EXPECT_FALSE(is_taken_with(""));
  EXPECT_FALSE(is_taken_with(btf.substr(0, btf.size() / 2)));
  const auto header = value_at<btf_header>(btf, 0);
  btf.replace(header.hdr_len + header.type_off + offsetof(btf_type, info), 4, "\x1f\x1f\x1f\x1f");
  EXPECT_FALSE(is_taken_with(btf));
}

TEST_F(CoreShortcuts, ATypeThatMayBeInAModuleIsLeftToLibbpf) {
  using namespace std::string_view_literals;
  std::string btf = whole_file(kKernelBtfPath);
  btf.at(btf.find("\0unix_sock\0"sv) + 1) = 'x';
  EXPECT_FALSE(is_taken_with(btf));
}

TEST_F(CoreShortcuts, ALimitOnFileSizeOnlyCostsTime) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{.rlim_cur = 100, .rlim_max = before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &tight);
  CoreShortcut shortcut;
  const BuiltObject opened("probes", shortcut);
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_FALSE(shortcut.is_taken());
}

TEST_F(CoreShortcuts, KnowTheKernelsTracepoints) {
  const CoreShortcut shortcut;
  EXPECT_TRUE(shortcut.may_have_tracepoint("sys_exit"));
  EXPECT_FALSE(shortcut.may_have_tracepoint("sys_exi"));
  EXPECT_TRUE(CoreShortcut("/nonexistent").may_have_tracepoint("sys_exi"));
}

}  // namespace
}  // namespace saker::testing
