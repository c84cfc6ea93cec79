#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace saker::fuzz {

using Text = std::string_view;
using Texts = std::vector<std::string>;

// One kind of input. It may have several pieces, such as files, packets or blocks.
struct Parser {
  const char* name;
  void (*run)(Text input);
  Texts (*seeds)();
  Texts word_sources;  // files and folders whose string literals mutations insert
  bool has_pieces = false;
  int protobuf_at = -1;  // where in each piece a protobuf message starts, if one does
};

// A target's input is one byte that chooses among its parsers, and then that parser's input. Add a
// parser at the end, so that a corpus that was kept stays valid.
using Target = std::vector<Parser>;

Target ring_target();
Target conditions_target();
Target rules_target();
Target policy_target();
Target dns_target();
Target gvisor_target();
Target guest_target();
Target trail_target();
Target baseline_target();
Target receivers_target();
Target small_target();

// Each has memory of its own and of exactly its size, so that a read past its end shows.
class Pieces {
 public:
  explicit Pieces(Text input);

  auto begin() const { return views_.begin(); }
  auto end() const { return views_.end(); }
  size_t size() const { return views_.size(); }
  Text operator[](size_t index) const { return index < size() ? views_[index] : Text(); }

 private:
  std::vector<std::vector<char>> copies_;
  std::vector<Text> views_;
};

std::string join_pieces(const Texts& pieces);

}  // namespace saker::fuzz
