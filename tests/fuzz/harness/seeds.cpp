#include "tests/fuzz/harness/seeds.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "sys/files.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/support/locations.h"

namespace saker::fuzz {
namespace {

constexpr char kBetweenPieces[] = "\n~8<~\n";

void add_literals(const std::string& source, std::set<std::string>& literals) {
  static const RE2 kToken(
      R"re((?s)\s+|//[^\n]*|#include[^\n]*|R"\((.*?)\)"|"((?:\\.|[^"\\])*)"|('(?:\\.|[^'\\])'|.))re",
      RE2::Latin1);
  re2::StringPiece rest(source);
  std::string literal;
  for (std::string raw, plain, other; RE2::Consume(&rest, kToken, &raw, &plain, &other);) {
    std::string bytes;
    if (absl::CUnescape(plain, &bytes)) literal += raw + bytes;
    if (!other.empty() && !literal.empty()) literals.insert(std::exchange(literal, {}));
  }
}

}  // namespace

Pieces::Pieces(Text input) {
  for (const auto piece : absl::StrSplit(std::string(input), kBetweenPieces)) {
    const std::vector<char>& copy = copies_.emplace_back(piece.begin(), piece.end());
    views_.push_back(copy.empty() ? Text("") : Text(copy.data(), copy.size()));
  }
}

std::string join_pieces(const Texts& pieces) {
  return fmt::format("{}", fmt::join(pieces, kBetweenPieces));
}

Texts contents_of(const Texts& paths) {
  std::set<std::string> files;
  for (const std::string& name : paths) {
    const std::filesystem::path path = testing::source_directory() / name;
    if (!is_directory(path)) {
      files.insert(path);
      continue;
    }
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
      if (entry.is_regular_file()) files.insert(entry.path());
    }
  }
  Texts contents;
  for (const std::string& file : files) contents.push_back(must(read_file(file, size_t{1} << 20)));
  return contents;
}

Texts literals_in(const Texts& paths, Text containing) {
  std::set<std::string> literals;
  for (const std::string& source : contents_of(paths)) add_literals(source, literals);
  std::erase_if(literals, [&](Text literal) { return literal.find(containing) == Text::npos; });
  return {literals.begin(), literals.end()};
}

Texts examples_in(const Texts& paths, Text language) {
  const RE2 block(fmt::format("(?s)```{}\n(.*?)```", language));
  Texts examples;
  for (const std::string& page : contents_of(paths)) {
    re2::StringPiece rest(page);
    for (std::string text; RE2::FindAndConsume(&rest, block, &text);) examples.push_back(text);
  }
  return examples;
}

Texts operator+(Texts first, const Texts& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace saker::fuzz
