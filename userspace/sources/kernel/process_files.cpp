#include "sources/kernel/process_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

#include "bpf/events.h"
#include "event/arena_text.h"
#include "sources/kernel/side_thread.h"
#include "sys/descriptor_path.h"
#include "sys/handles.h"

namespace saker {
namespace {

constexpr size_t kMaxIdMapBytes = 16384;

std::string read_start(int directory, const std::string& path, size_t max_bytes) {
  const UniqueFd file(openat(directory, path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string bytes;
  std::array<char, 16384> chunk;
  while (bytes.size() < max_bytes) {
    const ssize_t count =
        read(file.get(), chunk.data(), std::min(chunk.size(), max_bytes - bytes.size()));
    if (count <= 0) break;
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

// Opens nothing but a regular file, and reads no more than its size: that of /proc/kmsg is 0.
std::string read_in_root(int root, const char* path) {
  open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  const UniqueFd handle(static_cast<int>(syscall(SYS_openat2, root, path, &how, sizeof(how))));
  struct stat file{};
  if (fstat(handle.get(), &file) != 0 || !S_ISREG(file.st_mode)) return {};
  const auto size = static_cast<size_t>(file.st_size);
  if (size == 0 || size > ProcessFiles::kMaxAccountBytes) return {};
  return read_start(AT_FDCWD, path_through(handle), size);
}

bool is_our_root(int root) {
  struct stat theirs{};
  struct stat ours{};
  return fstat(root, &theirs) != 0 || stat("/", &ours) != 0 ||
         (theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino);
}

std::optional<uint32_t> id_inside(const std::string& id_map, uint32_t id) {
  std::istringstream ranges(id_map);
  for (uint64_t inside = 0, outside = 0, count = 0; ranges >> inside >> outside >> count;) {
    if (id >= outside && id - outside < count) return inside + (id - outside);
  }
  return {};
}

struct AccountFile {
  const char* path;
  const char* id_map;
  bool has_home_and_shell;
};

constexpr AccountFile kUserFile = {"/etc/passwd", "uid_map", true};

AccountEntry find_entry(std::string_view text, const AccountFile& file, uint32_t id) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    std::array<std::string_view, 7> fields;
    for (auto& field : fields)
      field = take_until(line, ':').substr(0, ProcessFiles::kMaxFieldBytes);
    const auto& [name, password, number, group, comment, home, shell] = fields;
    uint32_t found = 0;
    const auto [end, error] = std::from_chars(number.begin(), number.end(), found);
    if (error != std::errc() || end != number.end() || found != id) continue;
    if (name.empty() || name.starts_with('#')) continue;
    if (!file.has_home_and_shell) return {std::string(name)};
    return {std::string(name), std::string(home), std::string(shell)};
  }
  return {};
}

std::optional<AccountEntry> find_account(std::chrono::nanoseconds& patience, uint32_t pid,
                                         const AccountFile& file, uint32_t id) {
  const auto process = std::make_shared<UniqueFd>(
      open(fmt::format("/proc/{}", pid).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!*process) return {};
  const auto job = [process, file, id]() -> std::optional<AccountEntry> {
    const std::string id_map = read_start(process->get(), file.id_map, kMaxIdMapBytes);
    const UniqueFd root(openat(process->get(), "root", O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!root || is_our_root(root.get())) return {};
    const std::optional<uint32_t> inside = id_inside(id_map, id);
    return inside ? find_entry(read_in_root(root.get(), file.path), file, *inside) : AccountEntry{};
  };
  return run_within(patience, job).value_or(AccountEntry{});
}

}  // namespace

AccountEntry find_user_entry(std::string_view passwd, uint32_t uid) {
  return find_entry(passwd, kUserFile, uid);
}

std::optional<AccountEntry> ProcessFiles::find_user(uint32_t pid, uint32_t uid) {
  return find_account(patience_, pid, kUserFile, uid);
}

std::optional<AccountEntry> ProcessFiles::find_group(uint32_t pid, uint32_t gid) {
  return find_account(patience_, pid, {"/etc/group", "gid_map", false}, gid);
}

ProcessFiles::Invocation ProcessFiles::read_invocation(uint32_t pid) {
  const auto job = [pid] {
    return Invocation{
        read_start(AT_FDCWD, fmt::format("/proc/{}/cmdline", pid), WIRE_ARGUMENT_BYTES),
        read_start(AT_FDCWD, fmt::format("/proc/{}/environ", pid), WIRE_ENVIRONMENT_BYTES)};
  };
  return run_within(patience_, job).value_or(Invocation{});
}

}  // namespace saker
