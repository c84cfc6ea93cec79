#include "sources/guest/protocol/codec.h"

#include "policy/clause_lists.h"
#include "sources/guest/protocol/schema.h"

namespace saker::guest {
namespace {

// A frame's type is its message's place in the variant, added to one of these. A peer that echoes
// therefore says nothing.
constexpr uint8_t kGuestTypes = 0;
constexpr uint8_t kHostTypes = 128;

Result<> limit_texts(std::initializer_list<std::string_view> texts, size_t max_bytes) {
  for (const std::string_view text : texts) {
    if (text.size() > max_bytes) return fail("a text is longer than {} bytes", max_bytes);
  }
  return {};
}

// Each `tidy` refuses what is past a limit, and drops what only a later release knows.
Result<> tidy(auto& /*message*/) { return {}; }

Result<> tidy(Hello& hello) {
  return limit_texts(
      {hello.boot_id, hello.token, hello.kernel, hello.architecture, hello.saker_version},
      kMaxNameBytes);
}

Result<> tidy(Batch& batch) {
  if (batch.first_event > INT64_MAX) return fail("a batch's number is out of range");
  if (batch.records.size() <= kMaxBatchPayloadBytes) return {};
  return fail("a batch is longer than {} bytes", kMaxBatchPayloadBytes);
}

Result<> tidy(Held& held) {
  SAKER_TRY(limit_texts({held.problem}, kMaxTextBytes));
  for (const std::string& warning : held.warnings) SAKER_TRY(limit_texts({warning}, kMaxTextBytes));
  for (const Place& place : held.places) {
    SAKER_TRY(limit_texts({place.path, place.link_target}, kMaxTextBytes));
  }
  for (PolicyCoverage& coverage : held.coverage) {
    std::erase_if(coverage.rows,
                  [](const Coverage& row) { return row.key == wire::Schema<PolicyKey>::kUnknown; });
    for (const Coverage& row : coverage.rows) {
      SAKER_TRY(limit_texts({row.entry, row.part, row.mechanism}, kMaxTextBytes));
    }
  }
  return {};
}

Result<> tidy(Outcome& outcome) { return limit_texts({outcome.problem}, kMaxTextBytes); }
Result<> tidy(Notice& notice) { return limit_texts({notice.text}, kMaxTextBytes); }

Result<> tidy(Record& record) {
  std::erase(record.named_types, wire::Schema<EventType>::kUnknown);
  return {};
}

Result<> tidy(Welcome& welcome) { return tidy(welcome.record); }

bool is_known(const PathClause& /*clause*/) { return true; }
bool is_known(const SyscallClause& clause) { return is_syscall(clause.type); }

bool is_known(const NetworkClause& clause) {
  return clause.kind != wire::Schema<NetworkClause::Kind>::kUnknown &&
         clause.range.prefix_bits <= IpNetwork().prefix_bits;
}

// The evaluator goes by a clause's key, so one with another than its list's would mean anything.
template <typename T>
void keep_known(std::vector<T>& list, PolicyKey key) {
  std::erase_if(list, [key](const T& clause) { return clause.key != key || !is_known(clause); });
}

template <typename T>
void keep_known(AllowList<T>& list, PolicyKey key) {
  if (list) keep_known(*list, key);
}

Result<> tidy(Hold& hold) {
  for (Policy& policy : hold.policies) {
    for (const ClauseList& list : kClauseLists) {
      std::visit([&](auto member) { keep_known(policy.*member, list.key); }, list.member);
    }
  }
  return {};
}

// An item takes two bytes to send and a hundred to hold, so they are counted before any is made.
bool has_too_many_items(std::string_view held) {
  size_t items = 0;
  try {
    for (protozero::pbf_reader in(held.data(), held.size()); in.next(); ++items) {
      if (in.tag() != wire::Schema<Held>::kCoverageTag ||
          in.wire_type() != protozero::pbf_wire_type::length_delimited) {
        in.skip();
        continue;
      }
      for (protozero::pbf_reader rows = in.get_message(); rows.next(); rows.skip()) ++items;
    }
  } catch (const protozero::exception&) {
    return items > kMaxHeldItems;  // decoding will stop at the same place
  }
  return items > kMaxHeldItems;
}

template <typename Message, size_t Index = 1>
Result<Message> decode(uint8_t first_type, const Frame& frame) {
  if constexpr (Index == std::variant_size_v<Message>) {
    return Unknown{};
  } else {
    if (frame.type != first_type + Index) return decode<Message, Index + 1>(first_type, frame);
    std::variant_alternative_t<Index, Message> message;
    if (std::is_same_v<decltype(message), Held> && has_too_many_items(frame.payload)) {
      return fail("an answer about policies has more than {} items", kMaxHeldItems);
    }
    if (!wire::decode(frame.payload, message)) {
      return fail("a message of type {} is malformed", frame.type);
    }
    SAKER_TRY(tidy(message));
    return message;
  }
}

Result<> append(std::string& out, uint8_t first_type, const auto& message) {
  thread_local std::string payload;
  payload.clear();
  std::visit([](const auto& each) { wire::encode(payload, each); }, message);
  const size_t payload_bytes = payload.size();
  if (payload_bytes <= kMaxPayloadBytes) {
    append_frame(out, {static_cast<uint8_t>(first_type + message.index()), payload});
  }
  if (payload_bytes > kMaxBatchPayloadBytes) std::string().swap(payload);
  if (payload_bytes <= kMaxPayloadBytes) return {};
  return fail(
      "a message of {} bytes is more than the {} that a guest's channel takes; shorten the "
      "policies",
      payload_bytes, kMaxPayloadBytes);
}

}  // namespace

Result<> append_from_guest(std::string& out, const GuestMessage& message) {
  return append(out, kGuestTypes, message);
}

Result<> append_from_host(std::string& out, const HostMessage& message) {
  return append(out, kHostTypes, message);
}

Result<GuestMessage> decode_from_guest(const Frame& frame) {
  return decode<GuestMessage>(kGuestTypes, frame);
}

Result<HostMessage> decode_from_host(const Frame& frame) {
  return decode<HostMessage>(kHostTypes, frame);
}

}  // namespace saker::guest
