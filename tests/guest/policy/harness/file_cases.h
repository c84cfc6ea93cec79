#pragma once

#include <string>
#include <vector>

#include "tests/guest/policy/harness/confined_session.h"
#include "tests/support/temp_directory.h"

namespace saker::testing {

// A tree of files, which is the working directory while it lives, and a policy about it. `work`
// may be written, but for `work/fixed`, `work/secret`, `work/tool` and any `.env`; `system` may be
// read; `elsewhere` is not listed.
class Scene {
 public:
  Scene();
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;
  ~Scene();

  Confinement confinement() const;
  std::string operator/(std::string_view name) const { return root_ / name; }

  Policy policy;

 private:
  TempDirectory root_;
  UniqueFd old_directory_;
  std::vector<UniqueFd> servers_;
};

long open_file(const char* path, int flags);
long connect_to(const std::string& name, int type);  // a path, or "@name"

// Tries what both back ends hold, each denial beside what must work. A denial gives `refusal`.
void expect_common_cases(const Scene& scene, const ConfinedSession& session, int refusal);

// While one thread flips a path between a permitted and a denied file, opens it that many times.
// It goes on until it has met both. Fails with EILSEQ if the denied file is ever opened.
long race_for_secret(int attempts);

}  // namespace saker::testing
