#include "sources/kernel/socket_notes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/socket_notes.h"

namespace saker {

Result<> share_socket_notes(bpf_map* map) {
  // Its keys are socket cookies, which are unique on the host, so all sessions can share it.
  static const int kShared = bpf_map_create(BPF_MAP_TYPE_LRU_HASH, "socket_notes", sizeof(note_key),
                                            sizeof(note), MAX_NOTES, nullptr);
  const int status = kShared < 0 ? kShared : bpf_map__reuse_fd(map, kShared);
  if (status != 0) return fail_system(-status, "cannot create a BPF map");
  return {};
}

}  // namespace saker
