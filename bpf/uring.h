// SPDX-License-Identifier: MIT OR GPL-2.0-only
// io_uring requests, recorded as the system calls that they stand for. A request goes out when it
// is submitted, and its result, if the ring posts one, in a second record.
#pragma once

#include "tasks.h"

enum uring_opcode {
  OP_ACCEPT = 13,
  OP_CONNECT = 16,
  OP_OPENAT = 18,
  OP_OPENAT2 = 28,
  OP_RENAMEAT = 35,
  OP_UNLINKAT = 36,
  OP_MKDIRAT = 37,
  OP_SYMLINKAT = 38,
  OP_LINKAT = 39,
  OP_SOCKET = 45,
  OP_FTRUNCATE = 55,
  OP_BIND = 56,
  OP_LISTEN = 57,
};

enum { REQ_F_FIXED_FILE = 1 << 0, REQ_F_CQE_SKIP = 1 << 6 };

// A multishot accept posts results without its request, so accepts go by ring and user data.
struct request_key {
  __u64 request_or_ring;
  __u64 user_data;
};

struct request {
  __u32 opcode;
  __s32 number;          // of the descriptor that it acts on, or -1
  __u32 acts_on_socket;  // which is described again when it completes
  __u32 returns_fd;      // an ordinary one, not a slot in the ring's own table
};

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 4096);
  __type(key, struct request_key);
  __type(value, struct request);
} requests SEC(".maps");

#define FIELD(type, request, field) BPF_CORE_READ((struct type*)(request), field)

// The address of the field that leads to the kernel's own copy of one of a request's paths.
#define PATH(type, request, field)                                     \
  ((request) + (bpf_core_type_exists(struct delayed_filename)          \
                    ? bpf_core_field_offset(struct type##___v7, field) \
                    : bpf_core_field_offset(struct type, field)))

// `dirfd` counts only if the text is a path.
SUBPROGRAM int append_request_text(struct record* record, __u32 slot, __u64 field, __u32 is_path,
                                   int dirfd) {
  if (!record) return 0;
  const char* text = BPF_CORE_READ((struct filename*)read_word(field), name);
  const bool is_relative = append_string(record, slot, (__u64)text, KERNEL_MEMORY);
  return is_relative && is_path ? append_base(record, slot, dirfd) : 0;
}

INLINE void append_request_path(struct record* record, __u32 slot, __u64 field, int dirfd) {
  append_request_text(record, slot, field, true, dirfd);
}

#define APPEND_TWO_PATHS(type, record, request)                            \
  do {                                                                     \
    __u64* args = (record)->header.args;                                   \
    args[0] = FIELD(type, request, old_dfd);                               \
    args[2] = FIELD(type, request, new_dfd);                               \
    args[4] = FIELD(type, request, flags);                                 \
    append_request_path(record, 0, PATH(type, request, oldpath), args[0]); \
    append_request_path(record, 1, PATH(type, request, newpath), args[2]); \
  } while (0)

// Each returns the event type, or 0 for a request of another kind.
SUBPROGRAM int describe_file_request(struct record* record, __u64 request, struct request* out) {
  if (!record || !out) return 0;
  __u64* args = record->header.args;
  switch (out->opcode) {
    case OP_OPENAT:
    case OP_OPENAT2:
      args[0] = FIELD(io_open, request, dfd);
      bpf_core_read(&args[2], 3 * sizeof(__u64), &((struct io_open*)request)->how);
      append_request_path(record, 0, PATH(io_open, request, filename), args[0]);
      out->returns_fd = FIELD(io_open, request, file_slot) == 0;
      return out->opcode == OP_OPENAT ? WIRE_OPENAT : WIRE_OPENAT2;
    case OP_RENAMEAT:
      APPEND_TWO_PATHS(io_rename, record, request);
      return WIRE_RENAMEAT2;
    case OP_LINKAT:
      APPEND_TWO_PATHS(io_link, record, request);
      return WIRE_LINKAT;
    case OP_SYMLINKAT:
      args[1] = FIELD(io_link, request, new_dfd);
      append_request_text(record, 0, PATH(io_link, request, oldpath), false, 0);
      append_request_path(record, 1, PATH(io_link, request, newpath), args[1]);
      return WIRE_SYMLINKAT;
    case OP_UNLINKAT:
      args[0] = FIELD(io_unlink, request, dfd);
      args[2] = FIELD(io_unlink, request, flags);
      append_request_path(record, 0, PATH(io_unlink, request, filename), args[0]);
      return WIRE_UNLINKAT;
    case OP_MKDIRAT:
      args[0] = FIELD(io_mkdir, request, dfd);
      args[2] = FIELD(io_mkdir, request, mode);
      append_request_path(record, 0, PATH(io_mkdir, request, filename), args[0]);
      return WIRE_MKDIRAT;
    case OP_FTRUNCATE:
      if (bpf_core_type_exists(struct io_ftrunc)) args[1] = FIELD(io_ftrunc, request, len);
      args[0] = out->number;
      append_descriptor(record, file_of(record, out->number), out->number);
      return WIRE_FTRUNCATE;
    default:
      return 0;
  }
}

SUBPROGRAM int describe_socket_request(struct record* record, __u64 request, struct request* out) {
  if (!record || !out) return 0;
  __u64* args = record->header.args;
  if (out->opcode == OP_SOCKET) {
    args[0] = FIELD(io_socket, request, domain);
    args[1] = FIELD(io_socket, request, type);
    args[2] = FIELD(io_socket, request, protocol);
    out->returns_fd = FIELD(io_socket, request, file_slot) == 0;
    return WIRE_SOCKET;
  }
  if (out->opcode == OP_CONNECT) {
    append_user_bytes(record, SECTION_ADDRESS, (__u64)FIELD(io_connect, request, addr),
                      FIELD(io_connect, request, addr_len));
  } else {
    record->header.flags |= WIRE_SERVER;
  }
  if (out->opcode == OP_LISTEN && bpf_core_type_exists(struct io_listen)) {
    args[1] = FIELD(io_listen, request, backlog);
  }
  out->acts_on_socket = true;
  args[0] = out->number;
  append_descriptor(record, file_of(record, out->number), out->number);
  return out->opcode == OP_CONNECT ? WIRE_CONNECT
         : out->opcode == OP_BIND  ? WIRE_BIND
                                   : WIRE_LISTEN;
}

#define BIT(opcode) (1ULL << (opcode))

INLINE bool is_among(__u32 opcode, __u64 opcodes) { return opcode < 64 && opcodes >> opcode & 1; }

INLINE bool is_file_request(__u32 opcode) {
  return is_among(opcode, BIT(OP_OPENAT) | BIT(OP_OPENAT2) | BIT(OP_RENAMEAT) | BIT(OP_UNLINKAT) |
                              BIT(OP_MKDIRAT) | BIT(OP_SYMLINKAT) | BIT(OP_LINKAT) |
                              BIT(OP_FTRUNCATE));
}

INLINE bool is_socket_request(__u32 opcode) {
  return is_among(opcode, BIT(OP_SOCKET) | BIT(OP_CONNECT) | BIT(OP_BIND) | BIT(OP_LISTEN));
}

INLINE __u32 plan_flags_of(__u32 opcode) {
  if (is_file_request(opcode)) return 0;
  return PLAN_RESERVED | (opcode == OP_CONNECT ? PLAN_WAKES : 0);
}

INLINE void append_request_id(struct record* record, __u64 request) {
  *(__u64*)section_body(record) = request;
  end_section(record, SECTION_REQUEST, sizeof(request), 0);
}

// The reader attaches this to io_uring_submit_sqe on kernels before 6.4.
SEC("tp_btf/io_uring_submit_req")
int on_uring_submit(__u64* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct session_state* session;
  struct member* member = find_member(task, &session);
  if (!member) return 0;
  struct record* record = record_for(FOR_URING_SUBMIT);
  if (!record) return 0;
  const __u64 address = as_scalar(record, (void*)context[0]);
  struct request request = {.opcode = FIELD(io_kiocb, address, opcode), .number = -1};
  const bool is_file = is_file_request(request.opcode);
  if (!is_file && !is_socket_request(request.opcode) && request.opcode != OP_ACCEPT) return 0;
  __u8 flags;  // the field is four or eight bytes wide, and the first holds these
  BPF_CORE_READ_INTO(&flags, (struct io_kiocb*)address, flags);
  if (!(flags & REQ_F_FIXED_FILE)) request.number = FIELD(io_kiocb, address, cqe.fd);
  struct request_key key = {address, FIELD(io_kiocb, address, cqe.user_data)};

  if (request.opcode == OP_ACCEPT) {
    // It may wait for ever, and nothing has happened until it completes.
    key.request_or_ring = (__u64)FIELD(io_kiocb, address, ctx);
    request.returns_fd = FIELD(io_accept, address, file_slot) == 0;
    bpf_map_update_elem(&requests, &key, &request, BPF_ANY);
    return 0;
  }
  const __u32 plan_flags = plan_flags_of(request.opcode);
  const bool is_current = refresh_thread(record, member, plan_flags);
  begin_record(record, member, task, 0);
  record->header.flags = WIRE_IO_URING | (flags & REQ_F_CQE_SKIP ? WIRE_NO_COMPLETION : 0);
  record->header.type = is_file ? describe_file_request(record, address, &request)
                                : describe_socket_request(record, address, &request);
  append_request_id(record, address);
  if (is_current && send_record(record, plan_flags)) {
    bpf_map_update_elem(&requests, &key, &request, BPF_ANY);
  } else {
    bpf_map_delete_elem(&requests, &key);
    count_lost(session);
  }
  return 0;
}

struct completion {
  __u64 user_data;
  __s32 result;
};

// Linux 6.13 changed the tracepoint's arguments, and gave requests the field that is tested here.
INLINE struct completion read_completion(__u64* context) {
  if (bpf_core_field_exists(struct io_kiocb___v6_13, tctx)) {
    struct io_uring_cqe* posted = (struct io_uring_cqe*)context[2];
    return (struct completion){BPF_CORE_READ(posted, user_data), BPF_CORE_READ(posted, res)};
  }
  return (struct completion){context[2], context[3]};
}

SEC("tp_btf/io_uring_complete")
int on_uring_complete(__u64* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct session_state* session;
  struct member* member = find_member(task, &session);
  if (!member) return 0;
  struct record* record = record_for(FOR_URING_COMPLETE);
  if (!record) return 0;
  const struct completion completion = read_completion(context);
  const __u64 address = as_scalar(record, (void*)context[1]);
  const __u32 opcode = address ? FIELD(io_kiocb, address, opcode) : OP_ACCEPT;
  const bool is_accept = opcode == OP_ACCEPT;
  if (!is_accept && !is_file_request(opcode) && !is_socket_request(opcode)) return 0;
  struct request_key key = {is_accept ? as_scalar(record, (void*)context[0]) : address,
                            completion.user_data};
  const struct request* found = bpf_map_lookup_elem(&requests, &key);
  if (!found || found->opcode != opcode) return 0;
  const struct request request = *found;
  // An accept's key stays: others on the ring may share it.
  if (!is_accept) bpf_map_delete_elem(&requests, &key);

  const __u32 plan_flags = plan_flags_of(opcode);
  const bool is_current = refresh_thread(record, member, plan_flags);
  begin_record(record, member, task, is_accept ? WIRE_ACCEPT4 : WIRE_URING_RESULT);
  record->header.flags = WIRE_IO_URING | WIRE_HAS_RESULT;
  if (is_accept || opcode == OP_BIND || opcode == OP_LISTEN) record->header.flags |= WIRE_SERVER;
  record->header.result = completion.result;
  record->header.args[0] = request.number;
  if (!is_accept) append_request_id(record, address);
  if (request.returns_fd && completion.result >= 0) {
    append_descriptor(record, file_of(record, completion.result), completion.result);
  } else if (request.acts_on_socket || is_accept) {
    append_descriptor(record, (__u64)FIELD(io_kiocb, address, file), request.number);
  }
  if (!is_current || !send_record(record, plan_flags)) count_lost(session);
  return 0;
}
