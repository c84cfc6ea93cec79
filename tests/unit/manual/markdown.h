#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace saker::testing {

struct FencedBlock {
  size_t line = 0;  // of its opening fence, from 1
  std::string language;
  std::string note;  // from a `<!-- test: NOTE -->` just above it
  std::vector<std::string> lines;

  std::string text() const;
};

// As much of Markdown as the manual uses.
struct MarkdownPage {
  std::vector<FencedBlock> blocks;
  std::vector<std::string> links;    // their targets, as written
  std::vector<std::string> anchors;  // of the headings, as GitHub makes them
};

struct ShownCommand {
  std::string text;
  std::vector<std::string> output;
};

std::vector<std::string> lines_of(const std::string& text);
MarkdownPage parse_markdown(const std::string& text);

// The commands of a `console` block. Each starts with `$ `, and goes on after a final backslash.
std::vector<ShownCommand> shown_commands(const FencedBlock& block);

// The Markdown files in a folder of the checkout and below it, relative to the checkout, sorted.
std::vector<std::string> pages_below(std::string_view folder);

}  // namespace saker::testing
