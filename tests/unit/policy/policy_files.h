#pragma once

#include <stdexcept>
#include <string>

#include "policy/loader.h"
#include "tests/support/temp_directory.h"

namespace saker::testing {

// Loads policies from text, for a workspace and a home of its own.
class PolicyFiles {
 public:
  PolicyFiles() {
    directory.write("work/README", "");
    directory.write("home/.notes", "");
  }

  Result<Policy> try_source(std::string source) const {
    PolicyRequest filled = request;
    filled.source = std::move(source);
    return load_policy(filled);
  }
  Result<Policy> try_text(std::string_view text) const {
    return try_source(directory.write("p.yaml", text));
  }
  Policy from_source(std::string source) const { return loaded(try_source(std::move(source))); }
  Policy from_text(std::string_view text) const { return loaded(try_text(text)); }

  void link(std::string_view name, const std::string& target) const {
    std::filesystem::create_symlink(target, directory / name);
  }

  TempDirectory directory;
  std::string work = directory / "work";
  std::string home = directory / "home";
  PolicyRequest request{.variables = {{"WORKSPACE", work}, {"HOME", home}}};

 private:
  static Policy loaded(Result<Policy> policy) {
    if (!policy) throw std::runtime_error(policy.error().message);
    return std::move(*policy);
  }
};

}  // namespace saker::testing
