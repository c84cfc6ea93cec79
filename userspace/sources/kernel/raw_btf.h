#pragma once

#include <linux/btf.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace saker {

// What lies past the end of `bytes` reads as zero.
template <typename T>
T value_at(std::string_view bytes, size_t offset) {
  T value{};
  if (offset <= bytes.size() && sizeof(T) <= bytes.size() - offset) {
    std::memcpy(&value, bytes.data() + offset, sizeof(T));
  }
  return value;
}

// BTF where it lies, which must outlive this. libbpf would first copy it, and the kernel's has
// megabytes.
class RawBtf {
 public:
  // Nothing when it is damaged, or has a kind of type that is unknown here.
  static std::optional<RawBtf> parse(std::string_view bytes);

  uint32_t type_count() const { return static_cast<uint32_t>(offsets_.size()) + 1; }  // with void
  uint32_t kind_of(uint32_t id) const { return BTF_INFO_KIND(type(id).info); }
  std::string_view name_of(uint32_t id) const { return string_at(type(id).name_off); }
  std::string_view string_at(uint32_t offset) const {
    return offset < strings_.size() ? &strings_[offset] : "";
  }

  // BTF of these types and of all that they hold by value, under new ids. Pointers lead to void.
  std::string excerpt(std::span<const uint32_t> ids) const;

 private:
  btf_type type(uint32_t id) const {
    return id == 0 || id >= type_count() ? btf_type{}
                                         : value_at<btf_type>(types_, offsets_[id - 1]);
  }

  std::string_view types_;
  std::string_view strings_;
  std::vector<uint32_t> offsets_;  // in `types_`, from type 1 on
};

}  // namespace saker
