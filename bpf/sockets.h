// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Describes a socket from the kernel's own object.
#pragma once

#include "paths.h"
#include "socket_notes.h"

// The inodes of sockets accepted from a listener whose backlog is 0, which look like clients.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 4096);
  __type(key, __u64);
  __type(value, __u8);
} accepted SEC(".maps");

INLINE __u64 inode_of_sock(struct sock* sock) {
  return BPF_CORE_READ(sock, sk_socket, file, f_inode, i_ino);
}

// Puts the resolver that a socket asked for in the place of a policy's DNS proxy.
INLINE void undo_redirect(struct wire_socket* ends, __u64 socket_cookie) {
  const struct note* note = find_note(socket_cookie, NOTE_REDIRECTED);
  if (!note || note->proxy_port != ends->remote_port) return;
  copy_address(ends->remote_address, note->address);
  ends->remote_port = DNS_PORT;
}

// Fills in all but what only Unix sockets have.
SUBPROGRAM int describe_sock(struct wire_socket* out, __u64 address) {
  if (!out) return 0;
  struct sock* sock = (struct sock*)address;
  struct sock_common* common = &sock->__sk_common;
  *out = (struct wire_socket){0};
  BPF_CORE_READ_INTO(&out->family, common, skc_family);
  BPF_CORE_READ_INTO(&out->type, sock, sk_type);
  BPF_CORE_READ_INTO(&out->protocol, sock, sk_protocol);
  if (out->family == AF_INET) {
    map_ipv4(out->local_address, BPF_CORE_READ(common, skc_rcv_saddr));
    map_ipv4(out->remote_address, BPF_CORE_READ(common, skc_daddr));
  } else if (out->family == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
    bpf_core_read(out->local_address, sizeof(out->local_address), &common->skc_v6_rcv_saddr);
    bpf_core_read(out->remote_address, sizeof(out->remote_address), &common->skc_v6_daddr);
  } else {
    return 0;
  }
  // A raw socket keeps its protocol there.
  if (out->type != SOCK_RAW) BPF_CORE_READ_INTO(&out->local_port, common, skc_num);
  out->remote_port = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
  out->is_connected = out->remote_port != 0;
  if (is_loopback(out->remote_address)) {
    undo_redirect(out, BPF_CORE_READ(common, skc_cookie.counter));
  }
  // An accepted socket keeps its listener's backlog, and a client never had one.
  out->is_server = BPF_CORE_READ(sock, sk_max_ack_backlog) != 0 ||
                   BPF_CORE_READ(common, skc_state) == TCP_LISTEN;
  return 0;
}

INLINE void append_unix_name(struct record* record, struct unix_sock* server) {
  struct unix_address* address = BPF_CORE_READ(server, addr);
  if (!address) return;
  __u64 size = (__u32)BPF_CORE_READ(address, len);
  void* body = section_body(record);
  CLAMP(size, WIRE_ADDRESS_BYTES);
  bpf_core_read(body, size, &address->name);
  end_section(record, SECTION_UNIX_NAME, size, 0);
  append_path(record, SECTION_FILE_PATH, (__u64)&server->path);
}

INLINE bool was_accepted(const struct wire_header* call, struct sock* sock) {
  const __u64 inode = inode_of_sock(sock);
  const bool is_accept = call->type == WIRE_ACCEPT || call->type == WIRE_ACCEPT4;
  if (!is_accept || call->result < 0) return bpf_map_lookup_elem(&accepted, &inode);
  const __u8 present = 1;
  bpf_map_update_elem(&accepted, &inode, &present, BPF_ANY);
  return true;
}

SUBPROGRAM int append_socket(struct record* record, __u64 file) {
  if (!record) return 0;
  struct socket* socket = BPF_CORE_READ((struct file*)file, private_data);
  struct sock* sock = BPF_CORE_READ(socket, sk);
  if (!sock) return 0;
  struct wire_socket* out = section_body(record);
  describe_sock(out, (__u64)sock);
  end_section(record, SECTION_SOCKET, sizeof(*out), 0);
  if (out->is_connected && !out->is_server) out->is_server = was_accepted(&record->header, sock);
  if (out->family != AF_UNIX || !bpf_core_type_exists(struct unix_sock)) return 0;

  struct unix_sock* self = (struct unix_sock*)sock;
  struct unix_sock* peer = (struct unix_sock*)BPF_CORE_READ(self, peer);
  out->is_connected = peer != NULL;
  out->peer_inode = inode_of_sock((struct sock*)peer);
  const bool is_client = !(record->header.flags & WIRE_SERVER) && BPF_CORE_READ(peer, addr);
  out->is_server = !is_client && BPF_CORE_READ(self, addr);
  append_unix_name(record, is_client ? peer : self);
  return 0;
}
