// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds the peer and the first bytes of what a call sent or received.
#pragma once

#include "files.h"

// The fields of msghdr and iovec are each one word wide, or padded to one.
enum { MSG_NAME, MSG_NAME_SIZE, MSG_VECTOR, MSG_WORDS = 7, MMSG_WORDS = 8 };

INLINE __u64 word_bytes(const struct call* call) { return call->flags & WIRE_32_BIT ? 4 : 8; }

INLINE __u64 user_word(const struct call* call, __u64 address, __u32 index) {
  __u64 word = 0;
  if (call->flags & WIRE_32_BIT) {
    bpf_probe_read_user(&word, 4, (const void*)(address + 4ULL * index));
  } else {
    bpf_probe_read_user(&word, 8, (const void*)(address + 8ULL * index));
  }
  return word;
}

INLINE __u32 user_int(__u64 address) {
  __u32 value;
  bpf_probe_read_user(&value, sizeof(value), (const void*)address);
  return value;
}

// Sets the call's address and data for its message number `index`. For one message of many, the
// result becomes that message's length.
SUBPROGRAM int locate_message(struct record* record, __u32 index) {
  if (!record) return 0;
  struct call* call = &record->call;
  __u64 data = call->args[1];
  __u64 size = call->args[2];
  if (call->plan.data_form == DATA_MESSAGE) {
    const __u64 message = data + (__u64)index * MMSG_WORDS * word_bytes(call);
    call->address = user_word(call, message, MSG_NAME);
    call->address_size = user_word(call, message, MSG_NAME_SIZE);
    data = user_word(call, message, MSG_VECTOR);
    if (call->plan.flags & PLAN_MANY_MESSAGES && call->result >= 0) {
      call->result = user_int(message + MSG_WORDS * word_bytes(call));
    }
  } else if (call->plan.action == PLAN_SEND) {
    call->address = call->args[4];
    call->address_size = call->args[5];
  } else if (call->plan.action == PLAN_RECEIVE) {
    call->address = call->args[4];
    call->address_size = user_int(call->args[5]);
  }
  if (call->plan.data_form != DATA_BYTES) {
    size = user_word(call, data, 1);
    data = user_word(call, data, 0);
  }
  if (call->result < 0) size = 0;
  if (size > (__u64)call->result) size = call->result;
  call->data = data;
  call->data_size = size > WIRE_DATA_BYTES ? WIRE_DATA_BYTES : size;
  return 0;
}

struct ip_sockaddr {
  __u16 family;
  __u16 port;
  __u32 v4;
  __u32 v6[4];
};

INLINE void read_peer_address(struct peer_key* key, const struct call* call) {
  __u64 size = call->address_size;
  CLAMP(size, WIRE_ADDRESS_BYTES);
  bpf_probe_read_user(key->address, size, (const void*)call->address);
  const struct ip_sockaddr given = *(struct ip_sockaddr*)key->address;
  if (given.family != AF_INET && given.family != AF_INET6) return;
  __builtin_memset(key->address, 0, sizeof(key->address));
  key->port = bpf_ntohs(given.port);
  if (given.family == AF_INET) {
    map_ipv4(key->ip, given.v4);
  } else {
    __builtin_memcpy(key->ip, given.v6, sizeof(key->ip));
  }
}

// These two copy the key: Linux 6.1 takes no map key from a subprogram's argument.
SUBPROGRAM int note_new_peer(struct call* call) {
  if (!call) return false;
  struct peer_key key = call->peer;
  if (peer_is_known(&key)) return false;
  call->flags |= WIRE_NEW_PEER | (serves_peer(&key) ? WIRE_SERVER : 0);
  return true;
}

SUBPROGRAM int remember_call_peer(const struct call* call) {
  if (!call) return 0;
  const struct peer_key key = call->peer;
  remember_peer(&key);
  return 0;
}

// Decides whether a send or receive is recorded. For a new peer it sets WIRE_NEW_PEER and leaves
// the key to remember in the call.
SUBPROGRAM int message_is_news(struct record* record, __u32 session) {
  if (!record) return false;
  struct call* call = &record->call;
  struct file* file = (struct file*)call->file;
  const bool is_receiving = call->plan.action == PLAN_RECEIVE;
  call->flags &= ~(WIRE_NEW_PEER | WIRE_SERVER);
  if (is_receiving && call->result < 0) return false;
  struct socket* socket = LOAD_POINTER(file, private_data);
  if (LOAD_POINTER(socket, file) != (struct file*)call->file || !call->file) return false;
  struct sock* sock = LOAD_POINTER(socket, sk);
  const __u16 type = load_word((__u64)&sock->sk_type);  // little-endian
  const bool has_address = call->address && call->address_size;
  // A send with an address can open a connection: TCP Fast Open, or SCTP.
  if ((type == SOCK_STREAM || type == SOCK_SEQPACKET) && (is_receiving || !has_address)) {
    call->address = 0;
    return records_stream_data;
  }

  struct peer_key* key = &call->peer;
  __builtin_memset(key, 0, sizeof(*key));
  key->socket_inode = BPF_CORE_READ(file, f_inode, i_ino);
  key->session = session;
  key->direction = is_receiving ? PEER_RECEIVED : call->result < 0 ? PEER_REFUSED : PEER_SENT;
  if (has_address) {
    read_peer_address(key, call);
  } else {
    struct wire_socket* ends = (struct wire_socket*)record->bytes;
    describe_sock(ends, (__u64)sock);
    __builtin_memcpy(key->ip, ends->remote_address, sizeof(key->ip));
    key->port = ends->remote_port;
  }
  return note_new_peer(call);
}
