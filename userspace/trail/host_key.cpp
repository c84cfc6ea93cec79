#include "trail/host_key.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>

#include "sys/files.h"
#include "sys/sha256.h"
#include "trail/directory.h"
#include "trail/state_directory.h"
#include "trail/text_forms.h"

namespace saker {
namespace {

constexpr const char* kPrivateFile = "host.key";
constexpr const char* kPublicFile = "host.key.pub";

enum class IfPresent : uint8_t { kKeep, kReplace };

// The name appears with all of its content, or not at all.
Result<> publish(const Directory& state, const char* name, std::string_view content, mode_t mode,
                 IfPresent if_present) {
  const std::string draft = fmt::format(".{}.{}", name, to_hex(random_bytes(8)));
  SAKER_LET(file, state.create_file(draft));
  const auto move_into_place = [&] {
    const int at = state.fd();
    if (if_present == IfPresent::kReplace) return renameat(at, draft.c_str(), at, name) == 0;
    return linkat(at, draft.c_str(), at, name, 0) == 0 || errno == EEXIST;
  };
  Result<> outcome = write_all(file.get(), content, state.path_of(name));
  if (outcome && (fchmod(file.get(), mode) != 0 || fsync(file.get()) != 0 || !move_into_place() ||
                  fsync(state.fd()) != 0)) {
    const int code = errno;
    outcome = fail_system(code, "cannot write " + state.path_of(name));
  }
  unlinkat(state.fd(), draft.c_str(), 0);
  return outcome;
}

Result<PrivateKey> read_host_key(const Directory& state) {
  const std::string path = state.path_of(kPrivateFile);
  SAKER_LET(file, state.open_file(kPrivateFile));
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return fail("other users have access to the host key {}; remove it to get a new one", path);
  }
  std::string content;
  SAKER_TRY(read_at(file.get(), 0, kMaxKeyFileBytes, content, path));
  return PrivateKey::parse(content, path);
}

Result<PrivateKey> load_or_make_key() {
  SAKER_LET(state, Directory::make(state_directory(), 0755));
  Result<PrivateKey> key = read_host_key(state);
  if (!key && key.error().code == ENOENT) {
    SAKER_LET(fresh, PrivateKey::generate());
    SAKER_TRY(publish(state, kPrivateFile, fresh.text() + '\n', 0600, IfPresent::kKeep));
    key = read_host_key(state);
  }
  if (!key) return key;
  const std::string public_text = key->public_key().text() + '\n';
  if (state.read_file(kPublicFile, kMaxKeyFileBytes).value_or("") != public_text) {
    SAKER_TRY(publish(state, kPublicFile, public_text, 0644, IfPresent::kReplace));
  }
  return key;
}

}  // namespace

Result<PrivateKey> host_key() {
  Result<PrivateKey> key = load_or_make_key();
  if (key || key.error().code == 0) return key;
  return fail_system(key.error().code, "cannot keep the host key in " + state_directory(),
                     "set SAKER_STATE_DIR to a writable directory, or pass --key");
}

std::string host_key_path() { return state_directory() + '/' + kPrivateFile; }
std::string host_public_key_path() { return state_directory() + '/' + kPublicFile; }

}  // namespace saker
