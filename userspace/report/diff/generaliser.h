#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "event/observation.h"

namespace saker {

// Rewrites what differs between two runs of one job. The workspace and home become ${WORKSPACE} and
// ${HOME}; pids, long numbers, dates, hashes, random names and ephemeral ports become `*`. One
// serves one session, in bounded memory. docs/diff.md lists the rules.
class Generaliser {
 public:
  // Give it each observation before asking about that observation's names.
  void learn(const Observation& observation);

  // The same without pids, which in a pid namespace are small enough to be the 32 of lib32. Only
  // the first observation, execs, and calls that make files need be given.
  void learn_names(const Observation& observation);

  // For a session whose header names none. A home in the same place stays the home.
  void add_workspace(std::string_view directory) { add_root(directory, "${WORKSPACE}"); }

  void append_path(std::string& out, std::string_view path) const;

  static void append_listener(std::string& out, const Endpoint& local);
  static void append_peer(std::string& out, const Endpoint& peer, std::string_view domain);

 private:
  struct Root {
    std::string directory;
    std::string_view variable;
  };

  void learn_roots(const Observation& observation);
  void learn_pids(const Process* process);
  void learn_temporary(const Observation& observation);
  void add_root(std::string_view directory, std::string_view variable);
  bool is_temporary_directory(std::string_view directory) const;
  bool was_made_temporary(std::string_view path) const;
  void append_name(std::string& out, std::string_view path, size_t start) const;
  bool is_variable_number(std::string_view digits, std::string_view directory) const;

  std::vector<Root> roots_;
  std::string tmpdir_;
  bool has_begun_ = false;
  bool has_seen_exec_ = false;
  std::vector<uint32_t> pids_;  // of the latest observation's process and its nearest ancestors
  // Hashes of the paths that were made as mkstemp and mkdtemp make them, in two generations.
  std::unordered_set<size_t> temporary_;
  std::unordered_set<size_t> older_temporary_;
};

}  // namespace saker
