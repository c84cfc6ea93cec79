#include "trail/block.h"

#include "event/schema/wire.h"

namespace saker {
namespace wire {

template <>
struct Schema<SegmentStart> {
  static void fields(auto& start, auto& field) {
    field(1, start.format_version);
    field(2, start.origin);
    field(3, start.signer);
    field(4, start.time_ns);
  }
};

template <>
struct Schema<SegmentEnd> {
  static void fields(auto& end, auto& field) { field(1, end.time_ns); }
};

template <>
struct Schema<RecordsSummary> {
  static void fields(auto& records, auto& field) {
    field(1, records.bytes);
    field(2, records.events);
    field(3, records.findings);
    field(4, records.earliest_time_ns);
    field(5, records.latest_time_ns);
    field(6, records.event_types);
  }
};

template <>
struct Schema<Seal> {
  static void fields(auto& seal, auto& field) {
    field(1, seal.blocks);
    field(2, seal.root);
  }
};

template <>
struct Schema<BlockHeader> {
  static void fields(auto& header, auto& field) {
    field(1, header.index);
    field(2, header.session);
    field(3, header.session_id);
    field(4, header.payload_bytes);
    field(5, header.payload_sha256);
    field(6, header.segment_start);
    field(7, header.records);
    field(8, header.seal);
    field(9, header.segment_end);
  }
};

}  // namespace wire

std::string encode_block_header(const BlockHeader& header) {
  std::string bytes;
  wire::encode(bytes, header);
  return bytes;
}

std::optional<BlockHeader> decode_block_header(std::string_view bytes) {
  BlockHeader header;
  if (!wire::decode(bytes, header)) return std::nullopt;
  return header;
}

}  // namespace saker
