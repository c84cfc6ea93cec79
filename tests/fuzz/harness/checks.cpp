#include "tests/fuzz/harness/checks.h"

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "sys/escape.h"

namespace saker::fuzz {

void require(bool holds, Text what, Text detail, Here here) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: broken: {}: {}\n", here.file_name(), here.line(), what,
             for_terminal(detail));
  std::abort();
}

void require_same(Text first, Text second, Here here) {
  if (first != second) require(false, "they differ", fmt::format("{} | {}", first, second), here);
}

void require_json(Text text, Here here) {
  require(nlohmann::json::accept(text), "it is not JSON", text, here);
}

void require_printable(Text text, Here here) {
  std::string line(text);
  std::erase_if(line, [](char byte) { return byte == '\n' || byte == '\t'; });
  require(for_terminal(line) == line, "it is not escaped", text, here);
}

}  // namespace saker::fuzz
