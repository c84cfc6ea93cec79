#include "sources/kernel/raw_record.h"

#include <algorithm>

namespace saker {
namespace {

bool is_sent_by_probes(unsigned type) {
  switch (type) {
    case WIRE_PROC_EXIT:
    case WIRE_THREAD_EXIT:
    case WIRE_PROC_INFO:
    case WIRE_CGROUP_MOVE:
    case WIRE_DNS_PACKET:
    case WIRE_URING_RESULT:
    case WIRE_CGROUP_EMPTY:
      return true;
    default:
      return type < WIRE_SYSCALL_TYPES;
  }
}

}  // namespace

bool RawRecord::parse(std::string_view bytes) {
  present_ = 0;
  has_cut_section_ = false;
  if (bytes.size() < sizeof(header)) return false;
  std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.size < sizeof(header) || header.size > bytes.size()) return false;
  if (!is_sent_by_probes(header.type)) return false;
  std::string_view rest = bytes.substr(sizeof(header), header.size - sizeof(header));
  while (!rest.empty()) {
    wire_section section;
    if (rest.size() < sizeof(section)) return false;
    std::memcpy(&section, rest.data(), sizeof(section));
    rest.remove_prefix(sizeof(section));
    if (section.kind >= SECTION_KINDS || section.size > rest.size()) return false;
    sections_[section.kind] = {rest.data(), section.size, section.flags};
    present_ |= 1U << section.kind;
    has_cut_section_ |= (section.flags & SECTION_CUT) != 0;
    rest.remove_prefix(std::min((size_t{section.size} + 7) / 8 * 8, rest.size()));
  }
  return true;
}

void RawRecord::complete_with(const RawRecord& completion) {
  header.result = completion.header.result;
  header.flags |= completion.header.flags;
  header.boot_ns = completion.header.boot_ns;
  header.tai_ns = completion.header.tai_ns;
  has_cut_section_ |= completion.has_cut_section_;
  for (const unsigned kind : {SECTION_FILE, SECTION_FILE_PATH, SECTION_SOCKET, SECTION_UNIX_NAME}) {
    if (!completion.has(kind)) continue;
    sections_[kind] = completion.sections_[kind];
    present_ |= 1U << kind;
  }
}

}  // namespace saker
