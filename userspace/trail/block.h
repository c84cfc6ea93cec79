#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "event/event_type.h"

// The layout of a trail on disk. docs/trail.md specifies it, and saker.proto the members below.
namespace saker {

inline constexpr uint32_t kTrailFormatVersion = 1;

inline constexpr const char* kCheckpointFile = "checkpoint";
inline constexpr const char* kDraftCheckpointFile = "checkpoint.new";
inline constexpr const char* kFirstSegmentFile = "000000000000.blocks";
inline constexpr std::string_view kSegmentSuffix = ".blocks";
inline constexpr std::string_view kSegmentMagic = "SAKERTRL";

// A frame is: the lengths of the header and the payload, the tree's root with this block in it,
// the header, the payload.
inline constexpr size_t kFrameLengthBytes = 4;
inline constexpr size_t kFramePrefixBytes = 2 * kFrameLengthBytes + 32;

inline constexpr size_t kMaxBlockHeaderBytes = size_t{64} << 10;
inline constexpr size_t kMaxRecordsBytes = size_t{16} << 20;
inline constexpr size_t kMaxPayloadBytes = size_t{17} << 20;

struct SegmentStart {
  uint32_t format_version = 0;
  std::string origin;
  std::string signer;
  int64_t time_ns = 0;
};

struct SegmentEnd {
  int64_t time_ns = 0;
};

struct RecordsSummary {
  uint64_t bytes = 0;
  uint64_t events = 0;
  uint64_t findings = 0;
  int64_t earliest_time_ns = 0;
  int64_t latest_time_ns = 0;
  std::vector<EventType> event_types;
};

struct Seal {
  uint64_t blocks = 0;
  std::string root;
  bool operator==(const Seal&) const = default;
};

// A leaf of the tree. It commits to the payload by its hash, so a reader can follow the tree
// without reading the payloads that it has no use for.
struct BlockHeader {
  uint64_t index = 0;
  uint64_t session = 0;
  std::string session_id;
  uint64_t payload_bytes = 0;
  std::string payload_sha256;
  // One of these, or none in a kind of block that a later release added.
  std::optional<SegmentStart> segment_start;
  std::optional<RecordsSummary> records;
  std::optional<Seal> seal;
  std::optional<SegmentEnd> segment_end;
};

std::string encode_block_header(const BlockHeader& header);
std::optional<BlockHeader> decode_block_header(std::string_view bytes);

}  // namespace saker
