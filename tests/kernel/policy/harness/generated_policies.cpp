#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "policy/evaluator.h"
#include "policy/loader.h"
#include "tests/kernel/policy/harness/playground.h"
#include "tests/kernel/policy/harness/shared_cases.h"

namespace saker::testing {
namespace {

using Names = std::vector<std::string>;

// `a` and `ab` catch a prefix that is taken for a directory.
const Names kDirectories = {"~/work",       "~/work/a",     "~/work/ab",   "~/work/a/b",
                            "~/work/a/b/c", "~/work/a/c d", "~/work/ab/b", "~/other",
                            "~/other/a",    "~/other/a/b"};
const Names kFiles = {"note.txt", ".env", "tool"};
const Names kPatterns = {"**/.env", "*.txt", "*/b", "**/b", "a?", "**/b/*.txt", "*/to?l"};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::string policy() {
    const std::string system = "/usr, /etc, \"${BIN}\", ";
    const bool limits_reading = pick(4) > 0;
    std::string text = "files:\n";
    if (limits_reading) text += "  read: [" + system + entries(3) + "]\n";
    if (pick(4) > 0) text += "  write: [" + directory() + ", " + directory() + "]\n";
    text += "  readonly: [" + entries(2) + "]\n  deny: [" + entries(2) + "]\nexec:\n";
    if (pick(2) > 0) text += "  allow: [" + system + entries(2) + "]\n";
    return text + "  deny: [" + directory() + "/tool]\n";
  }

  const std::string& directory() { return one_of(kDirectories); }

 private:
  size_t pick(size_t choices) { return random_() % choices; }
  const std::string& one_of(const Names& names) { return names[pick(names.size())]; }

  // Never the whole workspace, where the session must be able to start.
  std::string entries(int count) {
    std::string text;
    for (int i = 0; i < count; ++i) {
      std::string entry = directory();
      const size_t kind = pick(3);
      if (kind > 0 || entry == "~/work") entry += "/" + one_of(kind == 1 ? kPatterns : kFiles);
      text += (i > 0 ? ", \"" : "\"") + entry + "\"";
    }
    return text;
  }

  std::mt19937 random_;
};

}  // namespace

void check_generated_policy(const std::string& backend, unsigned seed) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  Generator generator(seed);
  const Playground playground(backend);
  for (const std::string& directory : kDirectories) {
    for (const char* name : {"note.txt", ".env", "removed", "renamed", "moved"}) {
      playground.add_file(directory + "/" + name);
    }
    playground.add_program(directory + "/tool");
  }
  const Result<Policy> policy = load_policy({.source = playground.set_policy(generator.policy()),
                                             .variables = {{"BIN", playground.root() + "/bin"}}});
  ASSERT_TRUE(policy) << policy.error().message;
  const Evaluator evaluator(*policy);

  std::vector<Step> steps;
  const auto add = [&](const char* verb, const std::string& path, FileAccess access) {
    const bool is_forbidden = evaluator.file(playground.expand(path), access).has_value();
    steps.push_back({{verb, path}, is_forbidden ? "refused" : "ok"});
  };
  const auto add_rename = [&](const std::string& from, const std::string& to, const char* allowed) {
    const Verdict verdict = evaluator.rename(playground.expand(from), playground.expand(to));
    steps.push_back({{"rename", from, to}, verdict ? "refused" : allowed});
  };
  for (const std::string& directory : kDirectories) {
    add("read", directory, FileAccess::kRead);
    for (const std::string& name : kFiles) add("read", directory + "/" + name, FileAccess::kRead);
    add("exec", directory + "/tool", FileAccess::kExecute);
    for (const char* verb : {"write", "truncate", "chmod"}) {
      for (const char* name : {"/note.txt", "/.env"})
        add(verb, directory + name, FileAccess::kWrite);
    }
    add("create", directory + "/new-file", FileAccess::kWrite);
    add("mkdir", directory + "/new-directory", FileAccess::kWrite);
    add("unlink", directory + "/removed", FileAccess::kWrite);
    add_rename(directory + "/renamed", directory + "/new-name", "ok");
    // Between two `write` entries, or towards more rights, a program has to copy, as mv does.
    add_rename(directory + "/moved", generator.directory() + "/arrival", "ok|EXDEV");
  }
  playground.check(steps);
}

}  // namespace saker::testing
