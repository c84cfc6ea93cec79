#pragma once

#include <memory>
#include <string>
#include <vector>

#include "event/session_header.h"
#include "tests/support/temp_directory.h"
#include "trail/trail_writer.h"
#include "trail/verify.h"

namespace saker::testing {

// Throws the error's message, which fails the test with it.
template <typename T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

std::string content_of(const std::string& path);

// Feeds one session to a writer, numbering its events.
class SampleSession {
 public:
  SampleSession(TrailWriter& writer, uint32_t key, std::string id);

  void add(Event event);
  void open_files(size_t count);  // with random names, which do not compress away
  void find(const std::string& rule);
  void end() { add({.type = EventType::kSessionEnd}); }

 private:
  TrailWriter* writer_;
  SessionKey key_;
  SessionHeader header_;
  uint64_t number_ = 0;
};

// A trail and its key in a temporary directory.
class SampleTrail {
 public:
  SampleTrail();

  std::unique_ptr<TrailWriter> writer() const;
  void write_sessions(uint32_t count) const;  // each with five events and a finding, then closes
  void tick_until_signed(TrailWriter& writer, uint64_t events) const;
  TrailVerdict verdict() const { return must(verify_trail(directory)); }

  std::vector<std::string> frames() const;
  void set_frames(const std::vector<std::string>& frames) const;
  void set_blocks(std::string_view bytes) const;
  void set_checkpoint(std::string_view note) const;

  TempDirectory temp;
  std::string directory;
  std::string key_file;
  std::string blocks_file;
  std::string checkpoint_file;
};

// Notes "session:number" for each event.
class EventLog final : public EventSink {
 public:
  void on_event(const Event& event) override;
  std::vector<std::string> lines;
};

}  // namespace saker::testing
