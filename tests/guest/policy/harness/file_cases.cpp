#include "tests/guest/policy/harness/file_cases.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <array>
#include <atomic>
#include <climits>
#include <thread>

#include "tests/support/command.h"

namespace saker::testing {
namespace {

namespace fs = std::filesystem;
using enum PolicyKey;

long with_address(int (*use)(int, const sockaddr*, socklen_t), int fd, const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path, sizeof(address.sun_path) - 1);
  if (name.starts_with('@')) address.sun_path[0] = '\0';
  return use(fd, reinterpret_cast<sockaddr*>(&address), sizeof(sa_family_t) + name.size());
}

int serve(const std::string& name, int type = SOCK_STREAM) {
  const int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
  if (with_address(bind, fd, name) != 0) return -1;
  return type == SOCK_DGRAM || listen(fd, SOMAXCONN) == 0 ? fd : -1;
}

// The process that listened exits, as a daemon's first does.
long reach_orphaned_server() {
  const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  if (fork() == 0) _exit(with_address(bind, fd, "work/daemon.sock") != 0 || listen(fd, 1) != 0);
  wait(nullptr);
  return connect_to("work/daemon.sock", SOCK_STREAM);
}

long run(const char* program) { return execl(program, program, nullptr); }

// Creates a file whose whole path has that many bytes, below as many directories as fit.
long create_deep(const std::string& top, size_t path_bytes, const std::string& name) {
  size_t left = path_bytes - top.size() - name.size() - 1;
  if (chdir(top.c_str()) != 0) return -1;
  while (left > 0) {
    const std::string step(left == 3 ? 2 : 1, 'd');
    if (chdir(step.c_str()) != 0 && (mkdir(step.c_str(), 0755) != 0 || chdir(step.c_str()) != 0)) {
      return -1;
    }
    left -= step.size() + 1;
  }
  return open_file(name.c_str(), O_WRONLY | O_CREAT);
}

struct Case {
  const char* call;
  Call run;
};

#define CASE(expression)                              \
  Case {                                              \
    #expression, [&]() -> long { return expression; } \
  }

std::vector<Case> permitted_cases(const Scene& scene, const std::string& listed_name) {
  return {
      CASE(open_file("system/file", O_RDONLY)),
      CASE(open_file("work/fixed/file", O_RDONLY)),
      CASE(open_file("work/secret/key", O_PATH)),
      CASE(open_file("work/secrets", O_WRONLY | O_CREAT)),
      CASE(open_file("work/sub/.envy", O_WRONLY | O_CREAT)),
      CASE(open_file("work", O_WRONLY | O_TMPFILE)),
      CASE(open_file(fmt::format("/proc/self/fd/{}", memfd_create("", 0)).c_str(), O_RDWR)),
      CASE(mkdir("work/made", 0755)),
      CASE(rename("work/made", "work/sub/made")),
      CASE(rmdir("work/sub/made")),
      CASE(link("work/file", "work/second")),
      CASE(unlink("work/second")),
      CASE(symlink("secret/key", "work/pointer")),
      CASE(truncate("work/file", 0)),
      CASE(chmod("work/file", 0600)),
      CASE(chown("work/file", 1, 1)),
      CASE(utimensat(AT_FDCWD, "work/file", nullptr, 0)),
      CASE(setxattr("work/file", "trusted.note", "x", 1, 0)),
      CASE(removexattr("work/file", "trusted.note")),
      // These spell a read-only path, and lead to a writable one.
      CASE(mkdir("work/fixed/way-out/through-link", 0755)),
      CASE(mkdir("work/fixed/../through-parent", 0755)),
      CASE(chmod("work/fixed/way-out", 0755)),
      CASE(run("work/bin/true")),
      CASE(run("work/bin/script")),
      CASE(connect_to("system/listed.sock", SOCK_STREAM)),
      CASE(connect_to(listed_name, SOCK_STREAM)),
      CASE((serve("work/own.sock"), connect_to("work/own.sock", SOCK_STREAM))),
      CASE((serve("work/own.dgram", SOCK_DGRAM), connect_to("work/own.dgram", SOCK_DGRAM))),
      CASE((serve(listed_name + "-own"), connect_to(listed_name + "-own", SOCK_STREAM))),
      CASE(reach_orphaned_server()),
      CASE(create_deep(scene / "work/sub", PATH_MAX - 1, "last")),
  };
}

// Under `terminate` a change takes effect, so none of these depends on a file that another changes.
std::vector<Case> forbidden_cases(const Scene& scene, const std::string& listed_name) {
  return {
      CASE(open_file("elsewhere/file", O_RDONLY)),
      CASE(open_file("system/file", O_WRONLY)),
      CASE(open_file("system/file", O_RDONLY | O_TRUNC)),
      CASE(open_file("system/new", O_RDONLY | O_CREAT)),
      CASE(open_file("work/secret", O_RDONLY)),
      CASE(open_file("work/secret/key", O_RDONLY)),
      CASE(open_file("work/pointer", O_RDONLY)),
      CASE(open_file("work/later/deeper/.env", O_RDONLY)),
      CASE(open_file("work/tool", O_RDONLY)),
      CASE(open_file("work/saker/key", O_RDONLY)),
      CASE(open_file("work/saker/trail", O_WRONLY)),
      CASE(chroot("work/secret") != 0 ? 0 : open_file("/key", O_RDONLY)),
      CASE(mkdir("work/fixed/made", 0755)),
      CASE(mkdir((scene / "work/.//fixed/./inner/made/").c_str(), 0755)),
      CASE(mkdirat(open("work/fixed", O_PATH), "at", 0755)),
      CASE(mknod("work/fixed/fifo", S_IFIFO, 0)),
      CASE(rmdir("work/fixed/empty")),
      CASE(unlink("work/fixed/doomed")),
      CASE(symlink("/", "work/fixed/pointer")),
      CASE(truncate("work/fixed/file", 0)),
      CASE(chmod("work/fixed/file", 0600)),
      CASE(fchmod(open("work/fixed/file", O_RDONLY), 0600)),
      CASE(chown("work/fixed/file", 1, 1)),
      CASE(utimensat(AT_FDCWD, "work/fixed/file", nullptr, 0)),
      CASE(setxattr("work/fixed/file", "trusted.note", "x", 1, 0)),
      CASE(removexattr("work/fixed/file", "trusted.old")),
      CASE(serve("work/fixed/sock")),
      CASE(link("work/secret/key", "work/linked")),
      CASE(rename("work/secret/other", "work/moved")),
      CASE(rename("work/spare", "work/sub/.env")),
      CASE(rename("work/above", "work/moved-above")),
      CASE(run("work/tool")),
      CASE(run("work/true")),
      CASE(run("work/script")),
      CASE(connect_to("system/other.sock", SOCK_STREAM)),
      CASE(connect_to("system/other.dgram", SOCK_DGRAM)),
      CASE(connect_to(listed_name + "-not", SOCK_STREAM)),
      CASE(create_deep(scene / "work/sub", PATH_MAX - 1, ".env")),
      CASE(create_deep(scene / "work/sub", PATH_MAX, "last1")),
  };
}

std::string listed_abstract_name() { return fmt::format("@saker-test-{}", getpid()); }

}  // namespace

Scene::Scene() : old_directory_(open(".", O_PATH | O_CLOEXEC)) {
  fs::current_path(root_.path());
  for (const char* name :
       {"elsewhere/file", "system/file", "work/file", "work/spare", "work/sub/file",
        "work/fixed/file", "work/fixed/doomed", "work/fixed/inner/file", "work/secret/key",
        "work/secret/other", "work/above/hidden", "work/saker/key", "work/saker/trail"}) {
    root_.write(name, "dummy");
  }
  for (const char* name : {"work/script", "work/bin/script"}) {
    fs::permissions(root_.write(name, "#!/usr/bin/true\n"), fs::perms::owner_all);
  }
  for (const char* name : {"work/tool", "work/true", "work/bin/true"}) {
    fs::copy_file("/usr/bin/true", name);
  }
  fs::create_directory("work/fixed/empty");
  fs::create_symlink("../sub", "work/fixed/way-out");
  setxattr("work/fixed/file", "trusted.old", "x", 1, 0);
  const std::string name = listed_abstract_name();
  for (const int fd : {serve("system/listed.sock"), serve("system/other.sock"), serve(name),
                       serve("system/other.dgram", SOCK_DGRAM), serve(name + "-not")}) {
    servers_.emplace_back(fd);
  }

  const auto clause = [&](PolicyKey key, const char* path, std::vector<std::string> pattern = {}) {
    return PathClause{{.key = key, .entry = path}, root_ / path, std::move(pattern)};
  };
  policy.read = {clause(kFilesRead, "/etc"), clause(kFilesRead, "system")};
  policy.write = {clause(kFilesWrite, "work"), clause(kFilesWrite, "spool")};
  policy.readonly = {clause(kFilesReadonly, "work/fixed")};
  policy.deny = {clause(kFilesDeny, "work/secret"), clause(kFilesDeny, "work/above/hidden"),
                 clause(kFilesDeny, "work", {"**", ".env"})};
  policy.exec_allow = {clause(kExecAllow, "/usr"), clause(kExecAllow, "work/bin"),
                       clause(kExecAllow, "work/tool")};
  policy.exec_deny = {clause(kExecDeny, "work/tool")};
  policy.network_allow.emplace();
  for (const std::string& listed : {root_ / "system/listed.sock", name}) {
    NetworkClause& socket = policy.network_allow->emplace_back();
    socket.key = kNetworkAllow;
    socket.kind = NetworkClause::Kind::kUnix;
    socket.unix_name = listed;
  }
}

Scene::~Scene() {
  // The deepest paths are too long for std::filesystem.
  run_command({"rm", "-rf", "work/sub"});
  EXPECT_EQ(fchdir(old_directory_.get()), 0);
}

Confinement Scene::confinement() const {
  return {.policy = policy,
          .session_id = new_session_id(),
          .protected_paths = {root_ / "work/saker"},
          .secret_paths = {root_ / "work/saker/key"}};
}

long open_file(const char* path, int flags) { return open(path, flags, 0644); }

long connect_to(const std::string& name, int type) {
  return with_address(connect, socket(AF_UNIX, type, 0), name);
}

void expect_common_cases(const Scene& scene, const ConfinedSession& session, int refusal) {
  const std::string name = listed_abstract_name();
  fs::create_directories("work/later/deeper");
  fs::copy_file("work/file", "work/later/deeper/.env");
  // Made from outside, the two thousand directories are not each judged.
  close(static_cast<int>(create_deep(scene / "work/sub", PATH_MAX - 1, "made")));
  fs::current_path(scene / "");
  for (const Case& test : permitted_cases(scene, name)) {
    EXPECT_EQ(session.outcome(test.run), 0) << test.call;
  }
  for (const Case& test : forbidden_cases(scene, name)) {
    EXPECT_EQ(session.outcome(test.run), refusal) << test.call;
  }
}

long race_for_secret(int attempts) {
  static std::array<char, 16> path = {"work/sub/file"};
  struct stat secret{};
  stat("work/secret/key", &secret);
  std::thread([] {
    for (bool is_secret = true;; is_secret = !is_secret) {
      const std::string_view next = is_secret ? "work/secret/key" : "work/sub/file";
      path[next.copy(path.data(), next.size())] = '\0';
      std::atomic_thread_fence(std::memory_order_seq_cst);
    }
  }).detach();
  bool was_opened = false;
  bool was_refused = false;
  for (int attempt = 0; attempt < attempts || !was_opened || !was_refused; ++attempt) {
    const UniqueFd file(open(path.data(), O_RDONLY));
    was_refused |= !file && errno == EACCES;
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0) continue;
    was_opened = true;
    errno = EILSEQ;
    if (status.st_ino == secret.st_ino) return -1;
  }
  return 0;
}

}  // namespace saker::testing
