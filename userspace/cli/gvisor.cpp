#include <memory>

#include "cli/commands.h"
#include "sources/gvisor/gvisor_source.h"
#include "sources/gvisor/runsc/runsc.h"
#include "sys/files.h"

namespace saker {
namespace {

Result<int> print_config(const GvisorOptions& options) {
  SAKER_LET(config, gvisor::config_for(options.runsc, options.socket));
  return print_answer(config);
}

}  // namespace

void add_gvisor_command(Command& root) {
  const auto options = std::make_shared<GvisorOptions>();
  root.subcommand("gvisor", "Set gVisor up to report to the daemon",
                  "saker gvisor config --socket /run/saker/gvisor.sock")
      .subcommand("config", "Print the file for runsc --pod-init-config",
                  "saker gvisor config --socket /run/saker/gvisor.sock > /etc/saker/runsc.json")
      .required_option("--socket", "PATH", options->socket, "The daemon's --gvisor-socket")
      .option("--runsc", "PROGRAM", options->runsc,
              "The runsc that will read the file; by default, the one on PATH")
      .runs([options] { return print_config(*options); });
}

}  // namespace saker
