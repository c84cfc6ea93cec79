#pragma once

#include <absl/container/flat_hash_set.h>

#include <array>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "baseline/facts/fact.h"
#include "baseline/facts/measures.h"
#include "baseline/facts/zones.h"
#include "event/observation.h"
#include "event/recent_map.h"
#include "report/classify.h"
#include "report/diff/generaliser.h"

namespace saker::baseline {

class FactSink {
 public:
  virtual ~FactSink() = default;
  virtual void on_fact(FactKind kind, std::string_view text) = 0;  // now and then a second time
  virtual void on_measure(size_t measure, uint64_t value) = 0;     // each time that it rises
  virtual void on_syscalls(EventType type, uint64_t count) = 0;    // so many more
};

// Turns one session's observations into facts and measures, in bounded memory. It uses nothing that
// redaction changes, and no event that only a rule switches on, so every record of a session gives
// the same.
class Extractor {
 public:
  explicit Extractor(FactSink& sink) : sink_(sink) {}
  void on_observation(const Observation& observation);

 private:
  using Text = std::string_view;

  // Holds at least the last kCapacity hashes. Forgetting one only makes a fact come again.
  class RecentSet {
   public:
    bool contains(uint64_t hash) const { return newer_.contains(hash) || older_.contains(hash); }
    bool insert(uint64_t hash) {
      if (newer_.size() >= kCapacity) older_ = std::exchange(newer_, {});
      return newer_.insert(hash).second && !older_.contains(hash);
    }

   private:
    static constexpr size_t kCapacity = 28'000;  // just under a size at which the table doubles
    absl::flat_hash_set<uint64_t> newer_;
    absl::flat_hash_set<uint64_t> older_;
  };

  // The program that a process acts as. It is also the text of a kProgram fact.
  struct Actor {
    std::string name;
    uint64_t hash = 0;
    bool has_commands = false;  // some of its arguments are operations
  };

  struct File {
    Text path;
    bool is_directory = false;
    bool is_own = false;  // the session made it, or a directory above it
    bool is_tried = false;
    bool is_patched = false;
    Text sensitive;
  };

  static constexpr size_t kRememberedProcesses = 2048;
  static constexpr size_t kRememberedPlaces = 4096;

  // extractor.cpp
  void emit(FactKind kind, std::initializer_list<Text> parts);
  void count(Count what);
  void count_once(Count what, Text subject);
  void note_operation(Text operation, Text detail = {});
  void note_call();
  void note_network(const Classified& what);
  void note_unix_socket(const Classified& what);
  void note_listener(const Classified& what);
  void note_connection(const Classified& what);
  Text generalised(Text path);  // until the next call of this or of `actor`
  Text host_name(Text domain);

  // program_facts.cpp
  const Actor& actor();
  void note_fork();
  void guess_workspace();
  void note_exec();
  std::shared_ptr<const Actor> note_program(Text code, Text module, bool is_written);
  void note_failed_exec();
  void note_command(const ImageInfo& image);
  std::string program_name(Text path, bool is_written);
  std::string actor_name(Text path);

  // file_facts.cpp
  void note_open();
  bool note_installed_read(Text path);
  void note_read();
  void note_missing(Text path);
  void note_change(const Classified& what);
  void note_rename(const Classified& what);
  void note_mode();
  Zone note_file(FactKind kind, const File& file);
  Zone note_pattern(FactKind kind, const File& file, bool& is_sensitive);
  bool is_incidental(FactKind kind, Zone zone, Text name);
  bool is_own(Text path) const;
  bool is_own_temporary(Text path, Text general) const;
  Text without_own_pid(Text path) const;

  FactSink& sink_;
  const Observation* seen_ = nullptr;
  Generaliser generaliser_;
  RecentSet handled_;  // accesses that can bring nothing new
  RecentSet emitted_;
  RecentSet counted_;
  RecentSet own_;                   // the files, ports and pids that the session made
  size_t shortest_own_ = SIZE_MAX;  // of those files' paths
  RecentMap<uint32_t, std::shared_ptr<const Actor>> actors_{kRememberedProcesses};
  RecentMap<uint64_t, std::shared_ptr<const Actor>> programs_{kRememberedProcesses};
  RecentMap<uint64_t, Zone> places_{kRememberedPlaces};  // where one more file is no new pattern
  std::array<Meter, kCounts.size()> meters_;
  bool has_workspace_ = false;
  std::string last_library_;
  std::string text_;
  std::string general_;
  std::string pattern_;
};

}  // namespace saker::baseline
