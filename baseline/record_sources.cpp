#include "baseline/record_sources.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "baseline/baseline_file.h"
#include "sources/replay/replay_source.h"
#include "trail/block_headers.h"
#include "trail/block_scanner.h"
#include "trail/state_directory.h"

namespace saker::baseline {
namespace {

constexpr int kSearchDepth = 2;  // the state directory has trails/ID

bool is_directory(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

// The folders of the state directory that only root can read, and that hold no trail.
bool is_private_state(const std::string& parent, const std::string& name) {
  std::error_code ignored;
  return (name == "outputs" || name == "baselines") &&
         std::filesystem::equivalent(parent, state_directory(), ignored);
}

void search(const std::string& path, int depth, std::vector<RecordSource>& found, size_t& closed) {
  Result<std::vector<std::string>> names = Directory::open(path).and_then(&Directory::list);
  if (!names) {
    ++closed;
    return;
  }
  std::ranges::sort(*names);
  for (const std::string& name : *names) {
    if (is_private_state(path, name)) continue;
    const std::string inner = path + (path.ends_with('/') ? "" : "/") + name;
    if (!is_directory(inner)) {
      if (name.ends_with(".jsonl")) found.push_back({.path = inner, .is_json = true});
    } else if (const Result<Directory> trail = open_trail(inner)) {
      found.push_back({inner});
    } else if (trail.error().code != 0) {
      ++closed;
    } else if (depth > 1) {
      search(inner, depth - 1, found, closed);
    }
  }
}

Result<std::vector<RecordSource>> expand(const std::string& argument, size_t& closed_directories) {
  if (is_baseline_file(argument)) {
    return fail("{} is a baseline, where a trail is needed; `saker baseline merge` joins baselines",
                argument);
  }
  if (names_json_events(argument))
    return std::vector<RecordSource>{{.path = argument, .is_json = true}};
  SAKER_LET(selection, locate_session(argument));
  const Result<Directory> trail = open_trail(selection.directory);
  if (trail) return std::vector<RecordSource>{{selection.directory, selection.session_id}};
  if (trail.error().code != 0) return Failure(trail.error());
  std::vector<RecordSource> found;
  size_t closed = 0;
  search(selection.directory, kSearchDepth, found, closed);
  closed_directories += closed;
  // Beside trails, files of JSON lines are likely to be their alerts or exports.
  if (!std::ranges::all_of(found, &RecordSource::is_json)) {
    std::erase_if(found, [](const RecordSource& source) { return source.is_json; });
  }
  if (!found.empty()) return found;
  return fail(
      "{} is not a trail, and holds none{}; give a directory that `saker run --trail` wrote",
      selection.directory, closed > 0 ? " that you can read" : "");
}

// Leaves only the sources that have the session, unless there is only one to complain of.
Result<> select_session(std::vector<RecordSource>& sources, const std::string& start) {
  for (RecordSource& source : sources) {
    source.session_id = start;
    if (source.is_json) continue;
    SAKER_LET(selection, locate_session(source.path + '/', start));
    source.session_id = selection.session_id;
  }
  if (sources.size() == 1) return {};
  std::erase_if(sources, [](const RecordSource& source) {
    if (source.is_json) return false;
    bool has_it = false;
    std::ignore = read_block_headers(source.path, [&](const BlockHeader& header) {
      has_it |= header.session_id == source.session_id;
    });
    return !has_it;
  });
  if (!sources.empty()) return {};
  return fail("no trail has a session '{}'; leave out --session to see them all", start);
}

}  // namespace

Result<RecordSources> find_sources(std::span<const std::string> arguments,
                                   const std::string& session) {
  RecordSources all;
  for (const std::string& argument : arguments) {
    SAKER_LET(found, expand(argument, all.closed_directories));
    all.sources.insert(all.sources.end(), found.begin(), found.end());
  }
  if (!session.empty()) SAKER_TRY(select_session(all.sources, session));
  return all;
}

}  // namespace saker::baseline
