#include "redact/scanner.h"

#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <array>

#include "event/byte_vector.h"
#include "redact/built_ins.h"
#include "redact/private_keys.h"

namespace saker::redact {
namespace {

// Each search is linear, but a regex can be written so that every match looks to the text's end.
constexpr size_t kMaxConfiguredMatches = 1024;
constexpr size_t kMaxConfiguredInstructions = 2'000'000;

RE2::Options byte_options() {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  return options;
}

std::string expanded(std::string_view regex) {
  std::string secret_byte = "[^\\x00-\\x20";
  for (const char c : kShellSyntax) secret_byte += {'\\', c};
  secret_byte += ']';
  std::string text;
  for (const char c : regex) text += c == '~' ? secret_byte : std::string(1, c);
  return text;
}

struct Pattern {
  std::string kind;
  std::string source;
  bool is_configured = false;
  std::unique_ptr<RE2> regex;  // compiled when a text first may match
};

// After a flag, an empty argument is the value, and another flag is none.
bool follows_no_value(std::string_view lead, std::string_view value) {
  const bool is_own_word = lead.ends_with(' ') || lead.ends_with('\0');
  return lead.ends_with(std::string_view("\0\0", 2)) || (is_own_word && value.starts_with('-'));
}

}  // namespace

std::string fault_of(const std::string& regex, size_t& instructions) {
  const RE2 compiled(regex, byte_options());
  if (!compiled.ok()) return compiled.error();
  instructions += compiled.ProgramSize();
  if (instructions > kMaxConfiguredInstructions) {
    return "with it, the patterns pass the limit of " + std::to_string(kMaxConfiguredInstructions) +
           " instructions; use fewer counted repeats";
  }
  if (RE2::FullMatch("", compiled)) return "it matches an empty text";
  if (compiled.NumberOfCapturingGroups() > 1) {
    return "it has several groups; keep one around the secret, and write the others as (?:...)";
  }
  return {};
}

void append_replacement(std::string& out, std::string_view kind) {
  out.append("[redacted:").append(kind).append("]");
}

struct Scanner::State {
  void add(std::string_view kind, std::string source, bool is_configured) {
    any.Add(source, nullptr);
    patterns.push_back({std::string(kind), std::move(source), is_configured});
  }

  // Leaves in `matching` the patterns that may match. One pass rules out nearly every text.
  void sift() {
    matching.clear();
    RE2::Set::ErrorInfo error{};
    if (patterns.empty()) return;
    if (can_sift && !any.Match(spaced, nullptr, &error) && error.kind == RE2::Set::kNoError) return;
    if (can_sift && any.Match(spaced, &matching))
      return std::sort(matching.begin(), matching.end());
    for (size_t i = 0; i < patterns.size(); ++i) matching.push_back(static_cast<int>(i));
  }

  void propose(Pattern& pattern, std::string_view text) {
    if (!pattern.regex) pattern.regex = std::make_unique<RE2>(pattern.source, byte_options());
    const int group = pattern.regex->NumberOfCapturingGroups() > 0 ? 1 : 0;
    const auto offset = [&](const char* at) { return static_cast<size_t>(at - spaced.data()); };
    std::array<re2::StringPiece, 2> found;
    size_t left = pattern.is_configured ? kMaxConfiguredMatches : text.size();
    for (size_t at = 0; left-- > 0 && at < text.size();) {
      if (!pattern.regex->Match(spaced, at, text.size(), RE2::UNANCHORED, found.data(),
                                group + 1)) {
        return;
      }
      const size_t start = offset(found[0].data());
      at = start + std::max<size_t>(found[0].size(), 1);
      if (pattern.kind == kPrivateKeyKind) {
        at = propose_key_lines(text, at, secrets);
      } else if (!found[group].empty()) {
        const size_t begin = offset(found[group].data());
        if (follows_no_value(text.substr(start, begin - start), text.substr(begin))) {
          at = begin - 1;
        } else {
          secrets.push_back({{begin, begin + found[group].size()}, pattern.kind});
        }
      }
    }
  }

  std::vector<Pattern> patterns;
  RE2::Set any{byte_options(), RE2::UNANCHORED};
  bool can_sift = false;
  std::string spaced;
  std::vector<int> matching;
  std::vector<Secret> secrets;
  std::string scrubbed;
};

Scanner::Scanner(const RedactionSettings& settings) : state_(std::make_unique<State>()) {
  State& state = *state_;
  for (const SecretPattern& pattern : settings.patterns)
    state.add(pattern.name, pattern.regex, true);
  if (!settings.disables(kPrivateKeyKind)) {
    state.add(kPrivateKeyKind, std::string(kPrivateKeyHeading), false);
  }
  for (const BuiltInPattern& pattern : built_in_patterns()) {
    if (!settings.disables(pattern.kind)) state.add(pattern.kind, expanded(pattern.regex), false);
  }
  state.can_sift = !state.patterns.empty() && state.any.Compile();
}

Scanner::~Scanner() = default;

std::string_view Scanner::scrub(std::string_view text, const CommandParts& parts) {
  State& state = *state_;
  state.spaced.resize(text.size());
  copy_with_spaces_for_nuls(text, state.spaced.data());
  state.sift();
  if (state.matching.empty()) return text;
  state.secrets.clear();
  for (const int index : state.matching) state.propose(state.patterns[index], text);
  hold_to_bounds(text, parts, state.secrets);
  if (state.secrets.empty()) return text;

  state.scrubbed.clear();
  size_t copied = 0;
  for (const Secret& secret : state.secrets) {
    state.scrubbed += text.substr(copied, secret.range.begin - copied);
    append_replacement(state.scrubbed, secret.kind);
    copied = secret.range.end;
  }
  return state.scrubbed += text.substr(copied);
}

}  // namespace saker::redact
