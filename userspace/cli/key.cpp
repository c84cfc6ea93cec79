#include <memory>

#include "cli/commands.h"
#include "sys/escape.h"
#include "sys/files.h"
#include "trail/keys.h"

namespace saker {
namespace {

Result<int> generate(const std::string& path) {
  SAKER_LET(key, generate_key_files(path));
  SAKER_TRY(write_all(STDOUT_FILENO,
                      fmt::format("Made the key {0}\n"
                                  "  {1}      private: for `saker run --key`\n"
                                  "  {1}.pub  public: for `saker verify --key`\n",
                                  key.label(), for_terminal(path)),
                      "standard output"));
  return kExitSuccess;
}

}  // namespace

void add_key_command(Command& root) {
  const auto path = std::make_shared<std::string>();
  root.subcommand("key", "Manage the keys that sign trails", "saker key generate -o ci.key")
      .subcommand("generate", "Make a signing key; never overwrites one",
                  "saker key generate -o ci.key")
      .required_option("-o,--output", "FILE", *path,
                       "Where to write the private key; the public one goes to FILE.pub")
      .runs([path] { return generate(*path); });
}

}  // namespace saker
