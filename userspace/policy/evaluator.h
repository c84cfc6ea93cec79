#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "event/descriptor.h"
#include "policy/policy.h"

namespace saker {

enum class FileAccess : uint8_t {
  kRead,     // open a file to read it, or list a directory
  kWrite,    // open to write, create, remove, truncate, or change mode, owner or attributes
  kExecute,  // which needs kRead too
};

struct Violation {
  PolicyKey key{};
  const Clause* clause = nullptr;  // the entry that forbids it; null when an allow list lacks one
  bool is_unix_socket = false;
};

// Empty when the policy permits the action.
using Verdict = std::optional<Violation>;

// The one statement of what a policy means. Audit mode, replay and the explanation of each denial
// use it, and every kernel back end is tested against it. Paths are absolute and resolved; one that
// is not, as when it was cut at the limit, is forbidden if any clause could concern it. Its cost
// grows with the path and the wildcards met on its way, not with the number of clauses, and its
// steady state allocates nothing. Any thread may use it.
class Evaluator {
 public:
  explicit Evaluator(const Policy& policy);  // which must outlive it
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator();

  // What `exec.deny` covers is closed to every access, as if `files.deny` listed it.
  Verdict file(std::string_view path, FileAccess access) const;
  // Both ends must be writable. A new name must not free a file from a clause, so neither end may
  // lie above a plain `deny`, `readonly` or `exec.deny` path.
  Verdict rename(std::string_view from, std::string_view to) const;
  Verdict link(std::string_view from, std::string_view to) const;

  // A connect, or a datagram. `domains` are the names that the session looked up for the address;
  // they count only for a public one. With a domain clause port 53 is open, as Saker answers there.
  Verdict reach(const Endpoint& peer, std::span<const std::string> domains,
                bool is_inside_session) const;
  Verdict reach_unix(std::string_view name, bool is_inside_session) const;
  Verdict look_up(std::string_view domain) const;  // without a domain clause, any name may be
  Verdict listen(const Endpoint& local) const;

  Verdict syscall(EventType type) const;

 private:
  struct Index;
  std::unique_ptr<const Index> index_;
};

}  // namespace saker
