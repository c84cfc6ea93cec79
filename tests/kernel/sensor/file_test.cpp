#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include "tests/kernel/sensor/harness/watch.h"

namespace saker::testing {
namespace {

using Files = SensorTest;

constexpr long kSysFchmodat2 = 452;

int make_directory(const char* path) {
  must(mkdir(path, 0755));
  return must(open(path, O_RDONLY | O_DIRECTORY));
}

TEST_F(Files, EveryOpenCallGivesBothPaths) {
  watch([] {
    const int sub = make_directory("sub");
    note("sub", sub);
    const int created = must(syscall(SYS_creat, "sub/a", 0640));
    struct stat status{};
    must(fstat(created, &status));
    note("fd", created);
    note("inode", static_cast<int64_t>(status.st_ino));
    must(syscall(SYS_open, "./sub//a", O_RDONLY));
    must(openat(sub, "a", O_RDWR | O_APPEND));
    open_how how = {.flags = O_WRONLY | O_CREAT, .mode = 0700, .resolve = RESOLVE_BENEATH};
    must(syscall(SYS_openat2, sub, "b", &how, sizeof how));
  })
      .expect({
          "openat fd.name=$dir/sub fd.type=directory fd.num=$sub evt.arg.flags~O_DIRECTORY",
          "creat fd.name=$dir/sub/a fd.realpath=$dir/sub/a fd.num=$fd fd.ino=$inode "
          "evt.arg.mode=0640 proc.pid=$pid",
          "open fd.name=$dir/sub/a fd.realpath=$dir/sub/a fd.type=file evt.res=SUCCESS "
          "evt.is_open_read=true evt.is_open_write=false fd.ino=$inode",
          "openat fd.name=$dir/sub/a fd.realpath=$dir/sub/a fd.directory=$dir/sub fd.filename=a "
          "evt.is_open_read=true evt.is_open_write=true evt.arg.flags~O_APPEND raw.arg0=$sub",
          "openat2 fd.name=$dir/sub/b fd.realpath=$dir/sub/b evt.is_open_exec=true "
          "evt.arg.flags~O_F_CREATED evt.arg.resolve=RESOLVE_BENEATH",
      });
}

TEST_F(Files, AnOpenByHandleNamesTheFileThoughNoPathWasSpelled) {
  watch([] {
    create_file("a");
    alignas(file_handle) std::array<char, sizeof(file_handle) + MAX_HANDLE_SZ> storage{};
    auto* handle = reinterpret_cast<file_handle*>(storage.data());
    handle->handle_bytes = MAX_HANDLE_SZ;
    int mount_id = 0;
    must(name_to_handle_at(AT_FDCWD, "a", handle, &mount_id, 0));
    must(open_by_handle_at(AT_FDCWD, handle, O_RDONLY));
  }).expect({"open_by_handle_at fd.name=$dir/a fd.realpath=$dir/a evt.is_open_read=true"});
}

TEST_F(Files, OnlyTheOpenThatMadeAFileSaysSo) {
  const Transcript seen = watch([] {
    create_file("a");
    create_file("a");
  });
  EXPECT_EQ(seen.count("openat fd.filename=a evt.arg.flags~O_CREAT"), 2);
  EXPECT_EQ(seen.count("openat fd.filename=a evt.arg.flags~O_F_CREATED"), 1);
}

TEST_F(Files, AFailedCallHasItsSpellingAndNoResolvedPath) {
  watch([] {
    create_file("secret", "", 0600);
    open("missing", O_RDONLY);
    openat(999, "nowhere", O_RDONLY);
    syscall(SYS_openat, AT_FDCWD, 8, O_RDONLY);
    unlink("missing");
    must(seteuid(65534));
    open("secret", O_RDONLY);
  })
      .expect({
          "openat fd.name=$dir/missing fd.realpath=<NA> evt.res=ENOENT evt.rawres=-2",
          "openat evt.res=EBADF fd.name~nowhere fd.realpath=<NA>",
          "openat evt.res=EFAULT fd.realpath=<NA>",
          "unlink evt.arg.path=$dir/missing evt.res=ENOENT",
          "openat fd.name=$dir/secret evt.res=EACCES user.uid=65534",
      });
}

TEST_F(Files, ADetourDoesNotHideTheRealPath) {
  watch([] {
    std::filesystem::create_directories("home/.ssh/inner");
    create_file("home/.ssh/key");
    must(symlink("home/.ssh/inner", "link"));
    must(open("link/../key", O_RDONLY));
    const std::string here = std::filesystem::current_path();
    must(open(("/proc/self/root" + here + "/home/.ssh/key").c_str(), O_RDONLY));
    must(open(("/proc/self/fd/" + std::to_string(must(open("link", O_PATH))) + "/../key").c_str(),
              O_RDONLY));
  })
      .expect({
          "openat fd.name=$dir/key fd.nameraw~link/../key fd.realpath=$dir/home/.ssh/key",
          "openat fd.name=/proc/self/root$dir/home/.ssh/key fd.realpath=$dir/home/.ssh/key",
          "openat fd.name=/proc/self/fd/key fd.realpath=$dir/home/.ssh/key",
      });
}

TEST_F(Files, PathsCrossStackedAndBoundMounts) {
  watch([] {
    std::filesystem::create_directories("source/inner");
    must(mkdir("target", 0755));
    must(mount("under", "target", "tmpfs", 0, nullptr));
    must(mount("source/inner", "target", nullptr, MS_BIND, nullptr));
    create_file("target/a");
    must(open("/", O_RDONLY));
  }).expect({"openat fd.realpath=$dir/target/a", "openat fd.name=/ fd.realpath=/"});
}

TEST_F(Files, NamespaceCallsGiveAbsolutePaths) {
  watch([] {
    const int sub = make_directory("sub");
    create_file("a");
    must(mkdirat(sub, "inner", 0700));
    must(syscall(SYS_rename, "a", "b"));
    must(syscall(SYS_renameat, AT_FDCWD, "b", sub, "c"));
    must(renameat2(sub, "c", AT_FDCWD, "d", RENAME_NOREPLACE));
    must(link("d", "e"));
    must(linkat(AT_FDCWD, "d", sub, "f", 0));
    must(symlink("/etc/hostname", "g"));
    must(symlinkat("/etc/passwd", sub, "h"));
    must(syscall(SYS_mknod, "fifo", S_IFIFO | 0600, 0));
    must(mknodat(sub, "fifo", S_IFIFO | 0600, 0));
    must(unlink("e"));
    must(unlinkat(sub, "f", 0));
    must(rmdir("sub/inner"));
  })
      .expect({
          "mkdir evt.arg.path=$dir/sub evt.arg.mode=0755 evt.res=SUCCESS",
          "mkdirat evt.arg.path=$dir/sub/inner evt.arg.mode=0700",
          "rename evt.arg.oldpath=$dir/a evt.arg.newpath=$dir/b fd.realpath=<NA>",
          "renameat evt.arg.oldpath=$dir/b evt.arg.newpath=$dir/sub/c",
          "renameat2 evt.arg.oldpath=$dir/sub/c evt.arg.newpath=$dir/d "
          "evt.arg.flags=RENAME_NOREPLACE",
          "link evt.arg.oldpath=$dir/d evt.arg.newpath=$dir/e",
          "linkat evt.arg.oldpath=$dir/d evt.arg.newpath=$dir/sub/f",
          "symlink evt.arg.target=/etc/hostname evt.arg.linkpath=$dir/g",
          "symlinkat evt.arg.target=/etc/passwd evt.arg.linkpath=$dir/sub/h",
          "mknod evt.arg.path=$dir/fifo",
          "mknodat evt.arg.path=$dir/sub/fifo",
          "unlink evt.arg.path=$dir/e fs.path.name=$dir/e",
          "unlinkat evt.arg.name=$dir/sub/f fs.path.name=$dir/sub/f",
          "rmdir evt.arg.path=$dir/sub/inner evt.res=SUCCESS",
      });
}

TEST_F(Files, AttributeCallsNameTheirFile) {
  watch([] {
    const int sub = make_directory("sub");
    const int file = must(creat("sub/a", 0600));
    must(chmod("sub/a", S_ISUID | 0600));
    must(fchmod(file, 0700));
    must(fchmodat(sub, "a", 0600, 0));
    syscall(kSysFchmodat2, sub, "a", 0600, 0);  // ENOSYS before Linux 6.6, and seen all the same
    must(chown("sub/a", 11, 12));
    must(lchown("sub/a", 13, -1));
    must(fchown(file, 15, 16));
    must(fchownat(sub, "a", 17, 18, AT_SYMLINK_NOFOLLOW));
    must(truncate("sub/a", int64_t{5} << 32));
    must(ftruncate(file, 7));
    must(setxattr("sub/a", "trusted.one", "1", 1, 0));
    must(fsetxattr(file, "trusted.two", "2", 1, 0));
  })
      .expect({
          "chmod evt.arg.filename=$dir/sub/a evt.arg.mode~S_ISUID",
          "fchmod fd.name=$dir/sub/a fd.realpath=$dir/sub/a evt.arg.mode~S_IXUSR",
          "fchmodat evt.arg.filename=$dir/sub/a",
          "fchmodat2 evt.arg.filename=$dir/sub/a",
          "chown evt.arg.path=$dir/sub/a evt.arg.uid=11 evt.arg.gid=12",
          "lchown evt.arg.path=$dir/sub/a evt.arg.uid=13 evt.arg.gid=-1",
          "fchown fd.realpath=$dir/sub/a evt.arg.uid=15 evt.arg.gid=16",
          "fchownat evt.arg.pathname=$dir/sub/a evt.arg.uid=17 evt.arg.flags=AT_SYMLINK_NOFOLLOW",
          "truncate evt.arg.path=$dir/sub/a evt.arg.length=21474836480",
          "ftruncate fd.realpath=$dir/sub/a evt.arg.length=7",
          "setxattr evt.arg.path=$dir/sub/a evt.arg.name=trusted.one",
          "fsetxattr fd.realpath=$dir/sub/a evt.arg.name=trusted.two",
      });
}

// Older kernels answer ENOSYS without reading the strings, so they are on the stack: the probes
// cannot read a page that the process has never touched.
TEST_F(Files, TheNewestFormsOfSetxattrAndOpenTreeAreRecorded) {
  watch([] {
    constexpr long kSetxattrat = 463;
    constexpr long kOpenTreeAttr = 467;
    const std::string path = "a";
    const std::string name = "trusted.one";
    const std::array<uint64_t, 2> no_value{};
    create_file(path);
    syscall(kSetxattrat, AT_FDCWD, path.c_str(), 0, name.c_str(), &no_value, sizeof no_value);
    syscall(kOpenTreeAttr, AT_FDCWD, path.c_str(), 0, nullptr, 0);
  })
      .expect({"setxattrat evt.arg.path=$dir/a evt.arg.name=trusted.one",
               "open_tree_attr evt.arg.path=$dir/a"});
}

TEST_F(Files, ADescriptorIsResolvedAsItIsNow) {
  watch([] {
    const int file = must(creat("before", 0600));
    must(rename("before", "after"));
    must(fchmod(file, 0400));
    must(dup2(must(creat("other", 0600)), file));
    must(ftruncate(file, 1));
  }).expect({"fchmod fd.realpath=$dir/after", "ftruncate fd.realpath=$dir/other"});
}

TEST_F(Files, RelativePathsFollowTheWorkingDirectory) {
  watch([] {
    const int top = must(open(".", O_RDONLY));
    must(mkdir("sub", 0755));
    must(chdir("sub"));
    mark("one");
    must(rename("../sub", "../moved"));
    mark("two");
    must(fchdir(top));
    mark("three");
  })
      .expect({
          "chdir evt.arg.path=sub proc.cwd=$dir/sub/",
          "openat fd.name=$dir/sub/one proc.cwd=$dir/sub/",
          "openat fd.name=$dir/moved/two",
          "fchdir fd.realpath=$dir",
          "openat fd.name=$dir/three proc.cwd=$dir/",
      });
}

TEST_F(Files, AChrootIntoTheCurrentDirectoryNamesIt) {
  watch([] {
    must(mkdir("jail", 0755));
    must(chdir("jail"));
    must(chroot("."));
  }).expect({"chroot evt.arg.path=$dir/jail evt.res=SUCCESS proc.cwd=/"});
}

TEST_F(Files, PathsStartAtTheRootOfAChroot) {
  watch([] {
    const int outside = must(open(".", O_RDONLY));
    std::filesystem::create_directories("jail/etc");
    must(chroot("jail"));
    must(chdir("/etc"));
    create_file("passwd");
    must(openat(outside, "escaped", O_CREAT | O_WRONLY, 0600));
  })
      .expect({
          "chroot evt.arg.path=$dir/jail evt.res=SUCCESS",
          "openat fd.name=/etc/passwd fd.realpath=/etc/passwd raw.is_outside_root=false",
          "openat fd.realpath=$dir/escaped raw.is_outside_root=true",
      });
}

TEST_F(Files, NamesKeepTheirBytes) {
  watch([] {
    const std::string name = "a\xff\xc0\n\x1b[2J \"b\\";
    note("name", name);
    create_file(name);
    exec({"/usr/bin/true", name});
  }).expect({"openat fd.name=$dir/$name fd.realpath=$dir/$name", "execve proc.args=$name"});
}

// Creates a file whose whole path is `path_bytes` long, below directories of one repeated name.
void create_deep_file(size_t path_bytes, const std::string& directory) {
  std::string path = std::filesystem::current_path();
  while (path.size() + directory.size() + 3 <= path_bytes) {
    must(mkdir(directory.c_str(), 0755));
    must(chdir(directory.c_str()));
    path += "/" + directory;
  }
  const std::string name(path_bytes - path.size() - 1, 'f');
  note("path", path + "/" + name);
  create_file(name);
}

constexpr size_t kPathLimitBytes = 4096;

// The ring holds all the records of the way down, however slow the reader is.
class DeepFiles : public Files {
 protected:
  Transcript watch_opens(Scenario scenario) {
    if (!source_) source_ = start_source({.ring_bytes = size_t{64} << 20U});
    return watch(scenario,
                 {.source = source_.get(),
                  .unkept = {EventType::kMkdir, EventType::kChdir, EventType::kProcInfo}});
  }

 private:
  std::unique_ptr<KernelSource> source_;
};

std::vector<std::string> paths_of_many_shapes() {
  const std::string letters = "0123456789abcdefghijklmnopqrstuvwxyzABCDE";
  std::vector<std::string> all;
  for (size_t length = 1; length <= letters.size(); ++length)
    all.push_back(letters.substr(0, length));
  for (std::string deep = "d"; deep.size() < 40; deep += "/d") all.push_back(deep);
  return all;
}

// The probes read short names, the first levels and the first descriptors in a cheaper way.
TEST_F(Files, NoLengthDepthOrDescriptorChangesAPath) {
  static constexpr int kDescriptors = 70;
  const Transcript seen = watch([] {
    for (const std::string& path : paths_of_many_shapes()) close(make_directory(path.c_str()));
    for (int fd = 0; fd < kDescriptors;) {
      const int next = must(dup(STDERR_FILENO));
      close(next);
      fd = must(creat(("f" + std::to_string(next)).c_str(), 0600));
    }
    for (const std::string& path : paths_of_many_shapes()) close(must(open(path.c_str(), O_PATH)));
  });
  for (const std::string& path : paths_of_many_shapes()) {
    EXPECT_EQ(seen.count("openat fd.realpath=$dir/" + path), 2) << path;
  }
  for (int fd = 16; fd <= kDescriptors; ++fd) {
    seen.one(fmt::format("creat fd.num={0} fd.realpath=$dir/f{0}", fd));
  }
}

TEST_F(DeepFiles, APathAtTheLimitIsWholeHoweverItIsDivided) {
  for (const Scenario scenario : {
           +[] { create_deep_file(kPathLimitBytes, "d"); },
           +[] { create_deep_file(kPathLimitBytes, "directory"); },
           +[] { create_deep_file(kPathLimitBytes, std::string(200, 'd')); },
       }) {
    watch_opens(scenario).expect({"openat fd.realpath=$path fd.name=$path evt.truncated=false"});
  }
}

TEST_F(DeepFiles, APathPastTheLimitIsFlaggedAndKeepsItsEnd) {
  for (const Scenario scenario : {
           +[] { create_deep_file(kPathLimitBytes + 1, "directory"); },
           +[] { create_deep_file(kPathLimitBytes * 3, "directory"); },
       }) {
    const Transcript seen = watch_opens(scenario);
    const std::string path =
        seen.one("openat evt.arg.flags~O_CREAT evt.truncated=true")["fd.realpath"];
    ASSERT_TRUE(path.starts_with("...")) << path;
    EXPECT_GT(path.size(), kPathLimitBytes / 2);
    EXPECT_TRUE(seen.notes.at("path").ends_with(path.substr(3)));
  }
}

TEST_F(Files, ASpellingIsWholeUpToWhatTheKernelAccepts) {
  watch([] {
    std::string spelling = "/";
    while (spelling.size() < PATH_MAX - 1) spelling += "x/";
    spelling.back() = 'y';
    note("spelling", spelling);
    mark(spelling.c_str());
    mark((spelling + std::string(100, 'z')).c_str());
  })
      .expect({"openat evt.res=ENOENT fd.name=$spelling evt.truncated=false",
               "openat evt.res=ENAMETOOLONG fd.name~$spelling evt.truncated=true"});
}

}  // namespace
}  // namespace saker::testing
