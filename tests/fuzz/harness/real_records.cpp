#include "tests/fuzz/harness/real_records.h"

#include <bpf/libbpf.h>
#include <unistd.h>

#include "sources/kernel/kernel_source.h"
#include "sys/cgroup.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/scratch.h"
#include "tests/support/command.h"
#include "tests/support/run_kind.h"

namespace saker::fuzz {
namespace {

constexpr const char* kRecordedScript = R"(
echo $$ > "$0/cgroup.procs" && exec env -i HOME="$PWD" unshare --net bash -c '
  mkdir d; echo x > d/f; ln -s d/f l; mv l m; chmod 755 d/f; cat m | cat; rm -r d m
  (: > /dev/tcp/127.0.0.1/9); (: > /dev/udp/::1/9); kill -0 $$')";

}  // namespace

Texts real_records() {
  if (!testing::is_long_run() || geteuid() != 0) return {};
  bpf_object* probes = nullptr;
  const auto source =
      must(KernelSource::start({.before_load = [&](bpf_object* object) { probes = object; }}));
  const Cgroup cgroup =
      must(Cgroup::create(fmt::format("{}/saker-fuzz-{}", must(own_cgroup_directory()), getpid())));
  struct : EventSink {
    void on_event(const Event& /*event*/) override {}
  } nowhere;
  must(source->open_session(cgroup.fd(), {}, nowhere));
  testing::run_command({"sh", "-c", kRecordedScript, cgroup.path()}, {.directory = scratch()});
  must(cgroup.destroy(std::chrono::minutes(1)));

  Texts records;
  const auto keep = [](void* list, void* bytes, size_t size) {
    static_cast<Texts*>(list)->emplace_back(static_cast<const char*>(bytes), size);
    return 0;
  };
  const Handle<ring_buffer, ring_buffer__free> ring(
      ring_buffer__new(bpf_object__find_map_fd_by_name(probes, "ring"), keep, &records, nullptr));
  require(ring && ring_buffer__consume(ring.get()) > 0, "the probes recorded nothing");
  return records;
}

}  // namespace saker::fuzz
