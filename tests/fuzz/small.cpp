#include "api/hook/oci_state.h"
#include "baseline/baseline.h"
#include "containers/cgroup_names.h"
#include "containers/cgroup_place.h"
#include "containers/oci/bundle.h"
#include "containers/oci/spec.h"
#include "containers/runsc.h"
#include "containers/runtimes/answers.h"
#include "enforce/sandbox/git_ignore.h"
#include "event/constant_names.h"
#include "event/field.h"
#include "event/time_text.h"
#include "guest/agent/settings.h"
#include "outputs/delivery/progress.h"
#include "outputs/sinks/http/address.h"
#include "outputs/sinks/streams/endpoint.h"
#include "pipeline/node/binding/binding_record.h"
#include "pipeline/node/config.h"
#include "policy/load/entries.h"
#include "policy/load/git_directory.h"
#include "redact/redactor.h"
#include "redact/scanner.h"
#include "sessions/marks.h"
#include "sources/gvisor/runsc/state.h"
#include "sources/kernel/process_files.h"
#include "sys/byte_size.h"
#include "sys/cgroup.h"
#include "sys/escape.h"
#include "sys/files.h"
#include "sys/mount_table.h"
#include "sys/sha256.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/consumers.h"
#include "tests/fuzz/harness/scratch.h"
#include "tests/fuzz/harness/seeds.h"
#include "tests/unit/sessions/scene.h"

namespace saker::fuzz {
namespace {

using namespace std::string_literals;
using containers::JsonView, containers::MessageView, containers::text_field;

// The file, and then overrides.
void run_config(Text input) {
  const Pieces pieces(input);
  is_accepted(
      load_config({write_scratch("saker.yaml", pieces[0]), {pieces.begin() + 1, pieces.end()}}));
}

Texts config_seeds() {
  Texts seeds =
      contents_of({"packaging/saker.yaml"}) + literals_in({"tests/unit/config"}, ": ") +
      examples_in({"docs/configuration.md", "docs/outputs.md", "docs/sinks-http.md",
                   "docs/sinks-streams.md", "docs/microvms.md", "docs/daemon-baselines.md"},
                  "yaml");
  for (const std::string& text : literals_in({"tests/unit/config"}, "=")) {
    seeds.push_back(join_pieces({"", text}));
  }
  return seeds;
}

void run_words(Text input) {
  const std::string text(input);
  for (const auto& amount : {parse_duration(input), parse_moment(input, testing::kSceneStartNs)}) {
    TimeBuffer buffer;
    require(!amount || parse_rfc3339(format_rfc3339(*amount, buffer)) == amount, "a time changed");
  }
  require(parse_duration(input).value_or(0) >= 0, "a duration is negative");
  parse_byte_size(input);
  is_accepted(policy_load::parse_time_ns(input));
  is_accepted(policy_load::parse_memory_bytes(input));
  baseline::parse_share(input);
  parse_capabilities(input);
  is_accepted(parse_field(input));
  IpNetwork::parse(input);
  if (const auto address = IpAddress::parse(input)) {
    require(IpAddress::parse(address->to_string()) == address, "an address changed");
  }
  if (const Result<Cursor> cursor = Cursor::parse(input); is_accepted(cursor)) {
    require(must(Cursor::parse(cursor->text())).position == cursor->position, "a cursor changed");
  }
  is_accepted(outputs::Address::parse(text));
  outputs::Endpoint::parse(input, "514");
}

Texts word_seeds() {
  return {"1h30m",
          "2d",
          "250ms",
          "1.5GiB",
          "0.25%",
          "2026-01-02T03:04:05.000000006Z",
          "2026-01-02 03:04",
          "proc.aname[2]",
          "10.0.0.0/8",
          "::ffff:1.2.3.4",
          "[::1]:514",
          "CAP_CHOWN CAP_KILL",
          "https://user:dummy@siem.example:8088/a?b",
          Cursor{trail_tag("a"), {3, 4}}.text()};
}

void run_escapes(Text input) {
  require_printable(for_terminal(input));
  std::string json;
  append_json_string(json, input);
  require_json(json);
  require_same(bytes_from_json_text(JsonView::parse(json).text()), input);
}

Texts escape_seeds() { return literals_in({"tests/unit/sys/text_test.cpp"}); }

// An output's cursor, without its checksum.
void run_progress(Text input) {
  const std::string content = "saker cursor 1\n" + std::string(input);
  is_accepted(outputs::Progress::decode(input));
  const auto progress =
      outputs::Progress::decode(content + std::string(bytes_of(sha256({content}))));
  if (!is_accepted(progress)) return;
  require_same(must(outputs::Progress::decode(progress->encode())).encode(), progress->encode());
  for (const outputs::StormWindow& window : progress->windows) {
    if (window.first_counted) check_views(*window.first_counted);
  }
}

Texts progress_seeds() {
  const std::string file = contents_of({"tests/data/cursor-v1/siem.cursor"})[0];
  return {file, file.substr(0, file.size() - sizeof(Sha256Digest)).substr(file.find('\n') + 1)};
}

void use_container(std::optional<containers::Record> record) {
  if (!record) return;
  containers::apply_kubelet_labels(Labels(record->info.labels), record->info);
  containers::Record merged;
  merge(merged, *record);
  trim(merged);
  containers::CgroupPlace::of_sandboxed(merged).is_named_by(*record);
  containers::CgroupPlace({"/cg"}, "/cg/docker/a").enclosure_named_by(merged);
  const SessionHeader header{.id = "s1", .container = merged.info};
  check_views(SessionTracker().observe({.type = EventType::kSessionStart, .header = &header}));
}

// A spec, and runc's state, a hook's input or Podman's list. "@" stands for the bundle.
void run_bundle(Text input) {
  const Pieces files(input);
  const std::string bundle = scratch("store/c0ffee/userdata");
  std::string other(files[1]);
  if (const size_t at = other.find('@'); at != Text::npos) other.replace(at, 1, bundle);
  write_scratch("store/c0ffee/userdata/config.json", files[0]);
  write_scratch("store/containers.json", other);
  write_scratch("c0ffee/state.json", other);
  const auto stated = containers::read_state(scratch("c0ffee"));
  use_container(stated ? stated : containers::read_bundle(bundle, "c0ffee"));
  if (const auto starting = parse_oci_state(other); is_accepted(starting)) {
    may_start_without_daemon(*starting, "/run/saker/saker.sock");
  }
}

constexpr const char* kSampleSpec = R"({"process": {"args": ["sh"], "user": {"uid": 0},
  "capabilities": {"effective": ["CAP_KILL"], "bounding": ["CAP_SYS_ADMIN"]}},
  "mounts": [{"source": "/run/saker", "destination": "/b", "type": "bind", "options": ["rw"]}],
  "linux": {"cgroupsPath": "a.slice:crio:c0ffee", "namespaces": [{"type": "pid"}], "seccomp": {}},
  "annotations": %})";

Texts bundle_seeds() {
  Texts seeds;
  for (const std::string& annotations : literals_in({"tests/unit/containers"}, "{\"io.")) {
    std::string spec = kSampleSpec;
    spec.replace(spec.find('%'), 1, annotations);
    for (const char* other :
         {R"({"id": "c0ffee", "pid": 7, "bundle": "@", "cgroup-path": "/a", "annotations": {}})",
          R"({"config": {"labels": ["bundle=@"]}, "cgroup_paths": {"": "/sys/fs/cgroup/a"}})",
          R"([{"id": "c0ffee", "names": ["web"], "image": "i", "metadata": "{}"}])"}) {
      seeds.push_back(join_pieces({spec, other}));
    }
  }
  return seeds;
}

// runsc's state file, which is read again for two seconds unless it is JSON.
void run_runsc_state(Text input) {
  are_sentry_arguments(input);
  if (!JsonView::parse(input)) return;
  write_scratch("runsc/a_sandbox:a.state", input);
  const auto state = gvisor::read_container({scratch("runsc"), "a"}, "a");
  require(state.has_value(), "a state file was not read");
  check_views(SessionTracker().observe(
      {.type = EventType::kSessionStart, .header = &state->opening.header}));
}

Texts runsc_state_seeds() {
  std::string spec = kSampleSpec;
  spec.replace(spec.find('%'), 1, R"({"io.kubernetes.cri.container-name": "web"})");
  return {R"({"status": "running", "goferPid": 7, "sandbox": {"pid": 8}, "bundleDir": "/b",
              "createdAt": "2026-01-02T03:04:05Z", "spec": )" +
              spec + "}",
          "runsc-sandbox\0--root=/run\0boot\0a\0"s};
}

void run_docker(Text input) {
  const JsonView answer = JsonView::parse(input);
  if (!answer) return;
  containers::Record record = record_of_event(answer["Actor"]);
  merge(record, record_of_listing(answer));
  merge(record, record_of_inspection(answer));
  use_container(record);
}

Texts docker_seeds() {
  return {R"({"Id": "a", "Names": ["/web"], "Image": "a:1@sha256:b", "Labels": {"a": "b"},
             "State": "running", "Mounts": [{"Source": "/a", "Destination": "/b", "RW": true}],
             "NetworkSettings": {"Networks": {"n": {"IPAddress": "10.0.0.2"}}}})",
          R"({"Name": "/web", "Config": {"Image": "a"}, "HostConfig": {"CgroupParent": "a-b.slice"},
             "State": {"StartedAt": "2026-01-02T03:04:05Z"}})",
          R"({"Actor": {"ID": "a", "Attributes": {"name": "web", "image": "a"}}})"};
}

void run_grpc_answer(Text input) {
  const MessageView answer(input);
  containers::Record record = record_of_container(answer);
  apply_pod(answer[1], record.info);
  if (const auto announced = containers::record_of("default", answer[1])) merge(record, *announced);
  use_container(record);
}

Texts grpc_answer_seeds() {
  std::string spec = kSampleSpec;
  spec.replace(spec.find('%'), 1, "{}");
  const std::string pair = text_field(1, "a") + text_field(2, "b");
  return {
      text_field(1, text_field(1, "id") + text_field(2, pair) + text_field(12, pair) +
                        text_field(14, pair + containers::true_field(5))) +
          text_field(2, text_field(1, "info") + text_field(2, R"({"runtimeSpec":)" + spec + "}")),
      text_field(1, text_field(1, "id") + text_field(5, text_field(2, spec)))};
}

void run_cgroup_name(Text input) {
  const Pieces names(input);
  const std::string directory = "/cg/" + std::string(names[0]);
  for (const bool is_whole_host : {false, true}) {
    const SessionSite site = find_site({"/cg", is_whole_host}, directory);
    require(directory.starts_with(site.directory), "a site does not hold its cgroup",
            site.directory);
    find_nested_id(site, directory);
  }
  is_cgroup_of(names[0], names[1]);
  cgroup_directories(names[0], names[1]);
  without_octal_escapes(names[0]);
}

Texts cgroup_name_seeds() {
  Texts seeds = literals_in({"tests/unit/containers/cgroup_names_test.cpp"}, "/");
  for (std::string& seed : seeds) {
    for (const Text mark : {"{0}", "{}", "ID"}) {
      for (size_t at; (at = seed.find(mark)) != Text::npos;) seed.replace(at, mark.size(), 64, 'a');
    }
  }
  for (const std::string& table : literals_in({"tests/unit/sys/cgroup_test.cpp"}, " - ")) {
    seeds.push_back(join_pieces({table, "0::/a/b\n"}));
  }
  return seeds;
}

// Files that a workload can write, and a binding's record.
void run_small_file(Text input) {
  for (const uint32_t id : {0, 1000}) {
    for (const std::string& field : find_user_entry(input, id)) {
      require(field.size() <= ProcessFiles::kMaxFieldBytes, "an account's field is too long");
    }
  }
  write_scratch("tree/.git", input);
  write_scratch("tree/.gitignore", input);
  policy_load::git_common_directory(scratch("tree"));
  is_seen_by_git(scratch("tree/build/a.o"));

  const BindingRecords records(scratch());
  must(records.write(1, {}));
  write_scratch("bindings/1", must(read_file(scratch("bindings/1"), 100)).append(input));
  must(records.write(2, records.read(1)));
  require(records.read(2) == records.read(1), "a binding's record changed");
}

Texts small_file_seeds() {
  return literals_in({"tests/kernel/trees", "tests/kernel/containers"}, ":x:") +
         contents_of({".gitignore"}) +
         Texts{"gitdir: ../a/.git/worktrees/b\n", "**/build/\n!*.[oa]\n", "fact 1 2\nabc\n"};
}

// A command line, an environment and data.
void run_secrets(Text input) {
  static Redactor redactor;
  const Pieces texts(input);
  const ImageInfo image{.path = "/bin/sh", .arguments = texts[0], .environment = texts[1]};
  redactor.redacted({.type = EventType::kExecve, .image = &image});
  redactor.redacted({.type = EventType::kSendto, .data = texts[0]});
  const SessionHeader header{.labels = {{"a", std::string(texts[1])}},
                             .command = {texts.begin(), texts.end()}};
  redactor.redacted({.type = EventType::kSessionStart, .header = &header});
}

Texts secret_seeds() {
  Texts seeds = literals_in({"tests/unit/redact"}, " ");
  for (std::string& seed : seeds) {
    if (const size_t at = seed.find("{}"); at != Text::npos) seed.replace(at, 2, 36, 'x');
    seed = join_pieces({"sh\0-c\0"s + seed + '\0', "HOME=" + seed + '\0'});
  }
  return seeds;
}

void run_redaction_settings(Text input) {
  Result<RedactionSettings> settings = load_redaction_settings(write_scratch("redact.yaml", input));
  if (!is_accepted(settings)) return;
  settings->keeps_variable("HOME");
  settings->disabled = {"all"};  // the built-in patterns are slow to compile
  redact::Scanner(*settings).scrub(input);
}

Texts redaction_settings_seeds() {
  return literals_in({"tests/unit/redact"}, ": ") + examples_in({"docs/redaction.md"}, "yaml");
}

void run_mark(Text input) {
  const std::string path = mark_path(claim_from_hook(input).value_or(Claim{std::string(input)}));
  for (const std::string& text : {path, std::string(kMarkPathPrefix).append(input)}) {
    const auto mark = as_mark({.type = EventType::kOpenat,
                               .has_result = true,
                               .result = -ENOTDIR,
                               .texts = {testing::path_argument(text)}});
    require(mark || text != path, "a mark's path is no mark", text);
  }
}

Texts mark_seeds() {
  return literals_in({"tests/unit/sessions/marks_test.cpp", "tests/unit/cli/mark_test.cpp"});
}

// The kernel's command line, and then arguments.
void run_guest_settings(Text input) {
  const Pieces words(input);
  guest::Settings settings;
  is_accepted(read_settings(guest::without_kernel_words({words.begin() + 1, words.end()}, words[0]),
                            words[0], settings));
}

Texts guest_settings_seeds() {
  return literals_in({"tests/unit/guest_protocol"}, "saker.") +
         Texts{join_pieces({"quiet", "--channel", "vsock:9", "--wait=5s", "--", "sh"})};
}

}  // namespace

Target small_target() {
  const Texts containers = {"userspace/containers", "userspace/api/hook"};
  return {
      {"config",
       run_config,
       config_seeds,
       {"userspace/pipeline/node/config", "tests/unit/config"},
       true},
      {"words",
       run_words,
       word_seeds,
       {"userspace/sys/byte_size.cpp", "userspace/event/time_text.cpp"}},
      {"escapes", run_escapes, escape_seeds},
      {"cursor", run_progress, progress_seeds, {}, false, 0},
      {"bundle", run_bundle, bundle_seeds, containers, true},
      {"docker", run_docker, docker_seeds, containers},
      {"cri", run_grpc_answer, grpc_answer_seeds, containers, false, 0},
      {"cgroup", run_cgroup_name, cgroup_name_seeds, containers, true},
      {"files", run_small_file, small_file_seeds, {"userspace/enforce/sandbox/git_ignore.cpp"}},
      {"secrets",
       run_secrets,
       secret_seeds,
       {"userspace/redact", "userspace/sessions/interpreters.cpp"},
       true},
      {"redaction", run_redaction_settings, redaction_settings_seeds, {"userspace/redact"}},
      {"mark", run_mark, mark_seeds, {"userspace/sessions/hook_claims.cpp"}},
      {"guest-settings", run_guest_settings, guest_settings_seeds, {"userspace/guest/agent"}, true},
      {"runsc-state", run_runsc_state, runsc_state_seeds, containers}};
}

}  // namespace saker::fuzz
