#include "tests/unit/manual/markdown.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "tests/support/locations.h"

namespace saker::testing {
namespace {

std::string anchor_of(std::string heading) {
  RE2::GlobalReplace(&heading, R"(\]\([^)]*\))", "");
  std::string anchor;
  for (const unsigned char letter : heading) {
    if (letter == ' ') anchor += '-';
    if (std::isalnum(letter) != 0 || letter == '-' || letter == '_') {
      anchor += static_cast<char>(std::tolower(letter));
    }
  }
  return anchor;
}

void add_links(std::string line, std::vector<std::string>& links) {
  static const RE2 kCode("``.*?``|`[^`]*`");
  static const RE2 kLink(R"(\]\(([^)\s]*))");
  RE2::GlobalReplace(&line, kCode, "");
  re2::StringPiece rest(line);
  for (std::string target; RE2::FindAndConsume(&rest, kLink, &target);) links.push_back(target);
}

}  // namespace

std::string FencedBlock::text() const {
  std::string all;
  for (const std::string& one : lines) all += one + '\n';
  return all;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

MarkdownPage parse_markdown(const std::string& text) {
  static const RE2 kFence("( *)```([^`]*)");
  static const RE2 kNote(" *<!-- test: (.*) -->");
  static const RE2 kHeading("#+ (.*)");
  MarkdownPage page;
  std::map<std::string, int> uses;
  std::string note;
  const std::vector<std::string> lines = lines_of(text);
  for (size_t at = 0; at < lines.size(); ++at) {
    std::string indent;
    std::string found;
    if (RE2::FullMatch(lines[at], kFence, &indent, &found)) {
      FencedBlock block{at + 1, found, std::exchange(note, ""), {}};
      for (++at; at < lines.size() && !RE2::FullMatch(lines[at], kFence); ++at) {
        block.lines.push_back(lines[at].substr(std::min(indent.size(), lines[at].size())));
      }
      if (at == lines.size()) throw std::runtime_error("a fenced block is never closed");
      page.blocks.push_back(std::move(block));
    } else if (RE2::FullMatch(lines[at], kHeading, &found)) {
      const std::string anchor = anchor_of(found);
      const int earlier = uses[anchor]++;
      page.anchors.push_back(earlier == 0 ? anchor : anchor + "-" + std::to_string(earlier));
    } else if (!lines[at].empty() && !RE2::FullMatch(lines[at], kNote, &note)) {
      note.clear();
      add_links(lines[at], page.links);
    }
  }
  return page;
}

std::vector<ShownCommand> shown_commands(const FencedBlock& block) {
  std::vector<ShownCommand> commands;
  for (const std::string& line : block.lines) {
    if (line.starts_with("$ ")) {
      commands.push_back({line.substr(2), {}});
    } else if (commands.empty()) {
      throw std::runtime_error("a console block starts with output: " + line);
    } else if (commands.back().text.ends_with('\\')) {
      commands.back().text += '\n' + line;
    } else {
      commands.back().output.push_back(line);
    }
  }
  return commands;
}

std::vector<std::string> pages_below(std::string_view folder) {
  std::vector<std::string> pages;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(source_directory() / folder)) {
    if (entry.path().extension() != ".md") continue;
    pages.push_back(entry.path().lexically_relative(source_directory()));
  }
  std::ranges::sort(pages);
  return pages;
}

}  // namespace saker::testing
