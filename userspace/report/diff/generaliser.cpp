#include "report/diff/generaliser.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "event/arena_text.h"
#include "event/constant_names.h"
#include "event/fields/process_text.h"
#include "event/file_call.h"
#include "event/loopback.h"
#include "event/ports.h"
#include "report/path_kinds.h"

namespace saker {
namespace {

using Text = std::string_view;

constexpr size_t kTemplateLetters = 6;  // the XXXXXX of mkstemp
constexpr size_t kLongNumberDigits = 4;
constexpr size_t kLongSuffixDigits = 6;  // after letters, which spares ed25519
constexpr size_t kShortestHashDigits = 8;
constexpr size_t kMaxTemporaryNames = size_t{1} << 17;  // in one generation
constexpr size_t kMaxAncestors = 4;
constexpr uint32_t kFirstTellingPid = 10;  // a lower number is more often part of a name

bool is_digit(char c) { return absl::ascii_isdigit(c); }
bool is_letter(char c) { return absl::ascii_isalpha(c); }
bool is_alnum(char c) { return absl::ascii_isalnum(c); }
bool is_template_letter(char c) { return is_alnum(c) || c == '_'; }

inline Text leading(Text text, bool (*belongs)(char)) {
  return {text.begin(), std::ranges::find_if_not(text, belongs)};
}

// In a pid namespace, the numbers in these names are likely pids too.
Text leading_architecture(Text text) {
  constexpr Text kArchitectures[] = {"x86_64", "amd64", "aarch64", "arm64"};
  for (const Text architecture : kArchitectures) {
    if (text.starts_with(architecture)) return architecture;
  }
  return {};
}

size_t uuid_bytes(Text text) {
  constexpr Text kShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  const auto fits = [](char shape, char c) {
    return shape == 'x' ? absl::ascii_isxdigit(c) : c == '-';
  };
  return std::ranges::equal(kShape, text.substr(0, kShape.size()), fits) ? kShape.size() : 0;
}

// A hash, or letters and digits that alternate too often to be words.
bool looks_random(Text word) {
  if (word.size() < kShortestHashDigits) return false;
  if (std::ranges::all_of(word, absl::ascii_isxdigit)) return true;
  size_t breaks = 0;
  for (size_t i = 1; i < word.size(); ++i) {
    const bool starts_word = absl::ascii_islower(word[i - 1]) && absl::ascii_isupper(word[i]);
    breaks += starts_word || is_digit(word[i - 1]) != is_digit(word[i]) ? 1 : 0;
  }
  return breaks >= 4 && breaks * 4 >= word.size() && std::ranges::any_of(word, is_digit);
}

// With the numbers that go on from it, as in 2026-01-02T03:04:05.
size_t number_bytes(Text text) {
  size_t size = leading(text, is_digit).size();
  while (size + 1 < text.size() && Text("-_.:T").find(text[size]) != Text::npos) {
    const Text more = leading(text.substr(size + 1), is_digit);
    if (more.empty()) break;
    size += 1 + more.size();
  }
  return size;
}

// Nothing says where a template's fixed part ends, so every long run goes.
void append_template(std::string& out, Text name) {
  while (!name.empty()) {
    const Text run = leading(name, is_template_letter);
    const size_t size = std::max<size_t>(run.size(), 1);
    out += run.size() >= kTemplateLetters ? "*" : name.substr(0, size);
    name.remove_prefix(size);
  }
}

// As mktemp(1) and Python name theirs.
bool has_default_template(Text name) {
  const auto is = [&](Text start, size_t letters) {
    return name.starts_with(start) &&
           leading(name.substr(start.size()), is_template_letter).size() == letters;
  };
  return is("tmp.", 10) || is("tmp", 8);
}

void append_endpoint(std::string& out, const Endpoint& end, Text domain, bool may_be_ephemeral) {
  IpAddress::TextBuffer buffer;
  const bool has_brackets = domain.empty() && !end.address.is_v4();
  out.append(has_brackets ? "[" : "").append(domain.empty() ? end.address.format(buffer) : domain);
  out.append(has_brackets ? "]:" : ":");
  out += may_be_ephemeral && end.port >= kFirstEphemeralPort ? "*" : std::to_string(end.port);
}

size_t hash_of(Text path) { return std::hash<Text>()(path); }

}  // namespace

void Generaliser::learn(const Observation& observation) {
  learn_names(observation);
  learn_pids(observation.process);
}

void Generaliser::learn_names(const Observation& observation) {
  learn_roots(observation);
  learn_temporary(observation);
}

void Generaliser::learn_roots(const Observation& observation) {
  const SessionHeader& header = observation.session->header();
  if (!std::exchange(has_begun_, true)) add_root(header.workspace, "${WORKSPACE}");
  // The first program's environment is the operator's; later ones are the workload's to choose.
  if (has_seen_exec_ || observation.process == nullptr || !observation.process->image) return;
  const Image& image = *observation.process->image;
  if (filename_of(image.path) == "env") return;  // which only prepares that of the next
  has_seen_exec_ = true;
  add_root(fields::find_variable(image, "HOME"), "${HOME}");
  if (const User* user = observation.session->find_user(observation.thread->credentials.uid)) {
    add_root(user->home, "${HOME}");
  }
  tmpdir_ = absolute_path(*observation.arena, "/", fields::find_variable(image, "TMPDIR"));
  if (!is_below(tmpdir_, header.workspace) && tmpdir_ != "/tmp") add_root(tmpdir_, "/tmp");
}

void Generaliser::add_root(Text directory, Text variable) {
  while (directory.ends_with('/')) directory.remove_suffix(1);
  if (directory.starts_with('/')) roots_.push_back({std::string(directory), variable});
}

void Generaliser::learn_pids(const Process* process) {
  pids_.clear();
  for (size_t i = 0; process != nullptr && i <= kMaxAncestors; ++i) {
    if (process->info.vpid >= kFirstTellingPid) pids_.push_back(process->info.vpid);
    process = process->parent.get();
  }
}

void Generaliser::learn_temporary(const Observation& observation) {
  constexpr int64_t kExclusive = 0200;
  constexpr int64_t kAsMkstemp = open_flag::kReadWrite | open_flag::kCreate | kExclusive;
  const Event& event = *observation.event;
  const bool is_mkdir = event.type == EventType::kMkdir || event.type == EventType::kMkdirat;
  const bool is_new_file = is_open(event.type) && (open_flags(event) & kAsMkstemp) == kAsMkstemp;
  if (!succeeded(event) || !(is_mkdir || is_new_file)) return;
  const Param* mode = find_param(event.type, "mode");
  if ((argument_of(event, mode) & 0777) != (is_mkdir ? 0700 : 0600)) return;

  const Text path = path_in_slot(*observation.arena, event, 0);
  const Text name = filename_of(path);
  const bool is_word =
      std::ranges::none_of(name, [](char c) { return is_digit(c) || absl::ascii_isupper(c); });
  const bool is_expected = is_temporary_directory(directory_of(path)) || has_default_template(name);
  if ((is_mkdir && is_word && !is_expected) || !sensitive_to_change(path).empty()) return;
  if (temporary_.size() >= kMaxTemporaryNames) older_temporary_ = std::exchange(temporary_, {});
  temporary_.insert(hash_of(path));
  if (!event.fd.path.empty()) temporary_.insert(hash_of(event.fd.path));
}

bool Generaliser::is_temporary_directory(Text directory) const {
  return directory == "/tmp" || directory == "/var/tmp" || directory == "/dev/shm" ||
         (directory == tmpdir_ && tmpdir_ != "/");
}

bool Generaliser::was_made_temporary(Text path) const {
  if (temporary_.empty()) return false;
  const size_t hash = hash_of(path);
  return temporary_.contains(hash) || older_temporary_.contains(hash);
}

bool Generaliser::is_variable_number(Text digits, Text directory) const {
  if (is_temporary_directory(directory)) return true;
  if (directory == "/proc" || directory == "/dev/pts" ||
      (directory.starts_with("/proc/") && directory.ends_with("/task"))) {
    return true;
  }
  if (directory.starts_with("/usr/") || directory.starts_with("/lib"))
    return false;  // lib64, gcc/12
  uint32_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return std::ranges::find(pids_, number) != pids_.end();
}

// The last name in `path`, which begins at `start`.
void Generaliser::append_name(std::string& out, Text path, size_t start) const {
  Text name = path.substr(start);
  const Text directory = path.substr(0, start == 0 ? 0 : start - 1);
  if (was_made_temporary(path) ||
      (is_temporary_directory(directory) && has_default_template(name))) {
    return append_template(out, name);
  }
  for (bool starts_word = true; !name.empty();) {
    if (const Text architecture = leading_architecture(name); !architecture.empty()) {
      out += architecture;
      name.remove_prefix(architecture.size());
      starts_word = false;
      continue;
    }
    size_t size = starts_word ? uuid_bytes(name) : 0;
    const Text word = starts_word ? leading(name, is_alnum) : "";
    const Text digits = leading(name, is_digit);
    if (size == 0 && word != digits && looks_random(word)) size = word.size();
    const bool is_long = digits.size() >= (starts_word ? kLongNumberDigits : kLongSuffixDigits);
    if (size == 0 && !digits.empty() && (is_long || is_variable_number(digits, directory))) {
      size = number_bytes(name);
    }
    const size_t plain = digits.empty() ? leading(name, is_letter).size() : digits.size();
    const Text part = name.substr(0, size > 0 ? size : std::max<size_t>(plain, 1));
    out += size > 0 ? "*" : part;
    starts_word = !is_alnum(part.back());
    name.remove_prefix(part.size());
  }
}

void Generaliser::append_path(std::string& out, Text path) const {
  const Root* nearest = nullptr;
  for (const Root& root : roots_) {
    const bool is_nearer = nearest == nullptr || root.directory.size() > nearest->directory.size();
    if (is_nearer && (path == root.directory || is_below(path, root.directory))) nearest = &root;
  }
  if (nearest != nullptr) out += nearest->variable;
  for (size_t start = nearest != nullptr ? nearest->directory.size() : 0; start < path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    append_name(out, path.substr(0, end), start);
    if (end < path.size()) out += '/';
    start = end + 1;
  }
}

void Generaliser::append_listener(std::string& out, const Endpoint& local) {
  append_endpoint(out, local, "", true);
}

void Generaliser::append_peer(std::string& out, const Endpoint& peer, Text domain) {
  append_endpoint(out, peer, domain, is_loopback(peer.address));
}

}  // namespace saker
