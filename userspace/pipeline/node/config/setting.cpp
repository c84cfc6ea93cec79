#include "pipeline/node/config/setting.h"

#include <strings.h>

#include <algorithm>
#include <charconv>

#include "event/time_text.h"
#include "pipeline/node/config/tree.h"
#include "sys/byte_size.h"

namespace saker::config {
namespace {

using detect::YamlNode;

bool is_text(const YamlNode& node) {
  return node.is_scalar() && node.text.find('\0') == std::string::npos;
}

bool is_any_of(const YamlNode& node, std::initializer_list<const char*> words) {
  return std::ranges::any_of(
      words, [&](const char* word) { return strcasecmp(node.text.c_str(), word) == 0; });
}

std::optional<uint32_t> parse_count(std::string_view text) {
  uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end()) return {};
  return count;
}

std::string described(const YamlNode& node) {
  constexpr size_t kShownBytes = 100;
  if (node.is_null()) return "empty";
  if (node.is_sequence()) return node.items.empty() ? "an empty list" : "a list";
  if (node.is_map()) return "a mapping";
  return fmt::format("'{}{}'", node.text.substr(0, kShownBytes),
                     node.text.size() > kShownBytes ? "..." : "");
}

// The place, in `names`, of the one key of a mapping.
Result<size_t> only_key(const YamlNode& node, const std::vector<std::string_view>& names) {
  if (node.entries.size() != 1) {
    return fault(node,
                 "each entry of rules has one of enable and disable, and below it one of rule and "
                 "tag, as in `- disable: {tag: posture}`");
  }
  const YamlNode& key = *node.entries[0].key;
  const auto found = std::ranges::find(names, key.text);
  if (found != names.end()) return found - names.begin();
  return fault(key, fmt::format("unknown key {} in rules; use '{}' or '{}'", described(key),
                                names[0], names[1]));
}

}  // namespace

Failure Setting::refuse(std::string_view wanted) const {
  return fault(node_, fmt::format("{} is {}; give {}", key_.name, described(node_), wanted));
}

Result<> Setting::into(std::string& text) const {
  if (!is_text(node_)) return refuse("one text");
  text = node_.text;
  return {};
}

Result<> Setting::path_into(std::string& path) const {
  return node_.text.empty() ? refuse("a path") : into(path);
}

Result<> Setting::address_into(std::string& address) const {
  constexpr uint32_t kLastPort = 65535;
  const std::string_view text = node_.text;
  if (node_.is_scalar() && text.empty()) return into(address);
  const size_t colon = text.rfind(':');
  const std::string_view host = text.substr(0, colon == std::string_view::npos ? 0 : colon);
  const bool is_host = host.starts_with('[')
                           ? host.ends_with(']')
                           : !host.empty() && host.find_first_of(":/ ") == std::string_view::npos;
  if (is_host && parse_count(text.substr(colon + 1)).value_or(kLastPort + 1) <= kLastPort) {
    return into(address);
  }
  return refuse("HOST:PORT, such as 127.0.0.1:9765 or \"[::1]:9765\"");
}

Result<> Setting::into(bool& flag) const {
  flag = is_any_of(node_, {"true", "yes", "on"});
  if (flag || is_any_of(node_, {"false", "no", "off"})) return {};
  return refuse("true or false");
}

Result<> Setting::into(Priority& priority) const {
  const std::optional<Priority> parsed = parse_priority(node_.text);
  if (!parsed) return refuse("emergency, alert, critical, error, warning, notice, info or debug");
  priority = *parsed;
  return {};
}

Result<> Setting::count_into(uint32_t& count, uint32_t most) const {
  count = parse_count(node_.text).value_or(0);
  if (count >= 1 && count <= most) return {};
  return refuse(fmt::format("a whole number from 1 to {}", most));
}

Result<> Setting::into(std::chrono::milliseconds& wait) const {
  using namespace std::chrono_literals;
  wait = std::chrono::duration_cast<std::chrono::milliseconds>(
      std::chrono::nanoseconds(parse_duration(node_.text).value_or(0)));
  if (wait >= 1ms && wait <= 10min) return {};
  return refuse("a duration from 1ms to 10m, with its unit, such as 500ms or 2s");
}

Result<> Setting::size_into(uint64_t& bytes, None none) const {
  constexpr uint64_t kLeastBytes = 64 << 10;
  bytes = parse_byte_size(node_.text).value_or(0);
  if (bytes >= kLeastBytes || (none == None::kAllowed && node_.text == "none")) return {};
  return refuse(fmt::format("64KiB or more, such as 500MiB or 2GiB{}",
                            none == None::kAllowed ? ", or none" : ""));
}

Result<> Setting::age_into(int64_t& age_ns, None none) const {
  age_ns = parse_duration(node_.text).value_or(0);
  if (age_ns >= kNanosPerSecond || (none == None::kAllowed && node_.text == "none")) return {};
  return refuse(fmt::format("a second or more, with its unit, such as 12h or 30d{}",
                            none == None::kAllowed ? ", or none" : ""));
}

Result<size_t> Setting::choice() const {
  const std::vector<std::string_view> choices = split_key(key_.choices, ' ');
  const auto found = std::ranges::find(choices, node_.text);
  if (found != choices.end()) return found - choices.begin();
  std::string wanted;
  for (const std::string_view word : choices) {
    if (!wanted.empty()) wanted += word == choices.back() ? " or " : ", ";
    wanted += word;
  }
  return refuse(wanted);
}

Result<> Setting::into(std::vector<std::string>& texts) const {
  if (!node_.is_sequence()) {
    return refuse(fmt::format("a list, as in [a, b], or add to it with -o {}[]=a", key_.name));
  }
  for (const YamlNode* item : node_.items) {
    if (!is_text(*item) || item->text.empty()) {
      return fault(*item, fmt::format("an item of {} is {}; give a path or a name", key_.name,
                                      described(*item)));
    }
    texts.push_back(item->text);
  }
  return {};
}

Result<> Setting::into(std::optional<std::vector<std::string>>& texts) const {
  return into(texts.emplace());
}

Result<> Setting::into(std::map<std::string, std::string>& texts) const {
  if (!node_.is_map()) return refuse("a mapping, as in {NAME: value}");
  for (const auto& [name, value] : node_.entries) {
    if (name->text.empty() || !is_text(*value)) {
      return fault(*value, fmt::format("{}.{} is {}; give a name and one text", key_.name,
                                       name->text, described(*value)));
    }
    texts[name->text] = value->text;
  }
  return {};
}

Result<RuleSelection> Setting::selection() const {
  SAKER_LET(verb, only_key(node_, {"enable", "disable"}));
  const YamlNode& object = *node_.entries[0].value;
  SAKER_LET(kind, only_key(object, {"rule", "tag"}));
  const YamlNode& name = *object.entries[0].value;
  if (!is_text(name) || name.text.empty()) {
    return fault(name, fmt::format("a {} in rules is {}; give one name in each entry",
                                   object.entries[0].key->text, described(name)));
  }
  return RuleSelection{.enables = verb == 0, .is_tag = kind == 1, .name = name.text};
}

Result<> Setting::into(std::vector<RuleSelection>& selections) const {
  if (!node_.is_sequence()) return refuse("a list, as in [{disable: {tag: posture}}]");
  for (const YamlNode* item : node_.items) {
    SAKER_LET(entry, Setting(key_, *item).selection());
    selections.push_back(std::move(entry));
  }
  return {};
}

}  // namespace saker::config
