#include "pipeline/node/config/guest_channels.h"

#include <algorithm>

#include "pipeline/node/config/tree.h"
#include "sys/nearest_word.h"

namespace saker::config {
namespace {

using detect::YamlNode;
using In = const Setting&;
using ChannelOut = GuestChannel&;

struct ChannelMember {
  std::string_view name;
  Result<> (*read)(In in, ChannelOut out);
};

Result<> read_labels(In in, ChannelOut out) {
  std::map<std::string, std::string> labels;
  SAKER_TRY(in.into(labels));
  out.labels.insert(labels.begin(), labels.end());
  return {};
}

constexpr std::string_view kTransports = "vsock unix-vsock serial";  // as in GuestTransport

constexpr ChannelMember kMembers[] = {
    {"transport", [](In in, ChannelOut out) { return in.choice_into(out.transport); }},
    {"path", [](In in, ChannelOut out) { return in.path_into(out.path); }},
    {"cid", [](In in, ChannelOut out) { return in.count_into(out.cid, UINT32_MAX - 1); }},
    {"name", [](In in, ChannelOut out) { return in.into(out.name); }},
    {"labels", read_labels},
    {"pid_file", [](In in, ChannelOut out) { return in.path_into(out.pid_file); }}};

Failure unknown_member(const YamlNode& key) {
  std::vector<std::string_view> names;
  for (const ChannelMember& member : kMembers) names.push_back(member.name);
  const std::string_view near = nearest_word(key.text, names);
  return fault(key, fmt::format("unknown key '{:.100}' in guests.channels; {}", key.text,
                                near.empty() ? "use transport, path, cid, name, labels or pid_file"
                                             : fmt::format("did you mean '{}'?", near)));
}

Result<GuestChannel> read_channel(const YamlNode& item) {
  GuestChannel channel;
  for (const auto& [key, value] : item.entries) {
    const ChannelMember* const member =
        std::ranges::find(kMembers, key->text, &ChannelMember::name);
    if (member == std::end(kMembers)) return unknown_member(*key);
    const std::string name = "guests.channels[]." + key->text;
    SAKER_TRY(member->read(Setting({.name = name, .choices = kTransports}, *value), channel));
  }
  if (item.find("transport") == nullptr) {
    return fault(item,
                 "each entry of guests.channels needs a transport: vsock, unix-vsock or serial");
  }
  if (const Result<> checked = check_channel(channel); !checked) {
    return fault(item, checked.error().message);
  }
  return channel;
}

}  // namespace

Result<> read_guest_channels(const Setting& setting, std::vector<GuestChannel>& channels) {
  if (!setting.node().is_sequence()) {
    return setting.refuse("a list, as in [{transport: serial, path: /run/vms/*.sock}]");
  }
  for (const YamlNode* item : setting.node().items) {
    SAKER_LET(channel, read_channel(*item));
    channels.push_back(std::move(channel));
  }
  return {};
}

}  // namespace saker::config
