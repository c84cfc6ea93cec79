#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "event/blind_spot.h"
#include "event/event.h"
#include "event/session_header.h"
#include "sys/result.h"

struct bpf_object;

namespace saker {

class Cgroup;
class SiteDirectory;

struct KernelSourceOptions {
  EventTypeSet named_types;       // calls that rules name, recorded beside the usual ones
  bool stream_data = false;       // record each send and receive on stream sockets, for evt.buffer
  bool waits_for_hashes = false;  // every exec has its hash, however long later events must wait
  size_t ring_bytes = 0;          // a power of two; 0 sizes it by the number of CPUs
  uint32_t max_sessions = 1;
  bool watches_trees = false;  // sessions come from `watch_tree`, and not from `open_session`
  std::function<void(bpf_object*)> before_load;  // lets a test make the verifier refuse a program
};

// Loads the probes and turns their records into events. It pins nothing: when the process ends,
// the kernel removes it all. One thread uses it, except where a method says otherwise.
class KernelSource {
 public:
  // Fails when the host cannot run the probes at all. A single program that does not load becomes
  // a blind spot.
  static Result<std::unique_ptr<KernelSource>> start(const KernelSourceOptions& options);
  virtual ~KernelSource() = default;

  virtual const std::vector<BlindSpot>& blind_spots() const = 0;

  // Makes a session of the cgroup v2 directory and all below it, and sends its kSessionStart and
  // kBlindSpot events, with `recorded_types` filled in. A process that enters the cgroup, by clone3
  // or cgroup.procs, is recorded from its next successful exec; its descendants from their birth.
  virtual Result<SessionKey> open_session(int cgroup_fd, SessionHeader header, EventSink& sink) = 0;

  // Sends what remains, the final counts and loss, and kSessionEnd.
  virtual void close_session(SessionKey session, int exit_status, int killed_processes,
                             EventSink& sink) = 0;

  // Watches the cgroup and all below it, as one session for each site. Processes that are running
  // are adopted before it returns; `drain` opens later sessions, and ends each once its cgroup is
  // empty and its last process has gone. This process is never watched. Call it once for each
  // tree, with the same `sites`, which must outlive the source. Trees must not overlap.
  virtual Result<> watch_tree(const Cgroup& tree, SiteDirectory& sites, EventSink& sink) = 0;

  // The session of a cgroup in a watched tree, opened now if nothing has run there yet.
  virtual Result<SessionKey> session_at(const std::string& cgroup_directory, EventSink& sink) = 0;

  // Introduces the running processes of the watched trees once more, for a reader of the events
  // that has lost them.
  virtual Result<> introduce_again(EventSink& sink) = 0;

  // What the events that are being sent add to CLOCK_BOOTTIME to get their times.
  virtual int64_t boot_time_ns() const = 0;

  // Stops watching. Sends what remains of every session, with its counts and loss, and no
  // kSessionEnd for one that is still running.
  virtual void suspend(EventSink& sink) = 0;

  // Changes `named_types`, `stream_data` and `waits_for_hashes` for all sessions, with no gap.
  // Returns the types that are recorded from now on, as a header's `recorded_types`.
  virtual std::vector<EventType> record(const KernelSourceOptions& options) = 0;

  // The unread share of the ring, from 0 to 1. Any thread may call it.
  virtual double ring_fill() const = 0;

  // Sends the events that are waiting, up to a bounded batch, and returns how long the caller may
  // wait for `wake_fd` to become readable before it calls again. Zero means that more are waiting.
  virtual std::chrono::milliseconds drain(EventSink& sink) = 0;
  virtual int wake_fd() const = 0;

  // Gives an event from outside the kernel, such as kOverload, its number and time, and sends it.
  virtual void inject(Event event, EventSink& sink) = 0;

  // The share of the session's room in the ring that is unread: events are lost from 1.0 on. Any
  // thread may call it.
  virtual double backlog(SessionKey session) const = 0;

  // Whether the process behind a pidfd belongs to the session and, unless `start_boot_ns` is 0,
  // started at that moment. A signal sent through the same pidfd cannot reach a reused pid.
  virtual bool is_member(int pidfd, SessionKey session, uint64_t start_boot_ns) const = 0;

  // From now on each process of the session is killed as its next call returns, even one that
  // left the cgroup.
  virtual void doom(SessionKey session) = 0;
};

}  // namespace saker
