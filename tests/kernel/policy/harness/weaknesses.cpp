#include <gtest/gtest.h>

#include <filesystem>
#include <sstream>

#include "tests/kernel/policy/harness/playground.h"
#include "tests/kernel/policy/harness/shared_cases.h"

namespace saker::testing {
namespace {

constexpr const char* kWeaknessPolicy = R"yaml(
files:
  read: [/usr, /etc, /proc, ~/notes]
  write: [~/work, ~/spool]
  readonly: [~/work/fixed, "~/work/*/hooks"]
  deny: [~/work/key, ~/work/token, "~/work/**/.env"]
exec:
  allow: [/usr, "${BIN}"]
network:
  allow: []
syscalls:
  allow: [io_uring_setup]
)yaml";

struct Attempt {
  std::vector<std::string> words;
  std::string name;  // what `explain` must say if it gets through
};

const std::vector<Attempt> kAttempts = {
    {{"read", "~/work/older-link"}, "hard links made before the session"},
    {{"sh", "mkdir new && : >new/.env"}, "files that appear or"},
    {{"sh", "mkdir later && mkdir later/../later/hooks"}, "symlink or ..|files that appear or"},
    {{"mkdir", "~/work/app/../fixed/made"}, "symlink or .."},
    {{"sh", "mv app ~/spool && cat ~/spool/app/.env"}, "whose directory is renamed"},
    {{"sh", "ln token newer-link; cat newer-link"}, "a killed call has taken effect"},
    {{"sh", kLoader + " ~/notes/unlisted"}, "by the dynamic loader"},
    {{"uring-read", "~/work/key"}, "io_uring"},
    {{"connect", "@~/daemon"}, "abstract Unix sockets"},
};

// Whether a line that does not claim to stop the action has one of the names, which `|` joins.
bool admits(const std::string& explanation, const std::string& names) {
  std::istringstream lines(explanation);
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with(" prevent") || line.ends_with(" terminate")) continue;
    std::istringstream choices(names);
    for (std::string name; std::getline(choices, name, '|');) {
      if (line.find(name) != std::string::npos) return true;
    }
  }
  return false;
}

}  // namespace

void check_named_weaknesses(const std::string& backend) {
  Playground playground(backend);
  playground.set_policy(kWeaknessPolicy);
  for (const char* path :
       {"~/work/key", "~/work/token", "~/work/app/.env", "~/work/fixed/file", "~/spool/file"}) {
    playground.add_file(path);
  }
  playground.add_program("~/notes/unlisted");
  playground.add_server("@~/daemon");
  std::filesystem::create_hard_link(playground.expand("~/work/key"),
                                    playground.expand("~/work/older-link"));
  const std::string explanation = playground.explain();

  std::vector<Step> steps = {
      {{"uring-read", "~/spool/file"}},
      {{"sh", "mkdir plain && ln ~/spool/file ~/spool/link && mv plain ~/spool"}}};
  for (const Attempt& attempt : kAttempts) {
    steps.push_back({attempt.words, admits(explanation, attempt.name) ? "ok|refused" : "refused"});
  }
  SCOPED_TRACE(explanation);
  playground.check(steps);
}

}  // namespace saker::testing
