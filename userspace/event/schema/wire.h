#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "event/container_info.h"
#include "event/event_type.h"
#include "event/ip_address.h"

// Maps structs to the messages of saker.proto. One list of fields serves both directions.
namespace saker::wire {

// A struct's specialisation has `static void fields(auto& message, auto& field)`, which calls
// `field(TAG, member)` for each member, or `field(TAG, member, DEFAULT)` where the member's initial
// value is not zero. An enum's has `kLast`, and `kUnknown`, which stands for any later value.
template <typename T>
struct Schema;

template <>
struct Schema<EventType> {
  static constexpr auto kLast = static_cast<EventType>(kEventTypeLimit - 1);
  static constexpr auto kUnknown = static_cast<EventType>(kEventTypeLimit);
};

using Label = std::pair<std::string, std::string>;

template <>
struct Schema<Label> {
  static void fields(auto& label, auto& field) {
    field(1, label.first);
    field(2, label.second);
  }
};

template <typename T>
concept Number = std::integral<T> || std::is_enum_v<T>;

template <typename T>
concept Bytes = std::same_as<T, std::string> || std::same_as<T, std::string_view>;

// An empty element takes two bytes to store and up to a hundred to hold, so lists are capped. The
// longest command line that Linux accepts has fewer words than this.
inline constexpr size_t kMaxListItems = size_t{1} << 20;
inline constexpr size_t kMaxLabels = size_t{1} << 16;

template <Number T>
uint64_t to_varint(T value) {
  if constexpr (std::is_signed_v<T>) return protozero::encode_zigzag64(value);
  return static_cast<uint64_t>(value);
}

template <Number T>
T from_varint(uint64_t raw) {
  if constexpr (std::is_enum_v<T>) {
    if (raw > static_cast<uint64_t>(Schema<T>::kLast)) return Schema<T>::kUnknown;
  } else if constexpr (std::is_signed_v<T>) {
    return static_cast<T>(protozero::decode_zigzag64(raw));
  }
  return static_cast<T>(raw);
}

// Appends the fields that differ from their defaults to a string, which is whole after `finish`.
// protozero's writer gives the same bytes, but appends them one by one. What is not inlined here
// takes a copy of the writer, so that its pointers can stay in registers.
class FieldWriter {
 public:
  explicit FieldWriter(std::string& out) : out_(&out), at_(out.data() + out.size()), end_(at_) {}

  void finish() { out_->erase(size()); }

  template <typename T>
  void operator()(uint32_t tag, const T& value) {
    if constexpr (Bytes<T>) {
      if (!value.empty()) write(tag, value);
    } else if constexpr (std::is_pointer_v<T>) {
      if (value != nullptr) *this = with_rare_part(*this, tag, *value);
    } else {
      if (value != T{}) write(tag, value);
    }
  }
  template <typename T>
  void operator()(uint32_t tag, const T& value, const auto& default_value) {
    if (value != default_value) write(tag, value);
  }
  template <typename T>
  void operator()(uint32_t tag, const std::optional<T>& value) {
    if (value) write(tag, *value);
  }
  template <typename T>
  void operator()(uint32_t tag, const std::vector<T>& items) {
    (*this)(tag, std::span(items));
  }
  template <typename T>
  void operator()(uint32_t tag, std::span<const T> items) {
    if constexpr (Number<T>) {
      write_packed(tag, items);
    } else {
      for (const T& item : items) *this = with_rare_part(*this, tag, item);
    }
  }
  void operator()(uint32_t tag, const Labels& labels) {
    for (const auto& label : labels) write(tag, Label(label));
  }

  template <typename T>
  void write(uint32_t tag, const T& value) {
    if constexpr (Number<T>) {
      at_ = put(put(room_for(0), tag << 3U), to_varint(value));
    } else if constexpr (Bytes<T>) {
      write_bytes(tag, value);
    } else {
      write_message(tag, value);
    }
  }
  void write(uint32_t tag, const IpAddress& address) {
    const std::string_view bytes(reinterpret_cast<const char*>(address.bytes.data()), 16);
    write(tag, address.is_v4() ? bytes.substr(12) : bytes);
  }
  template <Number T, size_t N>
  void write(uint32_t tag, const std::array<T, N>& values) {
    std::span<const T> used(values);
    while (!used.empty() && used.back() == T{}) used = used.first(used.size() - 1);
    write_packed(tag, used);
  }

 private:
  static constexpr uint32_t kLengthDelimited = 2;
  static constexpr size_t kMaxVarintBytes = 10;
  static constexpr size_t kOneByteLimit = 0x80;

  static char* put(char* at, uint64_t number) {
    for (; number >= kOneByteLimit; number >>= 7U) *at++ = static_cast<char>(number | 0x80U);
    *at = static_cast<char>(number);
    return at + 1;
  }

  size_t size() const { return at_ - out_->data(); }

  // For that many bytes, a tag and a number.
  char* room_for(size_t bytes) {
    bytes += 2 * kMaxVarintBytes;
    if (static_cast<size_t>(end_ - at_) < bytes) *this = grown(*this, bytes);
    return at_;
  }

  [[gnu::noinline]] static FieldWriter grown(FieldWriter writer, size_t bytes) {
    constexpr size_t kSpareBytes = 224;
    const size_t used = writer.size();
    FieldWriter larger(writer.out_->append(bytes + kSpareBytes, '\0'));
    larger.at_ = writer.out_->data() + used;
    return larger;
  }

  [[gnu::noinline]] static FieldWriter with_rare_part(FieldWriter writer, uint32_t tag,
                                                      const auto& part) {
    writer.write(tag, part);
    return writer;
  }

  void write_bytes(uint32_t tag, std::string_view bytes) {
    char* const start =
        put(put(room_for(bytes.size()), tag << 3U | kLengthDelimited), bytes.size());
    at_ = start + bytes.size();
    bytes.copy(start, bytes.size());
  }

  // Leaves one byte for the length, and returns where the content starts.
  size_t begin_content(uint32_t tag, size_t bytes) {
    at_ = put(room_for(bytes), tag << 3U | kLengthDelimited) + 1;
    return size();
  }

  void end_content(size_t start) {
    const size_t length = size() - start;
    if (length < kOneByteLimit) {
      (*out_)[start - 1] = static_cast<char>(length);
    } else {
      at_ = widen_length(room_for(0), length);
    }
  }

  // Takes and gives the content's end.
  [[gnu::noinline]] static char* widen_length(char* end, size_t length) {
    char* const content = end - length;
    const size_t more = protozero::length_of_varint(length) - 1;
    std::memmove(content + more, content, length);
    put(content - 1, length);
    return end + more;
  }

  template <typename T>
  void write_message(uint32_t tag, const T& message) {
    const size_t start = begin_content(tag, 0);
    Schema<T>::fields(message, *this);
    end_content(start);
  }

  template <Number T>
  void write_packed(uint32_t tag, std::span<const T> values) {
    if (values.empty()) return;
    const size_t start = begin_content(tag, values.size() * kMaxVarintBytes);
    char* at = at_;
    for (const T value : values) at = put(at, to_varint(value));
    at_ = at;
    end_content(start);
  }

  std::string* out_;
  char* at_;
  char* end_;
};

// Reads one field into the member that has its tag. Throws protozero::exception on bad bytes.
class FieldReader {
 public:
  template <typename T>
  static void read_message(std::string_view bytes, T& message) {
    protozero::pbf_reader in(bytes.data(), bytes.size());
    while (in.next()) {
      FieldReader field(in);
      Schema<T>::fields(message, field);
    }
  }

  [[gnu::always_inline]] void operator()(uint32_t tag, auto& member, const auto&... /*default*/) {
    if (tag == tag_) read(member);
  }

 private:
  [[gnu::always_inline]] explicit FieldReader(protozero::pbf_reader& in) : tag_(in.tag()) {
    if (in.wire_type() == protozero::pbf_wire_type::varint) {
      is_varint_ = true;
      varint_ = in.get_uint64();
    } else if (in.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = in.get_view();
      bytes_ = {view.data(), view.size()};
    } else {
      in.skip();
      tag_ = 0;
    }
  }

  static void require(bool condition) {
    if (!condition) throw protozero::invalid_length_exception();
  }

  template <typename T>
  void read(T& value) const {
    require(is_varint_ == Number<T>);
    if constexpr (Number<T>) {
      value = from_varint<T>(varint_);
    } else if constexpr (Bytes<T>) {
      value = bytes_;
    } else {
      read_message(bytes_, value);
    }
  }
  template <typename T>
  void read(std::optional<T>& value) const {
    read(value.emplace());
  }
  template <typename T>
  void read(std::vector<T>& items) const {
    const auto add = [&items]() -> T& {
      require(items.size() < kMaxListItems);
      return items.emplace_back();
    };
    if constexpr (Number<T>) {
      read_packed([&add](uint64_t raw) { add() = from_varint<T>(raw); });
    } else {
      read(add());
    }
  }
  template <Number T, size_t N>
  void read(std::array<T, N>& values) const {
    read_packed([&values, count = size_t{0}](uint64_t raw) mutable {
      if (count < N) values[count++] = from_varint<T>(raw);
    });
  }
  void read(Labels& labels) const {
    require(labels.size() < kMaxLabels);
    Label label;
    read(label);
    labels.insert(std::move(label));
  }
  void read(IpAddress& address) const {
    require(bytes_.size() == 4 || bytes_.size() == 16);
    address.bytes = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
    std::copy(bytes_.begin(), bytes_.end(), address.bytes.end() - bytes_.size());
  }

  void read_packed(auto take) const {
    require(!is_varint_);
    const char* const end = bytes_.data() + bytes_.size();
    for (const char* at = bytes_.data(); at != end;) take(protozero::decode_varint(&at, end));
  }

  uint32_t tag_;
  bool is_varint_ = false;
  uint64_t varint_ = 0;
  std::string_view bytes_;
};

template <typename T>
void encode(std::string& out, const T& message) {
  FieldWriter field(out);
  Schema<T>::fields(message, field);
  field.finish();
}

// Fills a new message, skipping unknown fields. Its views point into `bytes`.
template <typename T>
[[nodiscard]] bool decode(std::string_view bytes, T& message) {
  try {
    FieldReader::read_message(bytes, message);
    return true;
  } catch (const protozero::exception&) {
    return false;
  }
}

}  // namespace saker::wire
