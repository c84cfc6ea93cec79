// The libraries include each other's headers one way, in the order of docs/architecture.md.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/support/locations.h"

namespace saker::testing {
namespace {

// For each library, the others that it includes, each with a file that does so.
using IncludeGraph = std::map<std::string, std::map<std::string, std::string>>;

// The nearest folder with a build file. A folder of headers alone stands for itself.
std::string library_holding(const std::filesystem::path& file) {
  for (auto folder = file.parent_path(); !folder.empty(); folder = folder.parent_path()) {
    if (std::filesystem::exists(source_directory() / folder / "CMakeLists.txt")) return folder;
  }
  return file.parent_path();
}

// Without the generated ones, which are not in the tree.
std::vector<std::filesystem::path> headers_included_by(const std::filesystem::path& file) {
  const std::string start = "#include \"";
  std::vector<std::filesystem::path> headers;
  std::ifstream lines(source_directory() / file);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(start)) continue;
    const std::string name = line.substr(start.size(), line.find('"', start.size()) - start.size());
    for (const std::string& header : {"userspace/" + name, name}) {
      if (std::filesystem::exists(source_directory() / header)) headers.emplace_back(header);
    }
  }
  return headers;
}

IncludeGraph read_include_graph() {
  IncludeGraph graph;
  for (const char* top : {"userspace", "baseline", "outputs"}) {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(source_directory() / top)) {
      const std::filesystem::path file = entry.path().lexically_relative(source_directory());
      if (file.extension() != ".h" && file.extension() != ".cpp") continue;
      const std::string library = library_holding(file);
      for (const std::filesystem::path& header : headers_included_by(file)) {
        const std::string other = library_holding(header);
        if (other != library) graph[library].emplace(other, file);
      }
    }
  }
  return graph;
}

size_t layer_of(const std::string& library) {
  constexpr size_t kMiddle = 2;
  const std::map<std::string, size_t> layers = {{"bpf/", 0},
                                                {"userspace/sys/", 0},
                                                {"userspace/event/", 1},
                                                {"userspace/pipeline/", 3},
                                                {"userspace/api/", 4},
                                                {"userspace/guest/", 4},
                                                {"userspace/cli/", 5}};
  for (const auto& [folder, layer] : layers) {
    if ((library + '/').starts_with(folder)) return layer;
  }
  return kMiddle;
}

bool depends_on(const IncludeGraph& graph, const std::string& library, const std::string& target) {
  std::set<std::string> seen;
  for (std::vector<std::string> waiting = {library}; !waiting.empty();) {
    const auto found = graph.find(waiting.back());
    waiting.pop_back();
    if (found == graph.end()) continue;
    for (const auto& [other, file] : found->second) {
      if (seen.insert(other).second) waiting.push_back(other);
    }
  }
  return seen.contains(target);
}

std::string layering_faults(const IncludeGraph& graph) {
  std::string faults;
  for (const auto& [library, others] : graph) {
    for (const auto& [other, file] : others) {
      const bool goes_up = layer_of(other) > layer_of(library);
      if (!goes_up && !depends_on(graph, other, library)) continue;
      faults.append(file).append(" includes ").append(other);
      faults.append(goes_up ? ", which is above it\n" : ", which leads back\n");
    }
  }
  return faults;
}

TEST(Layering, IncludesPointOneWay) {
  const IncludeGraph graph = read_include_graph();
  ASSERT_TRUE(depends_on(graph, "userspace/cli", "userspace/sys"));
  EXPECT_EQ(layering_faults(graph), "");
}

TEST(Layering, AnUpwardIncludeAndACycleAreFound) {
  IncludeGraph graph;
  graph["userspace/event"]["outputs"] = "a.h";
  EXPECT_EQ(layering_faults(graph), "a.h includes outputs, which is above it\n");

  graph.clear();
  graph["baseline"]["outputs"] = "b.h";
  graph["outputs"]["userspace/trail"] = "c.h";
  EXPECT_EQ(layering_faults(graph), "");
  graph["userspace/trail"]["baseline"] = "d.h";
  EXPECT_EQ(layering_faults(graph),
            "b.h includes outputs, which leads back\n"
            "c.h includes userspace/trail, which leads back\n"
            "d.h includes baseline, which leads back\n");
}

}  // namespace
}  // namespace saker::testing
