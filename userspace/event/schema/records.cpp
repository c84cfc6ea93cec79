#include "event/schema/records.h"

#include "event/schema/messages.h"

namespace saker {
namespace {

constexpr uint32_t kEventTag = 1;
constexpr uint32_t kFindingTag = 2;

// How an event is stored. These members, and those of the two structs below, replace their
// namesakes in `plain`.
struct Abbreviations {
  int64_t time_delta_ns = 0;
  std::optional<uint64_t> number;
  std::optional<uint32_t> pid;
  std::optional<uint32_t> tid;
  bool fd_number_is_result = false;
  bool fd_path_is_text = false;
  bool fd_path_is_under_base = false;
};

struct EventToStore : Abbreviations {
  explicit EventToStore(const Event& event) : plain(event) {}

  const Event& plain;
  Descriptor fd = plain.fd;
  const ProcessInfo* process = plain.process;
  const ThreadInfo* thread = plain.thread;
  const ImageInfo* image = plain.image;
  const SessionHeader* header = plain.header;
  std::span<const IpAddress> addresses = plain.addresses;
  std::span<const SyscallCount> counts = plain.counts;
};

struct StoredEvent : Abbreviations {
  Event plain;
  Descriptor& fd = plain.fd;
  std::optional<ProcessInfo> process;
  std::optional<ThreadInfo> thread;
  std::optional<ImageInfo> image;
  std::optional<SessionHeader> header;
  std::vector<IpAddress> addresses;
  std::vector<SyscallCount> counts;

  // The lists keep their memory.
  void reset() {
    static_cast<Abbreviations&>(*this) = {};
    plain = {};
    process.reset();
    thread.reset();
    image.reset();
    header.reset();
    addresses.clear();
    counts.clear();
  }
};

}  // namespace

// The order is that of writing. What changes most comes last, which leaves zstd longer matches.
template <std::derived_from<Abbreviations> Stored>
struct wire::Schema<Stored> {
  static void fields(auto& stored, auto& field) {
    auto& event = stored.plain;
    field(1, event.type);
    field(2, stored.pid);
    field(3, stored.tid);
    field(4, event.has_result);
    field(5, event.result);
    field(6, event.args);
    field(7, stored.fd_number_is_result);
    field(8, stored.fd_path_is_text);
    field(9, stored.fd_path_is_under_base);
    field(10, event.texts[0]);
    field(11, event.texts[1]);
    field(12, event.texts[2]);
    field(13, stored.fd);
    field(14, event.data);
    field(16, stored.number);
    field(17, event.is_truncated);
    field(18, event.is_32_bit);
    field(19, event.is_io_uring);
    field(20, stored.process);
    field(21, stored.thread);
    field(22, stored.image);
    field(23, stored.header);
    field(24, stored.addresses);
    field(25, stored.counts);
    field(15, stored.time_delta_ns);
  }
};

namespace {

bool is_under_base(std::string_view path, const TextArgument& spelled) {
  return path.size() == spelled.base.size() + 1 + spelled.text.size() &&
         path.starts_with(spelled.base) && path[spelled.base.size()] == '/' &&
         path.ends_with(spelled.text);
}

void abbreviate(EventToStore& stored, const EventContext& previous) {
  const Event& event = stored.plain;
  stored.time_delta_ns = static_cast<int64_t>(static_cast<uint64_t>(event.time_ns) -
                                              static_cast<uint64_t>(previous.time_ns));
  if (event.number != previous.number + 1) stored.number = event.number;
  if (event.pid != previous.pid) stored.pid = event.pid;
  if (event.tid != event.pid) stored.tid = event.tid;
  if (event.fd.number > 0 && event.fd.number == event.result) {
    stored.fd_number_is_result = true;
    stored.fd.number = -1;
  }
  if (event.fd.path.empty()) return;
  stored.fd_path_is_text = event.fd.path == event.texts[0].text;
  stored.fd_path_is_under_base = is_under_base(event.fd.path, event.texts[0]);
  if (stored.fd_path_is_text || stored.fd_path_is_under_base) stored.fd.path = {};
}

void append_record(std::string& out, uint32_t tag, const auto& record) {
  wire::FieldWriter writer(out);
  writer.write(tag, record);
  writer.finish();
}

template <typename T>
const T* pointer_to(const std::optional<T>& value) {
  return value ? &*value : nullptr;
}

class EventDecoder {
 public:
  // Null for bad bytes. The event holds until the next call.
  Event* decode(std::string_view bytes) {
    stored_.reset();
    if (!wire::decode(bytes, stored_)) return nullptr;
    restore_implied_values();
    link_parts();
    return &stored_.plain;
  }

 private:
  void restore_implied_values() {
    Event& event = stored_.plain;
    event.time_ns = static_cast<int64_t>(static_cast<uint64_t>(previous_.time_ns) +
                                         static_cast<uint64_t>(stored_.time_delta_ns));
    event.number = stored_.number.value_or(previous_.number + 1);
    event.pid = stored_.pid.value_or(previous_.pid);
    event.tid = stored_.tid.value_or(event.pid);
    previous_ = {.number = event.number, .time_ns = event.time_ns, .pid = event.pid};

    const TextArgument& spelled = event.texts[0];
    if (stored_.fd_number_is_result) event.fd.number = static_cast<int32_t>(event.result);
    if (stored_.fd_path_is_text) event.fd.path = spelled.text;
    if (stored_.fd_path_is_under_base) {
      event.fd.path = joined_path_.assign(spelled.base).append("/").append(spelled.text);
    }
  }

  void link_parts() {
    constexpr EventType kUnknown = wire::Schema<EventType>::kUnknown;
    std::erase_if(stored_.counts, [](const SyscallCount& count) { return count.type == kUnknown; });
    if (stored_.header) std::erase(stored_.header->recorded_types, kUnknown);
    Event& event = stored_.plain;
    event.process = pointer_to(stored_.process);
    event.thread = pointer_to(stored_.thread);
    event.image = pointer_to(stored_.image);
    event.header = pointer_to(stored_.header);
    event.addresses = stored_.addresses;
    event.counts = stored_.counts;
  }

  StoredEvent stored_;
  EventContext previous_;
  std::string joined_path_;
};

struct RawRecord {
  uint32_t tag = 0;
  std::string_view bytes;
};

// Apart from the calls to the sink, so that no exception of the sink's is taken for bad bytes.
std::optional<RawRecord> next_record(protozero::pbf_reader& in) {
  try {
    in.next();
    if (in.wire_type() != protozero::pbf_wire_type::length_delimited) {
      in.skip();
      return RawRecord{};
    }
    const uint32_t tag = in.tag();
    const protozero::data_view view = in.get_view();
    return RawRecord{.tag = tag, .bytes = {view.data(), view.size()}};
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

}  // namespace

[[gnu::flatten]] void RecordEncoder::add(const Event& event) {
  // A run that has come this far will likely fill a block, and doubling would copy it four times.
  constexpr size_t kBusyRunBytes = size_t{96} << 10;
  constexpr size_t kFullRunBytes = size_t{1088} << 10;
  if (bytes_.size() > kBusyRunBytes && bytes_.capacity() < kFullRunBytes)
    bytes_.reserve(kFullRunBytes);
  EventToStore stored(event);
  abbreviate(stored, previous_);
  previous_ = {.number = event.number, .time_ns = event.time_ns, .pid = event.pid};
  append_record(bytes_, kEventTag, stored);
}

void RecordEncoder::add(const Finding& finding) { append_record(bytes_, kFindingTag, finding); }

std::string RecordEncoder::take(std::string spare) {
  previous_ = {};
  spare.clear();
  return std::exchange(bytes_, std::move(spare));
}

Result<> decode_records(std::string_view bytes, SessionKey session, EventSink& sink,
                        const FindingHandler& on_finding) {
  EventDecoder decoder;
  protozero::pbf_reader in(bytes.data(), bytes.size());
  while (in) {
    const std::optional<RawRecord> record = next_record(in);
    if (!record) return fail("a record is malformed");
    if (record->tag == kEventTag) {
      Event* const event = decoder.decode(record->bytes);
      if (event == nullptr) return fail("an event is malformed");
      if (event->type == wire::Schema<EventType>::kUnknown) continue;
      event->session = session;
      sink.on_event(*event);
    } else if (record->tag == kFindingTag && on_finding) {
      Finding finding;
      if (!wire::decode(record->bytes, finding)) return fail("a finding is malformed");
      on_finding(finding);
    }
  }
  return {};
}

}  // namespace saker
