// The limits of policies, of the configuration, and of what containers' runtimes say.

#include "guest/agent/settings.h"

#include <fcntl.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <openssl/pem.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <deque>

#include "api/hook/oci_state.h"
#include "api/rpc/tls_files.h"
#include "containers/json_view.h"
#include "containers/oci/state_watcher.h"
#include "containers/record_cache.h"
#include "containers/runtimes/client.h"
#include "containers/transport/message_view.h"
#include "enforce/sandbox/git_ignore.h"
#include "enforce/sandbox/paths.h"
#include "enforce/sandbox/staged_directory.h"
#include "outputs/sinks/sink.h"
#include "pipeline/node/binding/session_root.h"
#include "pipeline/node/config.h"
#include "policy/judging/own_sockets.h"
#include "policy/loader.h"
#include "policy/paths.h"
#include "tests/support/command.h"
#include "tests/support/temp_directory.h"
#include "tests/unit/limits/harness/limit_cases.h"

namespace saker::testing {
namespace {

std::string policy_refusal(const std::string& text) {
  return refusal_of(load_policy({.source = TempDirectory().write("p.yaml", text)}));
}

std::string domain_refusal(const std::string& name) {
  return policy_refusal("version: 1\nnetwork: {allow: ['" + name + ":443']}");
}

// Many files are several times quicker to make there.
TempDirectory directory_in_memory() {
  if (access("/dev/shm", W_OK) == 0) setenv("TMPDIR", "/dev/shm", 1);
  return {};
}

void make_files(const std::string& directory, size_t count) {
  std::filesystem::create_directories(directory);
  const UniqueFd handle(open(directory.c_str(), O_PATH | O_CLOEXEC));
  repeat(count, [&](uint32_t nth) {
    mknodat(handle.get(), std::to_string(nth).c_str(), S_IFREG | 0600, 0);
  });
}

// A directory is searched once for each component that can reach it, so few files will do.
std::string search_through(size_t entries) {
  constexpr size_t kVisits = 100;
  constexpr size_t kOnTheWay = kVisits * (kVisits - 1) / 2;
  const TempDirectory top = directory_in_memory();
  make_files(top / times(kVisits - 1, "a/"), (entries - kOnTheWay) / kVisits);
  make_files(top.path(), (entries - kOnTheWay) % kVisits);
  PathClause clause{{}, top.path()};
  repeat(kVisits, [&](uint32_t) { clause.pattern.insert(clause.pattern.end(), {"**", "a"}); });
  return refusal_of(existing_paths(clause));
}

// Whether the first of so many listeners is still the session's own.
std::string first_listener(size_t count, uint16_t family) {
  judging::OwnSockets own;
  const auto socket_at = [family](uint32_t nth) {
    const Endpoint place{IpAddress::parse("127.0.0.1").value(), static_cast<uint16_t>(nth + 1)};
    return Socket{
        .family = family, .type = SOCK_STREAM, .has_local = true, .local = place, .remote = place};
  };
  repeat(count, [&](uint32_t nth) {
    const std::string name = fmt::format("/{}", nth);
    own.learn_from({.type = EventType::kListen,
                    .has_result = true,
                    .fd = {.kind = FdKind::kSocket, .path = name, .socket = socket_at(nth)}});
  });
  return unless(family == AF_UNIX ? own.has_unix("/0") : own.has_ip_peer_of(socket_at(0)),
                "forgotten");
}

const std::vector<LimitCase> kPolicies = {
    {"A policy file", "larger than the limit",
     [](size_t n) {
       return policy_refusal(padded("version: 1\nfiles:\n  deny:\n" +
                                        numbered(16, "  - /a{0} #" + filler(n / 17) + "\n") + "#",
                                    n));
     }},
    {"Files and presets united", "more than 64 policies",
     [](size_t n) {
       const TempDirectory work;
       repeat(n, [&](uint32_t nth) {
         work.write(
             fmt::format("{}.yaml", nth),
             nth + 1 == n ? "version: 1" : fmt::format("version: 1\nextends: [{}.yaml]", nth + 1));
       });
       return refusal_of(load_policy({.source = work / "0.yaml"}));
     }},
    {"A policy's entries", "limit of 20000 entries",
     [](size_t n) {
       return policy_refusal("version: 1\nfiles:\n  deny:\n" + numbered(n, "  - /no/{0}\n"));
     }},
    {"An entry, with its variables filled in", "limit of 4095 bytes",
     [](size_t n) {
       return policy_refusal("version: 1\nfiles: {deny: [" +
                             padded(times(40, "/" + filler(99)), n, 'x') + "]}");
     }},
    {"A domain in an entry", "p.yaml:2",
     [](size_t n) { return domain_refusal(padded(times(4, filler(59) + "."), n, 'x')); }},
    {"One label of that domain", "p.yaml:2",
     [](size_t n) { return domain_refusal(filler(n) + ".test"); }},
    {"Symbolic links in one path", "a loop",
     [](size_t n) {
       const TempDirectory work;
       repeat(n, [&](uint32_t nth) {
         std::filesystem::create_symlink(std::to_string(nth + 1), work / std::to_string(nth));
       });
       return unless(PathResolver().resolve(work / "0") == work / std::to_string(n), "a loop");
     }},
    {"`limits.pids`", "1 to 4194304",
     [](size_t n) { return policy_refusal(fmt::format("version: 1\nlimits: {{pids: {}}}", n)); }},
    {"Ports that the judge knows as a session's own", "forgotten",
     [](size_t n) { return first_listener(n, AF_INET); }},
    {"Unix sockets that it knows so", "forgotten",
     [](size_t n) { return first_listener(n, AF_UNIX); }},
    {"Files that one pattern searches", "searches more than 2,000,000 files", search_through},
    {"Files that one pattern matches", "matches more than 10,000 files",
     [](size_t n) {
       const TempDirectory top = directory_in_memory();
       make_files(top.path(), n);
       return refusal_of(existing_paths({{}, top.path(), {"*"}}));
     }},
    {"Files of a clause that are checked for hard links", "may have links",
     [](size_t n) {
       const TempDirectory top = directory_in_memory();
       make_files(top.path(), n - 1);
       return unless(!may_have_other_links(top.path()), "may have links");
     },
     kUsualMebibytes, Runs::kOnlyWhenLong},
    {"Entries of a directory that a tmpfs stands in for", "not staged",
     [](size_t n) {
       const TempDirectory top;
       make_files(top.path(), n);
       return unless(StagedDirectory::is_possible(top.path(), geteuid()), "not staged");
     }},
    {"Paths and links that it looks up to place a session's policies", "cannot resolve",
     [](size_t n) {
       const TempDirectory top;
       BindingRecord record;
       SessionRoot root(UniqueFd(open(top.path().c_str(), O_PATH | O_CLOEXEC)), record);
       repeat(n >> 11U, [&](uint32_t nth) {
         root.target_of(padded(fmt::format("/absent/{}", nth), size_t{1} << 11U, '/'));
       });
       return refusal_of(root.status());
     }},
    {"A `.gitignore` that is read for the warning about masked files", "not read",
     [](size_t n) {
       const TempDirectory top;
       top.write(".git/HEAD", "");
       top.write(".gitignore", padded("a\n", n, '#'));
       return unless(!is_seen_by_git(top.write("a", "")), "not read");
     }},
};
const LimitTests kPoliciesTests("Policies", kPolicies);

std::string config_refusal(const std::string& text) {
  return refusal_of(load_config({.file = TempDirectory().write("saker.yaml", text)}));
}

// The size is the value of a setting.
Probe setting(const std::string& pattern) {
  return [pattern](size_t n) { return config_refusal(fmt::format(fmt::runtime(pattern), n)); };
}

Probe syslog_size(const std::string& url) {
  return [url](size_t n) {
    return refusal_of(outputs::make_sink(
        {.type = outputs::SinkType::kSyslog, .url = url, .max_message_bytes = n}));
  };
}

// A key and its certificate, which vouches for itself.
std::string dummy_pem() {
  const Handle<EVP_PKEY, EVP_PKEY_free> key(EVP_EC_gen("P-256"));
  const Handle<X509, X509_free> certificate(X509_new());
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  X509_set_pubkey(certificate.get(), key.get());
  X509_sign(certificate.get(), key.get(), EVP_sha256());
  const Handle<BIO, BIO_free> pem(BIO_new(BIO_s_mem()));
  PEM_write_bio_X509(pem.get(), certificate.get());
  PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(pem.get(), &text);
  return {text, size};
}

const std::vector<LimitCase> kConfiguration = {
    {"The configuration file", "larger than the limit",
     [](size_t n) { return config_refusal(padded("mode: audit\n#", n)); }},
    {"The largest `scope.max_sessions`", "1 to 65536", setting("scope: {{max_sessions: {}}}")},
    {"The largest `guests.max_guests`", "1 to 65536", setting("guests: {{max_guests: {}}}")},
    {"The largest `baselines.max_profiles`", "1 to 65536",
     setting("baselines: {{max_profiles: {}}}")},
    {"The largest `baselines.max_workloads`", "1 to 4096",
     setting("baselines: {{max_workloads: {}}}")},
    {"The largest `--buffer` or `--ring` of `saker-guest`", "1GiB",
     [](size_t n) {
       guest::Settings settings;
       return refusal_of(
           read_settings(std::vector{fmt::format("--buffer={}", std::bit_ceil(n))}, "", settings));
     }},
    {"The largest `ring_size`", "1GiB",
     [](size_t n) {
       return config_refusal(fmt::format("ring_size: {}MiB", std::bit_ceil(n) >> 20U));
     }},
    {"The path of a socket", "may have 107 bytes",
     [](size_t n) { return config_refusal("api: {socket: /" + filler(n - 1) + "}"); }},
    {"Outputs", "64 outputs",
     [](size_t n) {
       return config_refusal("outputs:\n" +
                             numbered(n, "- {{type: file, name: a{0}, path: /no/{0}}}\n"));
     }},
    {"An output's name", "64",
     [](size_t n) { return config_refusal("outputs: [{type: stdout, name: " + filler(n) + "}]"); }},
    {"The largest `keep_files`", "1 to 1000",
     setting("outputs: [{{type: file, path: /no/a, rotate_size: 1MiB, keep_files: {}}}]")},
    {"The largest `batch_size`", "1 to 10000",
     setting("outputs: [{{type: webhook, url: 'http://siem.invalid', batch_size: {}}}]")},
    {"The largest `max_message_size`", "to 262144 bytes", syslog_size("tcp://siem.invalid:514")},
    {"The same on a Unix socket", "to 131072 bytes", syslog_size("unix:/no/log")},
    {"Each PEM file of the API", "larger than the limit",
     [](size_t n) {
       const TempDirectory work;
       const std::string file = work.write("a.pem", padded(dummy_pem(), n));
       return refusal_of(read_tls_files({.certificate = file, .key = file, .client_ca = file}));
     }},
    {"The file of a token or password", "larger than the limit",
     [](size_t n) {
       return refusal_of(outputs::Secret{TempDirectory().write("token", filler(n))}.read());
     }},
    {"A Kafka `topic`", "at most 249",
     [](size_t n) {
       return refusal_of(outputs::make_sink({.type = outputs::SinkType::kKafka,
                                             .brokers = {"siem.invalid:9092"},
                                             .topic = filler(n)}));
     }},
};
const LimitTests kConfigurationTests("Configuration", kConfiguration);

std::string answer_refusal(const std::string& json) {
  return unless(static_cast<bool>(containers::JsonView::parse(json)), "refused");
}

constexpr const char* kStateStart = R"({"id": "a", "pid": 1, "bundle": "/no")";

// What the hook holds against a container, when it is allowed to do without the daemon.
std::string hook_refusal(const std::string& state) {
  const CommandResult hook =
      run_saker({"hook", "--socket", TempDirectory() / "none.sock"}, {.input = state});
  return hook.status == 0 ? "" : hook.err;
}

// Has so many namespaces, and nothing in them.
class EmptyContainerd final : public grpc::CallbackGenericService {
 public:
  explicit EmptyContainerd(size_t namespaces) {
    repeat(namespaces, [&](uint32_t nth) {
      list_ += containers::text_field(1, containers::text_field(1, std::to_string(nth)));
    });
  }

  grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext* call) override {
    searches += call->method().ends_with("/ListStream") ? 1 : 0;
    return &answers_.emplace_back(call->method().ends_with("Namespaces/List") ? list_ : "");
  }

  std::atomic<size_t> searches = 0;

 private:
  struct Answer final : grpc::ServerGenericBidiReactor {
    explicit Answer(const grpc::Slice& bytes) : message(&bytes, 1) {
      StartWriteAndFinish(&message, {}, grpc::Status::OK);
    }
    void OnDone() override {}

    grpc::ByteBuffer message;
  };

  std::string list_;
  std::deque<Answer> answers_;  // the client makes one call at a time
};

std::string searches_namespaces(size_t count) {
  const TempDirectory work;
  EmptyContainerd containerd(count);
  const auto server =
      grpc::ServerBuilder()
          .AddListeningPort("unix:" + work / "socket", grpc::InsecureServerCredentials())
          .RegisterCallbackGenericService(&containerd)
          .BuildAndStart();
  containers::RecordCache announced;
  containers::make_containerd_client(work / "socket", std::chrono::minutes(1))
      ->follow(announced, {});
  return unless(containerd.searches == count, "not searched");
}

const std::vector<LimitCase> kContainers = {
    {"A runtime's answer, or a bundle", "refused",
     [](size_t n) { return answer_refusal(padded("{}", n)); }},
    {"Its JSON's nesting", "refused",
     [](size_t n) { return answer_refusal(times(n, "[") + times(n, "]")); }},
    {"Its JSON's values", "refused",
     [](size_t n) { return answer_refusal("[0" + times(n - 1, ",0") + "]"); }},
    {"A container's or a pod's labels", "left out",
     [](size_t n) {
       containers::Record record;
       repeat(n, [&](uint32_t nth) { record.info.labels[std::to_string(nth)] = "a"; });
       trim(record);
       return unless(record.info.labels.size() == n, "left out");
     }},
    {"A container's mounts", "left out",
     [](size_t n) {
       containers::Record record;
       record.info.mounts.resize(n);
       trim(record);
       return unless(record.info.mounts.size() == n, "left out");
     }},
    {"State directories of runc and crun that hold no state yet", "not watched",
     [](size_t n) {
       const TempDirectory work = directory_in_memory();
       repeat(n, [&](uint32_t nth) {
         std::filesystem::create_directories(work / fmt::format("root/{}", nth));
       });
       containers::StateWatcher watcher({work / "root"});
       const std::string id(64, 'a');
       work.write("bundle/config.json",
                  fmt::format(R"({{"process": {{}}, "linux": {{"cgroupsPath": "/{}"}}}})", id));
       work.write("root/" + id + "/state.json",
                  fmt::format(R"({{"config": {{"labels": ["bundle={}"]}}}})", work / "bundle"));
       return unless(watcher.find_at({{"/top"}, "/top/" + id}, {}).has_value(), "not watched");
     }},
    {"The arguments in a container's header", "left out",
     [](size_t n) {
       containers::Record record{.launch = containers::Launch{std::vector<std::string>(n)}};
       trim(record);
       return unless(record.launch->command.size() == n, "left out");
     }},
    {"Each text about a container", "cut",
     [](size_t n) {
       containers::Record record{.info = {.image = filler(n)}};
       trim(record);
       return unless(record.info.image.size() == n, "cut");
     }},
    {"Containers remembered from one source", "forgotten",
     [](size_t n) {
       containers::RecordCache cache;
       const containers::Record record{.launch = containers::Launch{std::vector(16, filler(4096))}};
       repeat(n >> 16U, [&](uint32_t nth) { cache.put(std::to_string(nth), record); });
       return unless(cache.find("0").has_value(), "forgotten");
     }},
    {"containerd's namespaces", "not searched", searches_namespaces},
    {"A container's state", "over 2 MiB",
     [](size_t n) { return hook_refusal(padded(kStateStart, n - 1) + "}"); }},
    {"The values in that state", "more than 1000000 values",
     [](size_t n) {
       return hook_refusal(std::string(kStateStart) + R"(, "a": )" + times(n - 4, "[") +
                           times(n - 4, "]") + "}");
     }},
    {"The bundle's `config.json`", "not read",
     [](size_t n) {
       const TempDirectory bundle;
       bundle.write(
           "config.json",
           padded(
               R"({"process": {"user": {"uid": 0}}, "mounts": [{"source": "/no", "options": ["bind"]}]})",
               n));
       return unless(may_start_without_daemon({.bundle = bundle.path()}, "/no/api.sock"),
                     "not read");
     }},
    {"The values in that file", "not read",
     [](size_t n) {
       const TempDirectory bundle;
       bundle.write(
           "config.json",
           R"({"process": {"user": {"uid": 0}}, "mounts": [{"source": "/no", "options": ["bind"]}], "a": [0)" +
               times(n - 10, ",0") + "]}");
       return unless(may_start_without_daemon({.bundle = bundle.path()}, "/no/api.sock"),
                     "not read");
     }},
};
const LimitTests kContainersTests("Containers", kContainers);

}  // namespace
}  // namespace saker::testing
