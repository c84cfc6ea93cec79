#include <array>
#include <charconv>
#include <set>

#include "detect/load/readers.h"

namespace saker::detect {
namespace {

// Saker has the fields of this Falco plugin built in.
constexpr std::string_view kContainerPlugin = "container";
constexpr std::string_view kContainerPluginVersion = "0.7.0";

using Version = std::array<uint32_t, 3>;

// Takes X.Y.Z, and ignores a suffix such as -rc1.
std::optional<Version> parse_version(std::string_view text) {
  Version version{};
  const char* at = text.data();
  const char* const end = at + text.size();
  for (uint32_t& part : version) {
    if (&part != version.data()) {
      if (at == end || *at != '.') return {};
      ++at;
    }
    const auto [stop, status] = std::from_chars(at, end, part);
    if (status != std::errc()) return {};
    at = stop;
  }
  return version;
}

bool satisfies(std::string_view provided, const Version& required) {
  const Version version = parse_version(provided).value_or(Version{});
  return version[0] == required[0] && version >= required;
}

// Whether Saker meets one alternative of a plugin requirement.
bool read_alternative(Item& item, const YamlNode& node, std::set<std::string>& names) {
  if (item.mapping(&node, "a plugin requirement") == nullptr) return false;
  const YamlNode* name = item.required_text(node, "name");
  const YamlNode* text = item.required_text(node, "version");
  if (name == nullptr || text == nullptr) return false;
  if (!names.insert(name->text).second) {
    item.error(name, fmt::format("the plugin '{}' is among the alternatives twice", name->text));
  }
  const auto version = parse_version(text->text);
  if (!version) item.error(text, fmt::format("'{}' is not a version like 1.2.3", text->text));
  return version && name->text == kContainerPlugin && satisfies(kContainerPluginVersion, *version);
}

}  // namespace

void read_engine_version(Item& item) {
  constexpr std::string_view kKey = "required_engine_version";
  item.check_keys(item.node(), {&kKey, 1}, Severity::kWarning);
  const YamlNode* text = item.required_text(item.node(), kKey);
  if (text == nullptr) return;
  const bool is_number = text->text.find_first_not_of("0123456789") == std::string::npos;
  const auto version = parse_version(is_number ? "0." + text->text + ".0" : text->text);
  if (!version) {
    item.error(text, fmt::format("'{}' is not a version like {}", text->text, kEngineVersion));
  } else if (!satisfies(kEngineVersion, *version)) {
    item.report({Severity::kError, "version", text,
                 fmt::format("these rules need engine version {}, and Saker's is {}", text->text,
                             kEngineVersion)});
  }
}

void read_plugin_versions(Item& item) {
  constexpr std::string_view kKey = "required_plugin_versions";
  item.check_keys(item.node(), {&kKey, 1}, Severity::kWarning);
  for (const YamlNode* plugin : item.sequence(item.node().find(kKey), kKey)) {
    std::set<std::string> names;
    bool is_met = read_alternative(item, *plugin, names);
    for (const YamlNode* other : item.sequence(plugin->find("alternatives"), "alternatives")) {
      is_met |= read_alternative(item, *other, names);
    }
    if (is_met || item.has_failed()) continue;
    item.report(
        {Severity::kError, "version", plugin,
         fmt::format("these rules need the Falco plugin '{}' {}, and Saker has only '{}' {}",
                     plugin->find("name")->text, plugin->find("version")->text, kContainerPlugin,
                     kContainerPluginVersion)});
  }
}

}  // namespace saker::detect
