#include "sources/gvisor/runsc/runsc.h"
#include "sources/gvisor/wire/points.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/consumers.h"
#include "tests/fuzz/harness/seeds.h"
#include "tests/unit/gvisor/stories.h"

namespace saker::fuzz {
namespace {

constexpr int kSentryHeaderBytes = 8;

// A piece that is no packet may be what `runsc trace procfs` says.
void run_sentry(Text input) {
  const EventTypeSet named = input.size() % 2 == 0 ? EventTypeSet() : ~EventTypeSet();
  Live live(input);
  gvisor::Translator translator(Live::kSession, live, named);
  translator.set_now(2000);
  gvisor::Message message;
  std::vector<gvisor::RunningProcess> running;
  for (const Text packet : Pieces(input)) {
    gvisor::is_handshake(packet);
    if (const auto dropped = gvisor::dropped_count(packet); dropped > 0U)
      translator.add_loss(*dropped);
    if (!gvisor::decode(packet, message)) {
      running = gvisor::parse_processes(packet);
      for (const gvisor::RunningProcess& process : running) translator.adopt(process);
    } else if (message.type != gvisor::MessageType::kUnread) {
      const bool is_known = !running.empty() && translator.is_of_stranger(message);
      if (is_known) running[0].pid = message.context.pid;
      translator.translate(message, is_known ? running.data() : nullptr);
    }
  }
  translator.finish();
}

Texts sentry_seeds() {
  Texts seeds;
  for (const testing::Story& story : testing::stories()) seeds.push_back(join_pieces(whole(story)));
  seeds.push_back(join_pieces(
      {R"({"clone_ts": 5, "exe": "/bin/sh", "args": ["sh"], "env": ["A=b"], "cwd": "/work",)"
       R"("status": {"comm": "sh", "pid": 1, "ppid": 0, "uid": {"real": 7}, "gid": {"real": 7}}})",
       testing::kChild.open("/a")}));
  return seeds;
}

void run_metadata(Text input) {
  const Result<std::string> config = gvisor::trace_config(input, "/run/a.sock");
  if (is_accepted(config)) require_json(*config);
}

Texts metadata_seeds() { return literals_in({"tests/unit/gvisor"}, "optional fields"); }

}  // namespace

Target gvisor_target() {
  const Texts words = {"userspace/sources/gvisor", "tests/unit/gvisor/stories.h"};
  return {{"packets", run_sentry, sentry_seeds, words, true, kSentryHeaderBytes},
          {"metadata", run_metadata, metadata_seeds, words}};
}

}  // namespace saker::fuzz
