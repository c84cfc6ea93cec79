#include "tests/kernel/manual/shown_output.h"

#include <re2/re2.h>

#include <array>
#include <set>

#include "tests/unit/manual/markdown.h"

namespace saker::testing {
namespace {

using Lines = std::vector<std::string>;

Lines without_what_varies(Lines lines) {
  static const RE2 kVaries(
      R"(\b[0-9a-f]{8,}\b|\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d(\.\d+)?|\b[\d.]+m?s\b)"
      R"(|[\d,]+ (events|things|(other )?blocks?)|(block|score) \d+|\.yaml:\d+$|x86_64|aarch64)");
  static const RE2 kBlanks(" +");
  for (std::string& line : lines) {
    RE2::GlobalReplace(&line, kVaries, "*");
    line = " " + line + " ";
    RE2::GlobalReplace(&line, kBlanks, " ");
  }
  return lines;
}

}  // namespace

bool could_show(const Lines& shown, const CommandResult& result) {
  const Lines page = without_what_varies(shown);
  const Lines out = without_what_varies(lines_of(result.out));
  const Lines err = without_what_varies(lines_of(result.err));

  using Place = std::array<size_t, 3>;  // lines used of the page, `out` and `err`
  std::set<Place> reached;
  for (std::vector<Place> next = {{0, 0, 0}}; !next.empty();) {
    const auto [p, o, e] = next.back();
    next.pop_back();
    if (!reached.insert({p, o, e}).second || p == page.size()) continue;
    const bool is_gap = page[p] == " ... ";
    const size_t after = is_gap ? p : p + 1;
    if (is_gap) next.push_back({p + 1, o, e});
    if (o < out.size() && (is_gap || out[o] == page[p])) next.push_back({after, o + 1, e});
    if (e < err.size() && (is_gap || err[e] == page[p])) next.push_back({after, o, e + 1});
  }
  return reached.contains({page.size(), out.size(), err.size()});
}

}  // namespace saker::testing
