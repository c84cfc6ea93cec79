#include "tests/unit/trail/sample_trail.h"

#include "sys/files.h"
#include "trail/block_scanner.h"

namespace saker::testing {

std::string content_of(const std::string& path) { return must(read_file(path, size_t{1} << 28)); }

SampleSession::SampleSession(TrailWriter& writer, uint32_t key, std::string id)
    : writer_(&writer), key_(SessionKey{key}), header_{.id = std::move(id)} {
  add({.type = EventType::kSessionStart, .header = &header_});
}

void SampleSession::add(Event event) {
  event.session = key_;
  event.number = ++number_;
  event.time_ns = static_cast<int64_t>(1000 * number_);
  writer_->on_event(event);
}

void SampleSession::open_files(size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const std::string path = "/tmp/" + to_hex(bytes_of(sha256({std::to_string(number_)})));
    add({.type = EventType::kOpenat, .pid = 7, .texts = {{{.text = path, .is_present = true}}}});
  }
}

void SampleSession::find(const std::string& rule) {
  writer_->on_finding(key_, {.session_id = header_.id, .event_number = number_, .rule = rule});
}

SampleTrail::SampleTrail()
    : directory(temp / "trail"),
      key_file(temp / "key"),
      blocks_file(directory + '/' + kFirstSegmentFile),
      checkpoint_file(directory + '/' + kCheckpointFile) {
  must(generate_key_files(key_file));
}

std::unique_ptr<TrailWriter> SampleTrail::writer() const {
  return must(TrailWriter::create({.directory = directory, .key_file = key_file}));
}

void SampleTrail::write_sessions(uint32_t count) const {
  const std::unique_ptr<TrailWriter> out = writer();
  for (uint32_t key = 1; key <= count; ++key) {
    SampleSession session(*out, key, fmt::format("s{}", key));
    session.open_files(3);
    session.find("Rule");
    session.end();
  }
  must(out->close());
}

void SampleTrail::tick_until_signed(TrailWriter& writer, uint64_t events) const {
  while (verdict().events < events) {
    must(writer.tick());
    usleep(20'000);
  }
}

std::vector<std::string> SampleTrail::frames() const {
  const std::string bytes = content_of(blocks_file);
  BlockScanner scanner = must(BlockScanner::open(must(open_trail(directory))));
  std::vector<std::string> frames;
  while (const std::optional<Block> block = must(scanner.next())) {
    frames.push_back(bytes.substr(block->offset, scanner.offset() - block->offset));
  }
  return frames;
}

void SampleTrail::set_frames(const std::vector<std::string>& frames) const {
  std::string bytes(kSegmentMagic);
  for (const std::string& frame : frames) bytes += frame;
  set_blocks(bytes);
}

// A new file each time: ext4 flushes one that is truncated and rewritten, which is slow.
void SampleTrail::set_blocks(std::string_view bytes) const {
  unlink(blocks_file.c_str());
  temp.write(blocks_file, bytes);
}

void SampleTrail::set_checkpoint(std::string_view note) const {
  unlink(checkpoint_file.c_str());
  temp.write(checkpoint_file, note);
}

void EventLog::on_event(const Event& event) {
  lines.push_back(fmt::format("{}:{}", static_cast<uint32_t>(event.session), event.number));
}

}  // namespace saker::testing
