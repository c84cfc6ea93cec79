#include <fcntl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "sys/handles.h"
#include "tests/kernel/sensor/harness/watch.h"
#include "tests/support/command.h"

namespace saker::testing {
namespace {

using Exec = SensorTest;
using namespace std::string_literals;

constexpr const char* kTrue = "/usr/bin/true";
constexpr size_t kArgumentLimitBytes = size_t{128} << 10;
constexpr size_t kEnvironmentLimitBytes = size_t{64} << 10;

void install_true(const char* path) {
  copy_program(kTrue, UniqueFd(must(creat(path, 0755))).get());
}

void exec_descriptor(int fd) {
  std::string name = "disguise";
  const std::array<char*, 2> arguments = {name.data(), nullptr};
  must(fexecve(fd, arguments.data(), &arguments[1]));
}

TEST_F(Exec, ShowsTheNewProgramExactly) {
  const Transcript seen = watch([] {
    must(symlink(kTrue, "alias"));
    exec({"./alias", "two words", "", "last"}, {"COLOUR=deep blue", "EMPTY="});
  });
  const Fields event = seen.one(
      "execve proc.name=alias proc.exe=./alias proc.exepath=/usr/bin/true proc.pid=$pid "
      "evt.arg.filename=$dir/alias evt.res=SUCCESS proc.cwd=$dir/ evt.truncated=false "
      "proc.is_exe_from_memfd=false proc.is_exe_upper_layer=false");
  EXPECT_EQ(event["proc.argv"], "(./alias,two words,,last)");
  EXPECT_EQ(event["proc.env[COLOUR]"], "deep blue");
  EXPECT_EQ(event["raw.environment"], "COLOUR=deep blue\0EMPTY=\0"s);
  EXPECT_EQ(event["proc.exe_sha256"], run_command({"sha256sum", kTrue}).out.substr(0, 64));
  EXPECT_EQ(seen.count("execve"), 2);
}

TEST_F(Exec, AFailureLeavesTheOldProgram) {
  watch([] {
    create_file("data");
    execl("missing", "missing", nullptr);
    execl("data", "data", nullptr);
  })
      .expect({"execve evt.res=ENOENT evt.arg.filename=$dir/missing proc.name=scenario",
               "execve evt.res=EACCES evt.arg.filename=$dir/data proc.name=scenario"});
}

TEST_F(Exec, AScriptShowsItsInterpreter) {
  watch([] {
    create_file("script", "#!/usr/bin/true -x\n", 0755);
    exec({"./script", "one"});
  })
      .expect({"execve proc.name=script proc.exepath=/usr/bin/true evt.arg.filename=$dir/script "
               "proc.argv=(/usr/bin/true,-x,./script,one) proc.code_written=true"});
}

TEST_F(Exec, ByDescriptorIsAnExecve) {
  const Transcript seen = watch([] { exec_descriptor(must(open(kTrue, O_PATH))); });
  seen.one("execve proc.exe=disguise proc.exepath=/usr/bin/true");
  EXPECT_EQ(seen.count("execveat"), 0);
}

TEST_F(Exec, FromMemoryIsFlagged) {
  watch([] {
    const int memory = must(memfd_create("payload", MFD_CLOEXEC));
    copy_program(kTrue, memory);
    exec_descriptor(memory);
  })
      .expect({"memfd_create evt.arg.name=payload evt.arg.flags=MFD_CLOEXEC fd.type=memfd",
               "execve proc.is_exe_from_memfd=true proc.exepath~memfd:payload "
               "evt.arg.flags~EXE_FROM_MEMFD",
               "procexit proc.is_exe_from_memfd=true"});
}

TEST_F(Exec, ADeletedFileOrANameLikeAMemfdIsNotMemory) {
  watch([] {
    install_true("memfd:fake");
    const int file = must(open("memfd:fake", O_PATH));
    must(unlink("memfd:fake"));
    exec_descriptor(file);
  }).expect({"execve proc.exe=disguise proc.is_exe_from_memfd=false proc.exepath~$dir/memfd:fake"});
}

TEST_F(Exec, TellsTheLayersOfAnOverlayApart) {
  watch([] {
    for (const char* name : {"lower", "upper", "work", "merged"}) must(mkdir(name, 0755));
    install_true("lower/shipped");
    install_true("lower/changed");
    must(mount("overlay", "merged", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=work"));
    install_true("merged/dropped");
    install_true("merged/changed");
    must(open("merged/shipped", O_RDONLY));
    must(open("merged/dropped", O_RDONLY));
    for (const char* name : {"merged/shipped", "merged/dropped", "merged/changed"}) {
      in_child([&] { exec({name}); });
    }
  })
      .expect({
          "openat fd.realpath=$dir/merged/shipped evt.arg.flags~FD_LOWER_LAYER",
          "openat fd.realpath=$dir/merged/dropped evt.arg.flags~FD_UPPER_LAYER",
          "execve proc.exepath=$dir/merged/shipped proc.is_exe_upper_layer=false "
          "evt.arg.flags~EXE_LOWER_LAYER",
          "execve proc.exepath=$dir/merged/dropped proc.is_exe_upper_layer=true",
          "execve proc.exepath=$dir/merged/changed proc.is_exe_upper_layer=true",
      });
}

TEST_F(Exec, FromAThreadKeepsTheProcess) {
  const Transcript seen =
      Watch([] { std::thread([] { exec({"/usr/bin/false"}); }).join(); }).finish(1);
  seen.expect({"execve proc.name=false proc.pid=$pid thread.tid=$pid",
               "openat proc.name=false proc.pid=$pid thread.tid=$pid"});
  seen.one("procexit proc.name=false evt.arg.ret=1");
  EXPECT_EQ(seen.count("procexit"), 1);
}

TEST_F(Exec, ASetuidProgramShowsItsNewUser) {
  watch([] {
    install_true("setuid");
    must(chown("setuid", 4321, 4321));
    must(chmod("setuid", S_ISUID | 0755));
    must(setuid(1234));
    exec({"./setuid"});
  }).expect({"setuid user.uid=1234", "execve proc.name=setuid user.uid=4321"});
}

TEST_F(Exec, ALongShellScriptIsWhole) {
  watch([] {
    std::string script;
    for (int line = 0; script.size() < 100'000; ++line)
      script += ": " + std::to_string(line) + "\n";
    note("script", script);
    exec({"/bin/sh", "-c", script});
  }).expect({"execve proc.argv=(/bin/sh,-c,$script) evt.truncated=false"});
}

// Words that take `bytes` in all with their NULs. No two are alike, so a misplaced piece shows.
std::vector<std::string> words_of_size(size_t bytes) {
  constexpr size_t kWordBytes = 1000;
  std::vector<std::string> words = {kTrue};
  std::string joined = words[0] + '\0';
  while (joined.size() < bytes) {
    words.push_back("V" + std::to_string(words.size()) + "=");
    words.back().resize(std::min(kWordBytes, bytes - joined.size()) - 1, 'x');
    joined += words.back() + '\0';
  }
  return words;
}

std::string joined_words(size_t bytes) {
  std::string joined;
  for (const std::string& word : words_of_size(bytes)) joined += word + '\0';
  return joined;
}

template <size_t ArgumentBytes, size_t EnvironmentBytes>
void expect_sizes() {
  const Fields event = watch([] {
                         exec(words_of_size(ArgumentBytes), words_of_size(EnvironmentBytes));
                       }).one("execve proc.name=true");
  const bool is_cut =
      ArgumentBytes > kArgumentLimitBytes || EnvironmentBytes > kEnvironmentLimitBytes;
  EXPECT_EQ(event["evt.truncated"], is_cut ? "true" : "false");
  EXPECT_EQ(event["raw.arguments_bytes"], std::to_string(ArgumentBytes));
  EXPECT_EQ(event["raw.environment_bytes"], std::to_string(EnvironmentBytes));
  EXPECT_TRUE(event["raw.arguments"] == joined_words(ArgumentBytes).substr(0, kArgumentLimitBytes));
  EXPECT_TRUE(event["raw.environment"] ==
              joined_words(EnvironmentBytes).substr(0, kEnvironmentLimitBytes));
}

TEST_F(Exec, ArgumentsAndEnvironmentAreWholeAtTheirLimits) {
  expect_sizes<kArgumentLimitBytes, kEnvironmentLimitBytes>();
}

TEST_F(Exec, ArgumentsPastTheLimitAreFlaggedWithTheirLength) {
  expect_sizes<kArgumentLimitBytes + 1, 100>();
  expect_sizes<kArgumentLimitBytes * 8, 100>();
}

TEST_F(Exec, AnEnvironmentPastTheLimitIsFlaggedWithItsLength) {
  expect_sizes<100, kEnvironmentLimitBytes + 1>();
}

}  // namespace
}  // namespace saker::testing
