// The limits on what goes out: to a terminal, a log, an API's client or a SIEM.

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <future>

#include "api/stream/stream_slots.h"
#include "api/stream/trail_stream.h"
#include "outputs/delivery/courier.h"
#include "outputs/delivery/storms.h"
#include "outputs/sinks/http/http_client.h"
#include "outputs/sinks/streams/syslog_message.h"
#include "pipeline/finding_printer.h"
#include "pipeline/node/engine/alerts_output.h"
#include "pipeline/node/engine/node_reporter.h"
#include "pipeline/run/reporter.h"
#include "sys/unix_sockets.h"
#include "tests/support/checks.h"
#include "tests/unit/limits/harness/limit_cases.h"
#include "tests/unit/sessions/scene.h"
#include "tests/unit/trail/sample_trail.h"

namespace saker::testing {
namespace {

using outputs::Format;
using outputs::SinkType;

std::string printed(size_t count, const std::function<Finding(uint32_t nth)>& finding) {
  std::string out;
  FindingPrinter printer({}, [&out](std::string_view lines) { out += lines; });
  repeat(count, [&](uint32_t nth) { printer.print(finding(nth)); });
  return out;
}

std::string shows_all(size_t count, FindingKind kind) {
  const std::string out = printed(count, [kind](uint32_t nth) {
    return Finding{.kind = kind, .message = fmt::format("message {}", nth)};
  });
  return unless(count_of(out, "message") == count, "counted");
}

struct GoneClient final : StreamClient {
  size_t add(const Finding& /*finding*/) override { return 0; }
  size_t add(const Observation& /*observation*/) override { return 0; }
  void send(const std::string& /*cursor*/) override {}
  bool is_gone() override { return true; }
  void note_backlog(int64_t /*time_ns*/) override {}
};

bool opens_streams(StreamSlots& slots, size_t count) {
  bool are_open = count == 0;
  if (count > 0)
    slots.run(
        StreamKind::kEvents, [] {},
        [&](StreamSlots::Slot&) { are_open = opens_streams(slots, count - 1); });
  return are_open;
}

const std::vector<LimitCase> kAlerts = {
    {"Findings shown of one rule in a session", "counted",
     [](size_t n) { return shows_all(n, FindingKind::kRule); }},
    {"Distinct denials shown", "counted",
     [](size_t n) { return shows_all(n, FindingKind::kPolicy); }},
    {"A message that is shown", "counted",
     [](size_t n) {
       return unless(
           has(printed(1, [n](uint32_t) { return Finding{.message = filler(n)}; }), filler(n)),
           "counted");
     }},
    {"Lines of findings in the log, each minute", "counted",
     [](size_t n) {
       const TempDirectory work;
       dup2(open(work.write("log", "").c_str(), O_WRONLY), STDERR_FILENO);
       const SessionTable sessions;
       AlertsOutput alerts;
       NodeReporter reporter(sessions, alerts, false);
       repeat(n, [&](uint32_t nth) {
         reporter.on_finding(
             {.rule = std::to_string(nth), .priority = Priority::kError, .message = "message"});
       });
       reporter.finish();
       return unless(count_of(text_of(work / "log"), "message") == n, "counted");
     }},
    {"What the reader of `run`'s standard error has not taken", "left out",
     [](size_t n) {
       constexpr size_t kLineBytes = size_t{1} << 16U;
       const size_t lines = (n + kLineBytes - 1) / kLineBytes;
       std::array<int, 2> ends{};
       pipe(ends.data());
       fcntl(ends[1], F_SETPIPE_SZ, 4096);
       dup2(ends[1], STDERR_FILENO);
       Reporter reporter({}, {});
       repeat(lines, [&](uint32_t) { reporter.insist(filler(kLineBytes - strlen("saker: \n"))); });
       fcntl(ends[0], F_SETFL, O_NONBLOCK);
       auto flushed = std::async([&] { reporter.flush(std::chrono::minutes(1)); });
       size_t taken = 0;
       for (bool is_over = false; !is_over;) {
         is_over = flushed.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready;
         std::array<char, 4096> bytes{};
         for (ssize_t size = 0; (size = read(ends[0], bytes.data(), bytes.size())) > 0;)
           taken += size;
       }
       return unless(taken == lines * kLineBytes, "left out");
     }},
    {"Alerts that a pipe's reader has not taken", "has missed",
     [](size_t n) {
       const TempDirectory work;
       mkfifo((work / "pipe").c_str(), 0600);
       open((work / "pipe").c_str(),
            O_RDWR);  // never read, and open until the probe's process ends
       AlertsOutput alerts = needed(AlertsOutput::open(work / "pipe", {}));
       repeat((n + 0xFFFF) >> 16U,
              [&](uint32_t) { alerts.write({.message = filler(size_t{1} << 16U)}); });
       const std::vector<std::string> complaints = alerts.take_complaints();
       return complaints.empty() ? "" : complaints.front();
     }},
    {"Open streams", "refused",
     [](size_t n) {
       StreamSlots slots;
       return unless(opens_streams(slots, n), "refused");
     }},
    {"A stream's condition", "longer than 16384 bytes",
     [](size_t n) {
       const SampleTrail trail;
       trail.write_sessions(1);
       GoneClient client;
       return refusal_of(
           stream_trail(trail.directory, {.condition = padded("fd.name = ", n, 'x')}, client));
     }},
};
const LimitTests kAlertsTests("Alerts", kAlerts);

std::string holds_whole(Format format, const outputs::Record& record, size_t bytes) {
  return unless(format_record(format, record).value().body.find(filler(bytes)) != std::string::npos,
                "cut");
}

Probe whole_message(Format format) {
  return [format](size_t n) {
    return holds_whole(format, outputs::FindingRecord{{.message = filler(n)}}, n);
  };
}

// Whether a storm's first window is still open once so many are. Each holds a finding that has a
// message.
std::string keeps_windows(size_t windows, const Finding& finding) {
  bool has_closed = false;
  outputs::Storms storms({.storm_limit = 1}, {},
                         [&](uint64_t, const outputs::FindingRecord&) { has_closed = true; });
  storms.admit(0, finding);
  storms.admit(0, finding);
  repeat(windows - 1, [&](uint32_t nth) {
    storms.admit(nth + 1, finding);
    if (!finding.message.empty()) storms.admit(nth + 1, finding);
  });
  return unless(!has_closed, "closed early");
}

// Has the limits of a real sink, and only counts.
struct BatchCounter final : outputs::Sink {
  outputs::BatchLimits limits() const override { return real_limits; }
  outputs::Receipt send(std::span<const outputs::Document> batch,
                        const std::stop_token& /*stop*/) override {
    ++batches;
    return {.settled = batch.size()};
  }

  outputs::BatchLimits real_limits;
  size_t batches = 0;
};

std::string fits_one_batch(SinkType type, size_t records, size_t message_bytes) {
  const TempDirectory work;
  outputs::SinkSettings settings{
      .type = type, .format = Format::kEcs, .url = "http://siem.invalid"};
  if (type == SinkType::kSplunk) settings.token.file = work.write("token", "dummy");
  auto sink = std::make_unique<BatchCounter>();
  const BatchCounter& counter = *sink;
  sink->real_limits = needed(outputs::make_sink(settings))->limits();
  const outputs::Outputs::Setup setup;
  outputs::Control control;
  const auto ledger = needed(outputs::Ledger::open(work / "state", "a"));
  outputs::Health health(setup, "a", *ledger);
  outputs::Courier courier(std::move(sink), *setup.time, control, *ledger, health);
  const Finding finding{.message = filler(message_bytes)};
  repeat(records, [&](uint32_t) { courier.add(Format::kText, outputs::FindingRecord{finding}); });
  return unless(courier.flush() && counter.batches == 1, "another batch");
}

Probe batch_records(SinkType type) {
  return [type](size_t n) { return fits_one_batch(type, n, 1); };
}

Probe batch_bytes(SinkType type) {
  return [type](size_t n) { return fits_one_batch(type, 50, n / 50); };
}

struct ServedClient {
  UniqueFd connection;
  std::string bytes;
};

// Sends the answer to the next client, and reads until it hangs up or has sent `most` bytes.
std::future<ServedClient> serve_next(const UniqueFd& listener, std::string answer, size_t most) {
  return std::async(std::launch::async, [&listener, answer = std::move(answer), most] {
    UniqueFd client(accept(listener.get(), nullptr, nullptr));
    send(client.get(), answer.data(), answer.size(), MSG_NOSIGNAL);
    std::string heard(most, '\0');
    heard.resize(std::max<ssize_t>(recv(client.get(), heard.data(), most, MSG_WAITALL), 0));
    return ServedClient{std::move(client), std::move(heard)};
  });
}

std::string reads_answer(size_t bytes) {
  const UniqueFd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const name = reinterpret_cast<sockaddr*>(&loopback);
  socklen_t size = sizeof(loopback);
  if (bind(listener.get(), name, size) != 0 || listen(listener.get(), 1) != 0 ||
      getsockname(listener.get(), name, &size) != 0) {
    throw std::runtime_error("cannot listen");
  }
  const auto served = serve_next(
      listener,
      fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", bytes, filler(bytes)), 4096);
  const outputs::SinkSettings settings{.timeout = std::chrono::minutes(1)};
  const auto address =
      needed(outputs::Address::parse(fmt::format("http://127.0.0.1:{}", ntohs(loopback.sin_port))));
  outputs::HttpClient client(settings, address,
                             needed(outputs::RequestHeaders::create(settings, address, "", {})));
  return unless(needed(client.post("/", "", {})).body.size() == bytes, "not read");
}

// Whether the first of that many bytes of messages is sent again once the receiver has hung up.
std::string repeats_syslog(size_t bytes) {
  constexpr size_t kMessageBytes = 4096;
  const TempDirectory work;
  const UniqueFd listener = needed(listen_privately(work / "log", SOCK_STREAM, "url"));
  fcntl(listener.get(), F_SETFL, 0);
  const outputs::SinkSettings settings{.type = SinkType::kSyslog,
                                       .timeout = std::chrono::minutes(1),
                                       .url = "unix:" + work / "log" + "?framing=newline"};
  const size_t header_bytes =
      outputs::syslog_message({.body = "x"}, needed(outputs::parse_facility(settings.facility)))
          .size() -
      1;
  std::vector<outputs::Document> batch(bytes / kMessageBytes,
                                       {.body = filler(kMessageBytes - header_bytes)});
  batch.front().body.replace(0, 5, "first") += filler(bytes % kMessageBytes);
  auto sink = needed(outputs::make_sink(settings));
  auto served = serve_next(listener, "", bytes + batch.size());  // with their line ends
  EXPECT_EQ(sink->send(batch, {}).problem, "");
  served.get().connection.reset();
  served = serve_next(listener, "", 2 * bytes);
  EXPECT_EQ(sink->send({}, {}).problem, "");
  sink.reset();
  return unless(served.get().bytes.find("first") != std::string::npos, "not repeated");
}

const std::vector<LimitCase> kOutputs = {
    {"A record", "cut", whole_message(Format::kText)},
    {"A value in OCSF or ECS", "cut", whole_message(Format::kEcs)},
    {"Most values in CEF", "cut", whole_message(Format::kCef)},
    {"CEF's `cs1` to `cs6`", "cut",
     [](size_t n) {
       return holds_whole(Format::kCef,
                          outputs::EventRecord{Scene().exec(kAgentPid, "/a", {filler(n)})}, n);
     }},
    {"A parent's command line, or one outside its exec", "cut",
     [](size_t n) {
       Scene scene;
       scene.exec(kAgentPid, "/a", {"a", filler(n)});
       return holds_whole(Format::kEcs, outputs::EventRecord{scene.open(kAgentPid, "/b", "/b")}, n);
     }},
    {"Findings of one rule and session in a window", "counted",
     [](size_t n) {
       outputs::Storms storms({}, {}, [](uint64_t, const outputs::FindingRecord&) {});
       bool is_sent = false;
       repeat(n, [&](uint32_t) { is_sent = storms.admit(1, {}); });
       return unless(is_sent, "counted");
     }},
    {"Open storm windows", "closed early", [](size_t n) { return keeps_windows(n, {}); }},
    {"Findings held for those windows", "closed early",
     [](size_t n) { return keeps_windows(100, {.message = filler(n / 100)}); }},
    {"`NAME.refused`", "replaced",
     [](size_t n) {
       const TempDirectory work;
       const auto ledger = needed(outputs::Ledger::open(work / "state", "a"));
       needed(ledger->set_aside(filler(n - 1)));
       needed(ledger->set_aside("\n"));
       return unless(std::filesystem::file_size(ledger->refused_path()) == n, "replaced");
     }},
    {"A `webhook` batch", "another batch", batch_bytes(SinkType::kWebhook)},
    {"A `splunk` batch", "another batch", batch_bytes(SinkType::kSplunk)},
    {"Records in a `splunk` batch", "another batch", batch_records(SinkType::kSplunk)},
    {"An `elasticsearch` or `opensearch` batch", "another batch",
     batch_bytes(SinkType::kOpensearch)},
    {"Records in such a batch", "another batch", batch_records(SinkType::kElasticsearch)},
    {"An `otlp` batch", "another batch", batch_bytes(SinkType::kOtlp)},
    {"Records in an `otlp` batch", "another batch", batch_records(SinkType::kOtlp)},
    {"An HTTP receiver's answer", "not read", reads_answer},
    {"What `syslog` sends again after a break", "not repeated", repeats_syslog},
};
const LimitTests kOutputsTests("Outputs", kOutputs);

}  // namespace
}  // namespace saker::testing
