#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "detect/source/yaml_tree.h"

namespace saker::detect {

// A place in a rule file: a node, or one byte of a scalar's value.
struct Origin {
  Origin() = default;
  Origin(const YamlNode* where, size_t byte = 0)  // NOLINT(google-explicit-constructor)
      : node(where), index(byte) {}

  const YamlNode* node = nullptr;
  size_t index = 0;
};

// Text put together from scalars, which knows where each of its bytes was written.
class MappedText {
 public:
  MappedText() = default;
  explicit MappedText(const YamlNode& scalar) { append(scalar); }

  const std::string& text() const { return text_; }
  bool empty() const { return text_.empty(); }

  void append(const YamlNode& scalar) {
    pieces_.push_back({text_.size(), &scalar});
    text_ += scalar.text;
  }

  // Punctuation that nobody wrote. It counts as the end of the piece before it.
  void append_glue(std::string_view glue) { text_ += glue; }

  void append(const MappedText& other, size_t begin = 0, size_t end = std::string::npos) {
    end = std::min(end, other.text_.size());
    if (begin >= end) return;
    pieces_.push_back({text_.size(), other.origin(begin)});
    for (auto piece = other.piece_after(begin); piece != other.pieces_.end() && piece->start < end;
         ++piece) {
      pieces_.push_back({text_.size() + piece->start - begin, piece->origin});
    }
    text_.append(other.text_, begin, end - begin);
  }

  Origin origin(size_t offset) const {
    const auto next = piece_after(offset);
    if (next == pieces_.begin()) return pieces_.empty() ? Origin() : next->origin;
    const Piece& piece = *(next - 1);
    return {piece.origin.node, piece.origin.index + offset - piece.start};
  }

 private:
  struct Piece {
    size_t start;
    Origin origin;
  };

  std::vector<Piece>::const_iterator piece_after(size_t offset) const {
    return std::upper_bound(pieces_.begin(), pieces_.end(), offset,
                            [](size_t at, const Piece& piece) { return at < piece.start; });
  }

  std::string text_;
  std::vector<Piece> pieces_;
};

}  // namespace saker::detect
