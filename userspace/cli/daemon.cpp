#include <poll.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <thread>

#include "api/servers.h"
#include "cli/commands.h"
#include "pipeline/node/config/file_watch.h"
#include "pipeline/node/config/reference.h"
#include "pipeline/node/node.h"
#include "sys/files.h"
#include "sys/own_namespaces.h"
#include "sys/service_manager.h"
#include "sys/signal_queue.h"
#include "sys/text_style.h"

namespace saker {
namespace {

using config::FileWatch;
using WallClock = std::chrono::system_clock;

struct DaemonWords {
  ConfigRequest request;
  std::vector<std::string> cgroups;
  std::vector<std::string> policies;
  std::vector<std::string> rules;
  std::vector<std::string> baselines;
  std::string mode;
  std::string trail;
  std::string alerts;
  std::string key;
  std::string gvisor_socket;
  std::string hostname;
  bool is_dry_run = false;
  bool wants_schema = false;
  bool wants_reference = false;
};

// A flag replaces the file's value, and -o comes after both.
ConfigRequest request_of(const DaemonWords& words) {
  std::vector<std::string> overrides;
  const auto set = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) overrides.push_back(fmt::format("{}={}", key, value));
  };
  const auto set_list = [&](std::string_view key, const std::vector<std::string>& items) {
    if (!items.empty()) set(key, "[]");
    for (const std::string& item : items) overrides.push_back(fmt::format("{}[]={}", key, item));
  };
  set_list("scope.cgroups", words.cgroups);
  set_list("policies.sources", words.policies);
  set_list("rules_files", words.rules);
  set_list("baselines.files", words.baselines);
  set("mode", words.mode);
  set("trail.directory", words.trail);
  set("trail.key_file", words.key);
  set("alerts_file", words.alerts);
  set("gvisor.socket", words.gvisor_socket);
  std::ranges::copy(words.request.overrides, std::back_inserter(overrides));
  return {.file = words.request.file, .overrides = std::move(overrides)};
}

// On a thread of its own, so that a long reload is not taken for a hang.
std::jthread feed_watchdog(const ServiceManager& manager, const Node& node) {
  const std::optional<std::chrono::microseconds> period = manager.watchdog_period();
  if (!period) return {};
  return std::jthread([&manager, &node, pause = *period](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    while (!stop.stop_requested()) {
      if (node.status().is_alive) manager.notify("WATCHDOG=1");
      sleeper.wait_for(lock, stop, pause, [] { return false; });
    }
  });
}

class Daemon {
 public:
  explicit Daemon(SignalQueue signals) : signals_(std::move(signals)) {}

  Result<> run(const ConfigRequest& request, const std::string& version) {
    const WallClock::time_point read_at = WallClock::now();
    SAKER_LET(config, load_config(request));
    log::configure(config.log_settings);
    if (config.watch_config_files) {
      SAKER_LET(files, FileWatch::open());
      files_ = std::move(files);
    }
    SAKER_LET(node, Node::start(request, config, version));
    node_ = std::move(node);
    if (files_) files_->watch(node_->loaded_paths(), read_at);
    const Result<> served = serve(config);
    const Result<> stopped = node_->stop();
    return served ? stopped : served;
  }

 private:
  Result<> serve(const DaemonConfig& config) {
    const Result<std::unique_ptr<Servers>> servers = Servers::start(*node_, config);
    if (!servers) return Failure(servers.error());
    const std::jthread watchdog = feed_watchdog(manager_, *node_);
    announce();
    while (obey_signals()) {
      reload_if_due();
      wait_for_work();
    }
    log::info("stopping");
    manager_.notify("STOPPING=1");
    return {};
  }

  void announce() {
    const NodeStatus status = node_->status();
    log::info("{}; enforcement: {}; trail: {}", counted(status.enabled_rules, "rule"),
              status.enforcement, status.trail_directory);
    std::ignore = write_all(STDERR_FILENO, "ready\n", "standard error");
    manager_.notify("READY=1");
  }

  // False when it is time to stop.
  bool obey_signals() {
    bool wants_reload = false;
    while (const std::optional<Signal> signal = signals_.next()) {
      const int number = signal->number;
      if (number == SIGTERM || number == SIGINT || number == SIGQUIT) return false;
      if (number == SIGABRT) suffer(SIGABRT);        // a watchdog has given up on the engine
      if (number == SIGUSR1) node_->reopen_files();  // as Falco does
      wants_reload = wants_reload || number == SIGHUP;
    }
    if (wants_reload) reload();
    return true;
  }

  void reload_if_due() {
    if (!files_) return;
    files_->read_events(FileWatch::Clock::now());
    const std::optional<FileWatch::Clock::time_point> due = files_->due();
    if (due && *due <= FileWatch::Clock::now()) reload();
  }

  void reload() {
    if (files_) files_->forget_changes();
    const WallClock::time_point read_at = WallClock::now();
    std::ignore = node_->reload();  // it reports its own failure
    if (files_) files_->watch(node_->loaded_paths(), read_at);
  }

  void wait_for_work() {
    int timeout_ms = -1;
    if (const auto due = files_ ? files_->due() : std::nullopt) {
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(*due - FileWatch::Clock::now());
      timeout_ms = std::max(static_cast<int>(left.count()), 0);
    }
    std::array<pollfd, 2> sources = {{{.fd = signals_.fd(), .events = POLLIN},
                                      {.fd = files_ ? files_->fd() : -1, .events = POLLIN}}};
    poll(sources.data(), sources.size(), timeout_ms);
  }

  SignalQueue signals_;
  ServiceManager manager_;
  std::optional<FileWatch> files_;
  std::unique_ptr<Node> node_;
};

Result<> check(const ConfigRequest& request) {
  SAKER_LET(config, load_config(request));
  log::configure(config.log_settings);
  SAKER_TRY(Node::check(config));
  return Servers::check(config);
}

Result<int> run_daemon(const DaemonWords& words, const std::string& version) {
  if (words.wants_schema) return print_answer(config::json_schema());
  if (words.wants_reference) return print_answer(config::reference_table());
  if (words.is_dry_run) {
    SAKER_TRY(check(request_of(words)));
    return print_answer("the configuration, rules and policies are valid\n");
  }
  SAKER_TRY(join_cgroup_namespace_of_init());
  if (!words.hostname.empty()) SAKER_TRY(use_hostname(words.hostname));
  SAKER_LET(signals, SignalQueue::open());
  SAKER_TRY(Daemon(std::move(signals)).run(request_of(words), version));
  return kExitSuccess;
}

}  // namespace

void add_daemon_command(Command& root) {
  auto words = std::make_shared<DaemonWords>();
  root.subcommand("daemon", "Watch a host or a tree of cgroups, with a session for each container",
                  "sudo saker daemon --cgroup /sys/fs/cgroup/agents -o log_level=debug")
      .option("-c,--config", "FILE", words->request.file,
              fmt::format("The configuration (default: {}, if it exists)", kDefaultConfigFile))
      .repeated_option("-o,--option", "KEY=VALUE", words->request.overrides,
                       "Set a key, as in a.b=c, list[]=new or list[0]=first")
      .repeated_option("--cgroup", "PATH", words->cgroups,
                       "Watch only this subtree of cgroup v2 (default: the whole host)")
      .repeated_option("--policy", "POLICY", words->policies,
                       "A policy file, a directory of them or a preset")
      .repeated_option("-r,--rules", "RULES", words->rules,
                       "A rule file or directory, or `shipped`, which is the default")
      .repeated_option("--baseline", "FILE", words->baselines,
                       "A baseline that alerts for its workload, or a directory of them")
      .choice("--mode", {"enforce", "audit"}, words->mode,
              "Enforce policies and take the rules' actions (the default), or only report")
      .option("--trail", "DIR", words->trail,
              "The trail to continue (default: under the state directory)")
      .option("--alerts", "FILE", words->alerts, "Append each finding as a line of JSON")
      .option("--key", "FILE", words->key, "The signing key (default: this host's)")
      .option("--gvisor-socket", "PATH", words->gvisor_socket,
              "See into gVisor sandboxes, whose runsc sends its trace to this socket")
      .option("--hostname", "NAME", words->hostname,
              "What findings and the trail call this host (default: its own name)")
      .flag("--dry-run", words->is_dry_run, "Check the configuration, rules and policies, and exit")
      .flag("--config-schema", words->wants_schema, "Print the configuration's JSON Schema")
      .flag("--config-reference", words->wants_reference, "Print its keys as a Markdown table")
      .runs([words, version = root.version()] { return run_daemon(*words, version); });
}

}  // namespace saker
