#pragma once

#include <random>

#include "tests/fuzz/harness/parser.h"

namespace saker::fuzz {

// Changes a parser's input in ways that keep most of its form. Unless it is guided, what it makes
// depends on nothing but the input and the number.
class Mutator {
 public:
  Mutator(const Parser& parser, Texts seeds, bool is_guided);

  const Texts& seeds() const { return seeds_; }
  std::string mutated(Text input, uint32_t number);

 private:
  size_t below(size_t limit) { return limit == 0 ? 0 : random_() % limit; }
  const std::string& one_of(const Texts& texts) { return texts[below(texts.size())]; }
  uint64_t odd_number();
  void change_pieces(Texts& pieces);
  bool change_message(std::string& bytes);
  void change_bytes(std::string& bytes);

  const Parser* parser_;
  Texts seeds_;
  Texts words_;
  bool is_guided_;  // by libFuzzer, which has seen what the parser compared
  std::minstd_rand random_;
};

}  // namespace saker::fuzz
