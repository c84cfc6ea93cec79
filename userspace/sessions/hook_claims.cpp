#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "event/arena_text.h"
#include "sessions/marks.h"
#include "sys/json_size.h"

namespace saker {
namespace {

using Json = nlohmann::json;
using Keys = std::initializer_list<const char*>;

constexpr std::string_view kPatchStart = "*** Begin Patch";

// The first of these members that is text, or a list of words.
std::string first_text(const Json& object, Keys keys) {
  for (const char* key : keys) {
    const auto found = object.find(key);
    if (found == object.end() || found->is_object()) continue;
    std::string text;
    for (const Json& word : *found) {
      if (!word.is_string()) continue;
      text.append(text.empty() ? "" : " ").append(word.get_ref<const std::string&>());
    }
    if (!text.empty()) return text;
  }
  return {};
}

std::string paths_of_patch(std::string_view patch) {
  constexpr std::array<std::string_view, 4> kHeadings = {
      "*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "};
  std::string paths;
  while (!patch.empty()) {
    std::string_view line = take_until(patch, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    for (const std::string_view heading : kHeadings) {
      if (!line.starts_with(heading)) continue;
      paths.append(paths.empty() ? "" : " ").append(line.substr(heading.size()));
    }
  }
  return paths;
}

// Only members that name a command or a place: the others may hold a file's content.
std::string subject_of(const Json& input, std::string_view tool) {
  std::string command = first_text(input, {"command", "cmd"});
  if (tool == "apply_patch" || command.starts_with(kPatchStart)) return paths_of_patch(command);
  if (!command.empty()) return command;
  return first_text(input, {"file_path", "notebook_path", "absolute_path", "url", "pattern",
                            "query", "path", "dir_path"});
}

bool precedes_a_tool(std::string_view event) {
  constexpr std::array<std::string_view, 7> kEvents = {"",
                                                       "PreToolUse",
                                                       "BeforeTool",
                                                       "preToolUse",
                                                       "beforeReadFile",
                                                       "beforeShellExecution",
                                                       "beforeMCPExecution"};
  return std::ranges::find(kEvents, event) != kEvents.end();
}

}  // namespace

std::optional<Claim> claim_from_hook(std::string_view json) {
  const Json hook = Json::parse(bounded_json(json), nullptr, /*allow_exceptions=*/false);
  const std::string event = first_text(hook, {"hook_event_name"});
  if (!precedes_a_tool(event)) return {};
  Claim claim{.tool = first_text(hook, {"tool_name"})};
  if (event == "beforeShellExecution") claim.tool = "Shell";
  if (event == "beforeReadFile") claim.tool = "Read";

  const auto given = hook.find("tool_input");
  const Json* input = given == hook.end() ? &hook : &*given;
  Json decoded;  // Cursor gives an MCP tool's input as JSON inside a string
  if (input->is_string()) {
    decoded = Json::parse(bounded_json(input->get_ref<const std::string&>()), nullptr, false);
    input = &decoded;
  }
  claim.text = subject_of(*input, claim.tool);
  claim.reason = first_text(*input, {"description", "justification"});
  return claim;
}

}  // namespace saker
