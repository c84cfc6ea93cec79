#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sys/handles.h"
#include "sys/result.h"

struct evp_pkey_st;

// Named Ed25519 keys for signed notes, in the text forms of Go's sumdb/note.
namespace saker {

inline constexpr size_t kMaxKeyFileBytes = 4096;

struct PublicKey {
  std::string name;
  std::string bytes;

  static std::optional<PublicKey> parse(std::string_view text);  // NAME+ID+KEY
  std::string text() const;
  std::string id() const;     // four bytes
  std::string label() const;  // NAME+ID
  bool verifies(std::string_view message, std::string_view signature) const;
  bool operator==(const PublicKey&) const = default;
};

class PrivateKey {
 public:
  static Result<PrivateKey> generate();  // named after this host
  // `path` is for the error.
  static Result<PrivateKey> parse(std::string_view file_content, std::string_view path);

  std::string text() const;
  const PublicKey& public_key() const { return public_key_; }
  Result<std::string> sign(std::string_view message) const;

 private:
  static Result<PrivateKey> from_seed(std::string name, std::string_view seed);
  static void release(evp_pkey_st* key);

  Handle<evp_pkey_st, release> key_;
  PublicKey public_key_;
};

Result<PrivateKey> read_private_key(const std::string& path);
Result<PublicKey> read_public_key(const std::string& path);

// Writes a new key to `path` and its public half to `path`.pub, or nothing if either exists.
Result<PublicKey> generate_key_files(const std::string& path);

}  // namespace saker
