#include "sources/kernel/raw_btf.h"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace saker {
namespace {

constexpr size_t kTypeWords = sizeof(btf_type) / sizeof(uint32_t);

// The words that follow a btf_type: some once, and some for each member.
struct KindLayout {
  uint8_t words = 0;
  uint8_t member_words = 0;
};

constexpr auto kKindLayouts = [] {
  std::array<KindLayout, BTF_KIND_ENUM64 + 1> layouts{};
  for (const int kind : {BTF_KIND_INT, BTF_KIND_VAR, BTF_KIND_DECL_TAG}) layouts[kind].words = 1;
  layouts[BTF_KIND_ARRAY].words = 3;
  for (const int kind : {BTF_KIND_ENUM, BTF_KIND_FUNC_PROTO}) layouts[kind].member_words = 2;
  for (const int kind : {BTF_KIND_STRUCT, BTF_KIND_UNION, BTF_KIND_DATASEC, BTF_KIND_ENUM64}) {
    layouts[kind].member_words = 3;
  }
  return layouts;
}();

size_t word_count(const btf_type& type) {
  const KindLayout layout = kKindLayouts[BTF_INFO_KIND(type.info)];
  return kTypeWords + layout.words + size_t{layout.member_words} * BTF_INFO_VLEN(type.info);
}

bool is_alias_kind(uint32_t kind) {
  return kind == BTF_KIND_TYPEDEF || kind == BTF_KIND_CONST || kind == BTF_KIND_VOLATILE ||
         kind == BTF_KIND_RESTRICT || kind == BTF_KIND_TYPE_TAG;
}

}  // namespace

std::optional<RawBtf> RawBtf::parse(std::string_view bytes) {
  const auto header = value_at<btf_header>(bytes, 0);
  if (header.magic != BTF_MAGIC || header.version != BTF_VERSION) return {};
  const size_t types_at = size_t{header.hdr_len} + header.type_off;
  const size_t strings_at = size_t{header.hdr_len} + header.str_off;
  if (std::max(types_at + header.type_len, strings_at + header.str_len) > bytes.size()) return {};

  RawBtf self;
  self.types_ = bytes.substr(types_at, header.type_len);
  self.strings_ = bytes.substr(strings_at, header.str_len);
  if (!self.strings_.ends_with('\0')) return {};
  self.offsets_.reserve(self.types_.size() / sizeof(btf_type));
  constexpr uint32_t kUnusedInfoBits = 0x60FF0000;
  for (size_t offset = 0; offset < self.types_.size();) {
    const auto type = value_at<btf_type>(self.types_, offset);
    if ((type.info & kUnusedInfoBits) != 0 || BTF_INFO_KIND(type.info) >= kKindLayouts.size()) {
      return {};
    }
    self.offsets_.push_back(static_cast<uint32_t>(offset));
    offset += word_count(type) * sizeof(uint32_t);
    if (offset > self.types_.size()) return {};
  }
  return self;
}

std::string RawBtf::excerpt(std::span<const uint32_t> ids) const {
  std::vector<uint32_t> kept;
  std::unordered_map<uint32_t, uint32_t> new_ids;
  const auto keep = [&](uint32_t& id) {
    if (id == 0 || id >= type_count()) return;
    const auto [entry, is_new] = new_ids.try_emplace(id, static_cast<uint32_t>(kept.size()) + 1);
    if (is_new) kept.push_back(id);
    id = entry->second;
  };
  std::string strings(1, '\0');
  const auto keep_name = [&](uint32_t& offset) {
    const std::string_view name = string_at(offset);
    offset = name.empty() ? 0 : static_cast<uint32_t>(strings.size());
    if (!name.empty()) strings.append(name).push_back('\0');
  };

  for (uint32_t id : ids) keep(id);
  std::vector<uint32_t> types;
  for (size_t done = 0; done < kept.size();) {
    const uint32_t id = kept[done++];
    const uint32_t kind = kind_of(id);
    const size_t count = word_count(type(id));
    types.resize(types.size() + count);
    const std::span<uint32_t> words = std::span(types).last(count);
    std::memcpy(words.data(), &types_[offsets_[id - 1]], words.size_bytes());

    keep_name(words[0]);
    if (kind == BTF_KIND_PTR) words[2] = 0;
    if (is_alias_kind(kind)) keep(words[2]);
    if (kind == BTF_KIND_ARRAY) std::ranges::for_each(words.subspan(kTypeWords, 2), keep);
    const size_t step = kKindLayouts[kind].member_words;
    for (size_t member = kTypeWords; step > 0 && member < count; member += step) {
      keep_name(words[member]);
      if (kind == BTF_KIND_STRUCT || kind == BTF_KIND_UNION) keep(words[member + 1]);
    }
  }

  const auto type_bytes = static_cast<uint32_t>(std::span(types).size_bytes());
  const btf_header header{.magic = BTF_MAGIC,
                          .version = BTF_VERSION,
                          .hdr_len = sizeof(btf_header),
                          .type_len = type_bytes,
                          .str_off = type_bytes,
                          .str_len = static_cast<uint32_t>(strings.size())};
  return std::string(reinterpret_cast<const char*>(&header), sizeof(header))
      .append(reinterpret_cast<const char*>(types.data()), type_bytes)
      .append(strings);
}

}  // namespace saker
