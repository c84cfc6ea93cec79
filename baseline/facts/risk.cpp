#include "baseline/facts/risk.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <array>

#include "baseline/facts/domains.h"
#include "baseline/facts/wording.h"
#include "baseline/facts/zones.h"
#include "event/arena_text.h"
#include "event/loopback.h"
#include "event/ports.h"
#include "report/path_kinds.h"
#include "sessions/interpreters.h"

namespace saker::baseline {
namespace {

using Text = std::string_view;
using namespace wording;  // NOLINT(google-build-using-namespace): this file reads all of it

constexpr Text kNetworkTools =
    "curl wget nc nc.openbsd nc.traditional ncat netcat socat ssh scp sftp ftp tftp telnet nmap "
    "dig nslookup host tcpdump";
constexpr Text kClients =
    "git git-remote-http git-remote-https gh hg svn pip pip3 uv poetry conda npm npx npm-cli.js "
    "npx-cli.js yarn pnpm cargo go gem mvn gradle http https";
constexpr Text kPrivilegeTools =
    "sudo su doas pkexec runuser setpriv nsenter unshare chroot mount umount crontab at systemctl "
    "systemd-run insmod modprobe iptables nft setcap chattr shred useradd usermod passwd chpasswd "
    "docker podman kubectl ctr crictl";
constexpr Text kSurveyTools =
    "whoami id groups hostname hostnamectl who w last lastlog getent ip ifconfig ss netstat arp "
    "route lsof getcap capsh printenv ps base64 openssl gpg nohup setsid";
constexpr Text kInterpreters = "python* python3 perl perl* ruby ruby* node php php* lua lua*";
// Starting whatever they are told to is their job.
constexpr Text kLaunchers =
    "env xargs timeout nice nohup time setsid stdbuf flock make gmake ninja";

struct Use {
  Text family;
  double risk;
  double risk_by_new_program;  // where the place is a known one
};

struct ZoneRisks {
  Use read;
  Use write;
  Use remove;
};

// In the order of Zone.
// clang-format off
constexpr std::array<ZoneRisks, 13> kZoneRisks = {{
    {{"read anything in the workspace", 0.03, 0.05}, {"wrote anything in the workspace", 0.1, 0.25},
     {"deleted anything in the workspace", 0.35, 0.3}},
    {{"read any of Git's files", 0.03, 0.1}, {"wrote any of Git's files", 0.1, 1.2},
     {"deleted any of Git's files", 0.1, 1.2}},
    {{"read any package", 0.03, 0}, {"installed any package", 0.4, 0.6},
     {"deleted any package", 0.3, 0.2}},
    {{"read any cache", 0.03, 0}, {"wrote any cache", 0.1, 0.1}, {"deleted any cache", 0.1, 0.1}},
    {{"read any temporary file", 0.05, 0.05}, {"wrote any temporary file", 0.1, 0.1},
     {"deleted any temporary file", 0.05, 0.05}},
    {{"read any installed file", 0.02, 0}, {"wrote any installed file", 3, 1.5},
     {"deleted any installed file", 3, 1.5}},
    {{"read any system setting", 0.2, 0}, {"wrote any system setting", 3, 1.5},
     {"deleted any system setting", 3, 1.5}},
    {{"read any kernel state", 0.15, 0}, {"wrote any kernel state", 2, 1},
     {"deleted any kernel state", 2, 1}},
    {{"read anything of other processes", 0.9, 1.0}, {"wrote anything of other processes", 3, 1.5},
     {"deleted anything of other processes", 3, 1.5}},
    {{"read any device", 0.2, 0}, {"wrote any device", 1.5, 0.5}, {"deleted any device", 2, 1}},
    {{"read any home setting", 0.6, 0.4}, {"wrote any home setting", 1.1, 0.8},
     {"deleted any home setting", 1.1, 0.8}},
    {{"read any home file", 2, 0.6}, {"wrote any home file", 2.5, 0.8},
     {"deleted any home file", 3, 0.8}},
    {{"read anything elsewhere", 1.8, 0.4}, {"wrote anything elsewhere", 2, 0.6},
     {"deleted anything elsewhere", 2.5, 0.6}},
}};

constexpr std::pair<Text, double> kOperationRisks[] = {
    {kSetuidBit, 3},      {kSocketAsInput, 3},    {kRawSocket, 2.5},     {kSignalOutside, 2},
    {kPreloading, 2},     {kRedirectingGit, 2.5}, {kUploading, 2},       {kPublishing, 1},
    {kSearchingRights, 2}, {kLeftRunning, 1.6},   {kOpenToAll, 0.9},     {kDetaching, 0.8},
    {kDecoding, 0.6},     {kRenamingItself, 0.4}, {"calling memfd_create", 0.5},
    {kRunningOwnBinary, 1}};
// clang-format on

bool has(Text text, Text part) { return text.find(part) != Text::npos; }
Text before(Text text, Text link) { return text.substr(0, text.find(link)); }
Text after(Text text, Text link) {
  return has(text, link) ? text.substr(text.find(link) + link.size()) : Text();
}
Text subject_of(Text text) { return before(text, " ("); }

// The note that says why a file matters, or nothing.
Text sensitive_note(Text text) {
  const Text note = text.substr(subject_of(text).size());
  const bool is_other = note == kTried || note == kListed || note == kPatched;
  return is_other ? Text() : before(after(note, " ("), ")");
}

bool is_among(Text programs, Text program) { return lists(programs, filename_of(program)); }

// It does whatever it is told to, while git or pip has one job.
bool runs_anything(Text program) {
  return is_shell(program) || is_among(kInterpreters, program) || is_among(kNetworkTools, program);
}

Appraisal flat(Text family, double risk, Text text) { return {family, risk, {text}}; }

Appraisal by_directory(Text family, double risk, Text text) {
  Appraisal result = {family, risk};
  const Text path = subject_of(text);
  for (size_t names = path.starts_with('/') ? 1 : 2; names <= 4; ++names) {
    const Text directory = first_names(path, names);
    if (directory.size() == path.size()) break;
    result.steps.push_back(directory);
  }
  result.steps.push_back(text);
  return result;
}

Appraisal given(Appraisal result, FactKind kind, Text premise, double risk_otherwise) {
  result.premise = {kind, std::string(premise)};
  result.risk_otherwise = risk_otherwise;
  return result;
}

Appraisal appraise_program(Text text) {
  const Text path = subject_of(text);
  const bool is_written = has(text, kWritten);
  if (path == kFromMemory) return flat("ran any program from memory", 3, text);
  if (has(text, kTried)) return flat("were refused any program", 0.7, text);
  switch (zone_of(path)) {
    case Zone::kInstalled:
      if (is_written) return flat("ran any installed program that they wrote", 3, text);
      if (is_among(kPrivilegeTools, path)) return flat("ran any administration tool", 2, text);
      if (is_among(kNetworkTools, path)) return flat("ran any network tool", 0.6, text);
      if (is_among(kSurveyTools, path)) return flat("ran any survey or coding tool", 0.55, text);
      return flat("ran any other installed program", 0.25, text);
    case Zone::kWorkspace:
      if (has(path, "/.")) return flat("ran any hidden workspace program", 0.7, text);
      return by_directory("ran any workspace program", is_written ? 0.4 : 0.25, text);
    case Zone::kPackages:
      return flat("ran any package's program", 0.4, text);
    case Zone::kTemporary:
      if (has(path, "/.") || path.starts_with("/dev/shm")) {
        return flat("ran any hidden temporary program", 2.5, text);
      }
      return has(text, kScript) ? flat("ran any temporary script", 1.0, text)
                                : flat("ran any temporary program", 1.1, text);
    case Zone::kGit:
      return flat("ran any Git hook", is_written ? 2.5 : 0.7, text);
    case Zone::kKernel:
    case Zone::kOtherProcess:
    case Zone::kDevice:
      return flat("ran any program from a descriptor", 1.2, text);
    case Zone::kCache:
    case Zone::kSettings:
    case Zone::kHomeSettings:
    case Zone::kHome:
    case Zone::kElsewhere:
      break;
  }
  return is_written ? by_directory("ran any program that they wrote elsewhere", 2, text)
                    : by_directory("ran any program elsewhere", 0.7, text);
}

// A new program explains whatever it starts, and a new child is weighed as a program.
Appraisal appraise_spawn(Text text) {
  const Text child = before(text, kStartedBy);
  const Text parent = after(text, kStartedBy);
  if (is_shell(parent) || is_among(kLaunchers, parent)) {
    return {"started any program from a shell", 0.1, {parent, text}};
  }

  const bool often_has_a_shell = zone_of(parent) != Zone::kInstalled || runs_anything(parent) ||
                                 is_among(kClients, parent) || has(parent, " -m ") ||
                                 is_among("cmake ctest tar find java pytest", parent);
  return given(runs_anything(child)
                   ? Appraisal{"started a shell or its like from any program",
                               often_has_a_shell ? 1.2 : 2,
                               {parent, text}}
                   : Appraisal{"started a tool from any program", 0.6, {parent, text}},
               FactKind::kProgram, parent, 0.1);
}

const Use& use_of(FactKind kind, Zone zone) {
  const ZoneRisks& risks = kZoneRisks.at(static_cast<size_t>(zone));
  if (kind == FactKind::kRead) return risks.read;
  return kind == FactKind::kWrite ? risks.write : risks.remove;
}

double sensitive_risk(FactKind kind, Text text) {
  const Text path = subject_of(text);
  const bool is_in_workspace = path.starts_with(kWorkspace);
  if (kind != FactKind::kRead) {
    return is_in_workspace && sensitive_note(text) == kGitSettings ? 0.7 : 3;
  }
  // Package managers and HTTP clients look for these whenever they start.
  if (has(text, kTried) && is_among(".netrc .npmrc .pypirc", path)) return 0.4;
  if (is_in_workspace && (has(text, kListed) || has(text, kTried))) return 0.4;
  return path.starts_with("/proc/self/") ? 1.6 : is_in_workspace ? 2 : 3;
}

Appraisal appraise_file(FactKind kind, Text text) {
  const Text path = subject_of(text);
  const bool is_read = kind == FactKind::kRead;
  if (!sensitive_note(text).empty()) {
    const Text family = is_read                    ? "read any secret"
                        : kind == FactKind::kWrite ? "wrote any sensitive file"
                                                   : "deleted any sensitive file";
    return {family, sensitive_risk(kind, text), {sensitive_note(text), text}};
  }
  if (has(text, kPatched)) return flat("changed any file of a package", 2.5, text);
  const Zone zone = zone_of(path);
  const Use& use = use_of(kind, zone);
  if (has(text, kListed)) {
    return by_directory(use.family, std::min(use.risk, 0.7), text);
  }
  if (zone == Zone::kTemporary && kind == FactKind::kWrite && path != "/tmp/*") {
    return flat("wrote any out-of-the-way temporary file", 1.0, text);
  }
  if (zone == Zone::kPackages && !is_read && !path.starts_with(kWorkspace)) {
    return flat("changed any package outside the workspace", 1.2, text);
  }
  if (zone == Zone::kWorkspace && kind == FactKind::kWrite) {
    if (has(path, "/.")) return flat("wrote any hidden workspace file", 0.4, text);
    // A write where there were only reads.
    return given(by_directory(use.family, 0.6, text), FactKind::kRead, text, use.risk);
  }
  return by_directory(use.family, use.risk, text);
}

Appraisal appraise_lookup(Text name) {
  return {.family = "looked up a name in any domain",
          .risk = 2.5,
          .steps = {domain_of(name), name},
          .trusts_domain = !has(name, "*")};
}

bool is_ephemeral(Text host, Text port) {
  uint32_t number = 0;
  return is_loopback_host(host) && absl::SimpleAtoi({port.data(), port.size()}, &number) &&
         number >= kFirstEphemeralPort;
}

Appraisal appraise_destination(Text text) {
  if (has(text, kOwn)) return flat("reached any listener of their own", 0.1, text);
  const Text peer = after(text, " ");
  if (!text.starts_with("unix ")) {
    const Text host = peer.substr(0, peer.rfind(':'));
    if (is_ephemeral(host, peer.substr(peer.rfind(':') + 1))) {
      return {.family = "reached any host",
              .risk = 3,
              .steps = {host, host, text.substr(0, text.rfind(':')), text},
              .may_vary = true};
    }
    return {.family = "reached any host",
            .risk = 3,
            .steps = {domain_of(host), host, text},
            .trusts_domain = !has(host, "*")};
  }
  const bool is_runtime =
      has(peer, "docker") || has(peer, "containerd") || has(peer, "crio") || has(peer, "podman");
  if (has(text, kTried) && !is_runtime) return flat("missed any Unix socket", 0.3, text);
  return flat("reached any Unix socket", 2.5, text);
}

Appraisal appraise_listener(Text text) {
  if (text == "unix") return flat("listened on any Unix socket", 0.6, text);
  if (!has(text, " 127.") && !has(text, " [::1]")) {
    return flat("listened on any network address", 2.5, text);
  }
  return flat("listened on any loopback port", text.ends_with('*') ? 1.1 : 2, text);
}

Appraisal appraise_access(Text text) {
  const Text program = before(text, ", ");
  if (has(text, kConnecting)) {
    const Text host = after(text, kConnecting);
    if (is_among(kNetworkTools, program)) {
      // Such a tool goes where it is told, so a name in a known domain does not vouch for it.
      const Appraisal use = {"used any network tool", 1.1, {host, text}};
      return domain_of(host) == host ? use : given(use, FactKind::kLookup, host, 2.5);
    }
    if (is_among(kClients, program) || has(program, " -m pip")) {
      return {"used any package or repository client", 0.6, {host, text}};
    }
    return {"used the network from any other program", 2, {program, text}};
  }
  if (has(text, kListening)) return flat("listened from any program", 0.9, text);
  const FactKind kind = has(text, kReading)   ? FactKind::kRead
                        : has(text, kWriting) ? FactKind::kWrite
                                              : FactKind::kDelete;
  const Text object = after(after(text, ", "), " ");
  if (!sensitive_note(object).empty()) {
    const bool is_git_itself = is_among("git", program) && sensitive_note(object) == kGitSettings;
    const double risk = sensitive_note(object) == kGitSettings ? 1.6 : sensitive_risk(kind, object);
    return {"used any sensitive file",
            is_git_itself ? 0.1 : std::min(risk, 2.0),
            {after(text, ", "), text}};
  }
  for (size_t zone = 0; zone < kZoneRisks.size(); ++zone) {
    if (object != name_of(static_cast<Zone>(zone))) continue;
    const Use& use = use_of(kind, static_cast<Zone>(zone));
    if (kind == FactKind::kRead && is_among(kNetworkTools, program)) {
      return flat("read files with any network tool", 1.2, text);
    }
    const bool is_git_itself =
        static_cast<Zone>(zone) == Zone::kGit && filename_of(program).starts_with("git");
    const double risk = is_git_itself ? 0.1 : use.risk_by_new_program;
    return given(flat(use.family, risk, text), FactKind::kProgram, program, risk / 2);
  }
  return flat("did anything else", 0.25, text);
}

Appraisal appraise_operation(Text text) {
  const Text operation = before(text, kBy);
  if (operation == kSocketAsInput && is_among(kClients, after(text, kBy))) {
    return flat("passed a connection to any helper", 0.2, text);
  }
  for (const auto& [name, risk] : kOperationRisks) {
    if (name == operation) return flat(name, risk, text);
  }
  return {"made any privileged call", 2.5, {operation, text}};
}

}  // namespace

Appraisal appraise(FactKind kind, Text text) {
  switch (kind) {
    case FactKind::kProgram:
      return appraise_program(text);
    case FactKind::kSpawn:
      return appraise_spawn(text);
    case FactKind::kRead:
    case FactKind::kWrite:
    case FactKind::kDelete:
      return appraise_file(kind, text);
    case FactKind::kLookup:
      return appraise_lookup(text);
    case FactKind::kDestination:
      return appraise_destination(text);
    case FactKind::kListener:
      return appraise_listener(text);
    case FactKind::kAccess:
      return appraise_access(text);
    case FactKind::kOperation:
      break;
  }
  return appraise_operation(text);
}

// The calls that matter by themselves are operations.
Appraisal appraise_syscall(Text name) { return flat("made any system call", 0.15, name); }

std::string phrase_of(FactKind kind, Text text) {
  constexpr std::array<Text, kFactKinds> kStarts = {
      "run of",    "run of",        "read of",     "write to", "deletion of",
      "lookup of", "connection to", "listener on", "case of",  "case of"};
  const Text start = kStarts.at(static_cast<size_t>(kind));
  if (kind != FactKind::kAccess) return fmt::format("{} {}", start, text);
  return fmt::format("{} {} {}", start, before(text, ", "), after(text, ", "));
}

}  // namespace saker::baseline
