#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <set>

#include "tests/support/checks.h"
#include "tests/support/locations.h"
#include "tests/unit/manual/command_lines.h"
#include "tests/unit/manual/markdown.h"

namespace saker::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using Texts = std::vector<std::string>;

std::map<std::string, MarkdownPage> every_page() {
  Texts paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(source_directory())) {
    const std::string name = entry.path().filename();
    if (name.ends_with(".md")) paths.push_back(name);
    const bool is_made = name.starts_with("build") || name == "node_modules" || name[0] == '.';
    if (!entry.is_directory() || is_made) continue;
    std::ranges::copy(pages_below(name), std::back_inserter(paths));
  }
  std::map<std::string, MarkdownPage> pages;
  for (const std::string& path : paths) {
    pages[path] = parse_markdown(text_of(source_directory() / path));
  }
  return pages;
}

bool is_relative(const std::string& link) { return link.find("://") == std::string::npos; }

std::string linked_file(const std::string& page, const std::string& link) {
  const std::string file = link.substr(0, link.find('#'));
  return file.empty() ? page : (fs::path(page).parent_path() / file).lexically_normal().string();
}

// What a reader would type. In other languages a command is at most a line of a workflow.
std::string typed_text(const FencedBlock& block) {
  if (block.language != "console") return block.text();
  std::string text;
  for (const ShownCommand& command : shown_commands(block)) text += command.text + '\n';
  return text;
}

TEST(Markdown, GivesBlocksLinksAndAnchors) {
  const MarkdownPage page = parse_markdown(
      "# The `run` command's flags\n[a](b.md#c) `[no](link)`\n<!-- test: wait -->\n"
      "```sh\n# no heading\n[no](link)\n```\n## Limits\n## Limits\n```\n```\n");
  EXPECT_THAT(page.anchors, ElementsAre("the-run-commands-flags", "limits", "limits-1"));
  EXPECT_THAT(page.links, ElementsAre("b.md#c"));
  ASSERT_EQ(page.blocks.size(), 2U);
  EXPECT_EQ(page.blocks[0].note, "wait");
  EXPECT_EQ(page.blocks[0].text(), "# no heading\n[no](link)\n");
  EXPECT_EQ(page.blocks[1].note, "");
}

TEST(CommandLines, AreFoundWhereverAShellWouldRunThem) {
  EXPECT_THAT(
      saker_calls_in("sudo -E env A=\"b c\" build/saker run \\\n -q -- x # saker no\n"
                     "saker events 'a|b' | saker replay - >out; systemctl start saker\n"),
      ElementsAre(Texts{"run", "-q", "--", "x"}, Texts{"events", "'a|b'"}, Texts{"replay", "-"}));
}

TEST(CommandLines, AnUnknownCommandOrFlagIsNamed) {
  EXPECT_EQ(unknown_word_in({"rules", "check", "--json", "a.yaml"}), "");
  EXPECT_EQ(unknown_word_in({"run", "--name", "a", "make", "--jobs"}), "");
  EXPECT_EQ(unknown_word_in({"rules", "lint"}), "no command lint");
  EXPECT_EQ(unknown_word_in({"run", "--name", "a", "--polcy", "b"}), "no flag --polcy");
  EXPECT_EQ(unknown_word_in({"verify", "last", "--json", "--html"}), "no flag --html");
}

TEST(Pages, EveryRelativeLinkAndAnchorResolves) {
  const auto pages = every_page();
  ASSERT_TRUE(pages.contains("docs/guides/ci.md"));
  for (const auto& [path, page] : pages) {
    for (const std::string& link : page.links) {
      if (!is_relative(link)) continue;
      const std::string file = linked_file(path, link);
      EXPECT_TRUE(fs::exists(source_directory() / file)) << path << " links to " << link;
      const size_t hash = link.find('#');
      if (hash == std::string::npos || !pages.contains(file)) continue;
      EXPECT_THAT(pages.at(file).anchors, ::testing::Contains(link.substr(hash + 1)))
          << path << " links to " << link;
    }
  }
}

TEST(Pages, EveryOneIsReachedFromTheReadme) {
  const auto pages = every_page();
  std::set<std::string> reached;
  for (Texts next = {"README.md"}; !next.empty();) {
    const std::string path = next.back();
    next.pop_back();
    if (!pages.contains(path) || !reached.insert(path).second) continue;
    for (const std::string& link : pages.at(path).links) next.push_back(linked_file(path, link));
  }
  for (const auto& [path, page] : pages) {
    EXPECT_TRUE(reached.contains(path)) << "nothing leads to " << path << "; see docs/README.md";
  }
}

TEST(Pages, EveryCommandLineNamesRealCommandsAndFlags) {
  size_t calls = 0;
  for (const auto& [path, page] : every_page()) {
    for (const FencedBlock& block : page.blocks) {
      for (const Texts& call : saker_calls_in(typed_text(block))) {
        EXPECT_EQ(unknown_word_in(call), "") << path << ":" << block.line;
        ++calls;
      }
    }
  }
  EXPECT_GT(calls, 0U);
}

}  // namespace
}  // namespace saker::testing
