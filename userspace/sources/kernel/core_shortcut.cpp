#include "sources/kernel/core_shortcut.h"

#include <bpf/libbpf.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "sys/descriptor_path.h"
#include "sys/files.h"

namespace saker {
namespace {

constexpr size_t kMaxKernelBtfBytes = size_t{256} << 20;

// libbpf looks in modules for a type that the kernel lacks, but not when it is given BTF.
constexpr std::array<std::string_view, 2> kTypesOfModules = {"nf_conn", "unix_sock"};

// The start of the section .BTF.ext. Offsets count from its end.
struct ExtHeader {
  uint32_t magic_and_version;
  uint32_t size;
  std::array<uint32_t, 4> functions_and_lines;
  uint32_t relocations_offset;
  uint32_t relocations_size;
};

// The relocations are the size of one, and then for each section of code this and its own.
struct RelocationGroup {
  uint32_t section_name;
  uint32_t count;
};

using TypesByName = std::unordered_map<std::string_view, std::vector<uint32_t>>;

template <typename T>
void append_value(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

template <typename T>
void write_value(std::string& bytes, size_t offset, const T& value) {
  bytes.replace(offset, sizeof(value), reinterpret_cast<const char*>(&value), sizeof(value));
}

Elf64_Shdr find_section(std::string_view elf, std::string_view name) {
  const auto file = value_at<Elf64_Ehdr>(elf, 0);
  const auto section = [&](size_t index) {
    return value_at<Elf64_Shdr>(elf, file.e_shoff + index * file.e_shentsize);
  };
  const char* const names = &elf[section(file.e_shstrndx).sh_offset];
  for (size_t index = 0; index < file.e_shnum; ++index) {
    if (name == &names[section(index).sh_name]) return section(index);
  }
  return {};
}

// Without the last ___suffix, as libbpf compares names.
std::string_view essential_name(std::string_view name) {
  for (size_t end = name.size(); end >= 5; --end) {
    if (name[end - 2] == '_' && name[end - 1] != '_' && name.substr(end - 4, 2) == "__" &&
        name[end - 5] != '_') {
      return name.substr(0, end - 4);
    }
  }
  return name;
}

bool is_aggregate(uint32_t kind) { return kind == BTF_KIND_STRUCT || kind == BTF_KIND_UNION; }

bool can_be_relocated(uint32_t kind) {
  return is_aggregate(kind) || kind == BTF_KIND_TYPEDEF || kind == BTF_KIND_ENUM ||
         kind == BTF_KIND_ENUM64;
}

// The kernel's types that share a name with one of the object's.
TypesByName find_namesakes(const RawBtf& own, const RawBtf& kernel) {
  TypesByName namesakes;
  for (uint32_t id = 1; id < own.type_count(); ++id) {
    if (can_be_relocated(own.kind_of(id))) namesakes.try_emplace(essential_name(own.name_of(id)));
  }
  namesakes.erase("");
  for (uint32_t id = 1; id < kernel.type_count(); ++id) {
    if (!can_be_relocated(kernel.kind_of(id))) continue;
    const auto found = namesakes.find(essential_name(kernel.name_of(id)));
    if (found != namesakes.end()) found->second.push_back(id);
  }
  return namesakes;
}

// An excerpt has no pointer's target, which these would compare.
bool survives_excerpt(const bpf_core_relo& relocation, uint32_t kind) {
  if (relocation.kind > BPF_CORE_ENUMVAL_VALUE || !can_be_relocated(kind)) return false;
  return kind != BTF_KIND_TYPEDEF || relocation.kind < BPF_CORE_TYPE_ID_LOCAL;
}

struct FittedObject {
  std::string elf;
  std::vector<uint32_t> kernel_types;  // that its relocations can lead to
};

// An excerpt has other ids than the kernel, so relocations to a type's id are made here, and
// removed from the object.
std::optional<FittedObject> fit_object(std::string_view elf, const RawBtf& kernel) {
  const Elf64_Shdr types = find_section(elf, ".BTF");
  const std::optional<RawBtf> own = RawBtf::parse(elf.substr(types.sh_offset, types.sh_size));
  const size_t header_at = find_section(elf, ".BTF.ext").sh_offset;
  auto header = value_at<ExtHeader>(elf, header_at);
  if (!own || header_at == 0 || header.size < sizeof(header)) return {};
  const size_t start = header_at + header.size + header.relocations_offset;
  const std::string_view table = elf.substr(start, header.relocations_size);
  if (value_at<uint32_t>(table, 0) != sizeof(bpf_core_relo)) return {};

  TypesByName namesakes = find_namesakes(*own, kernel);
  FittedObject fitted{.elf = std::string(elf)};
  std::string remaining(table.substr(0, sizeof(uint32_t)));
  for (size_t offset = sizeof(uint32_t); offset < table.size();) {
    auto group = value_at<RelocationGroup>(table, offset);
    const size_t code_at = find_section(elf, own->string_at(group.section_name)).sh_offset;
    std::string left;
    for (offset += sizeof(group); group.count > 0; --group.count, offset += sizeof(bpf_core_relo)) {
      const auto relocation = value_at<bpf_core_relo>(table, offset);
      const uint32_t kind = own->kind_of(relocation.type_id);
      const std::string_view name = essential_name(own->name_of(relocation.type_id));
      const std::vector<uint32_t>& ids = namesakes[name];
      const auto is_alike = [&](uint32_t id) { return kernel.kind_of(id) == kind; };
      const auto alike = std::ranges::count_if(ids, is_alike);
      if (!survives_excerpt(relocation, kind)) return {};
      if (alike == 0 && std::ranges::count(kTypesOfModules, name) != 0) return {};
      if (relocation.kind != BPF_CORE_TYPE_ID_TARGET) {
        fitted.kernel_types.insert(fitted.kernel_types.end(), ids.begin(), ids.end());
        append_value(left, relocation);
        continue;
      }
      if (!is_aggregate(kind) || alike > 1 || code_at == 0) return {};
      write_value(fitted.elf, code_at + relocation.insn_off + offsetof(bpf_insn, imm),
                  alike == 0 ? uint32_t{0} : *std::ranges::find_if(ids, is_alike));
    }
    group.count = static_cast<uint32_t>(left.size() / sizeof(bpf_core_relo));
    if (group.count > 0) append_value(remaining, group);
    remaining += left;
  }
  if (fitted.kernel_types.empty()) return {};
  header.relocations_size = static_cast<uint32_t>(remaining.size());
  write_value(fitted.elf, header_at, header);
  fitted.elf.replace(start, remaining.size(), remaining);
  return fitted;
}

// libbpf takes BTF only by a path.
UniqueFd file_in_memory(std::string_view bytes) {
  rlimit file_size{};  // past which a write raises SIGXFSZ
  if (getrlimit(RLIMIT_FSIZE, &file_size) != 0 || file_size.rlim_cur < bytes.size()) return {};
  UniqueFd file(memfd_create("saker-btf", MFD_CLOEXEC));
  if (!write_all(file.get(), bytes, "BTF") || access(path_through(file).c_str(), R_OK) != 0) {
    return {};
  }
  return file;
}

}  // namespace

CoreShortcut::CoreShortcut(const std::string& kernel_btf_path) {
  const UniqueFd file(::open(kernel_btf_path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return;
  // Linux 6.16 and later allow this.
  void* const memory = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (memory != MAP_FAILED) {
    mapped_ = {static_cast<char*>(memory), static_cast<size_t>(status.st_size)};
    kernel_ = RawBtf::parse({mapped_.data(), mapped_.size()});
  } else if (Result<std::string> bytes = read_file(kernel_btf_path, kMaxKernelBtfBytes)) {
    copy_ = std::move(*bytes);
    kernel_ = RawBtf::parse(copy_);
  }
}

CoreShortcut::~CoreShortcut() {
  if (!mapped_.empty()) munmap(mapped_.data(), mapped_.size());
}

bool CoreShortcut::may_have_tracepoint(std::string_view name) const {
  if (!kernel_) return true;
  const std::string type_name = fmt::format("btf_trace_{}", name);
  for (uint32_t id = 1; id < kernel_->type_count(); ++id) {
    if (kernel_->kind_of(id) == BTF_KIND_TYPEDEF && kernel_->name_of(id) == type_name) return true;
  }
  return false;
}

bool CoreShortcut::open_or_destroy(bpf_object_skeleton& skeleton) {
  const std::string_view elf(static_cast<const char*>(skeleton.data), skeleton.data_sz);
  std::optional<FittedObject> fitted = kernel_ ? fit_object(elf, *kernel_) : std::nullopt;
  excerpt_ = fitted ? file_in_memory(kernel_->excerpt(fitted->kernel_types)) : UniqueFd();
  const std::string path = path_through(excerpt_);
  LIBBPF_OPTS(bpf_object_open_opts, options);
  if (excerpt_) {
    object_ = std::move(fitted->elf);
    skeleton.data = object_.data();
    options.btf_custom_path = path.c_str();
  }
  const int status = bpf_object__open_skeleton(&skeleton, &options);
  if (status == 0) return true;
  bpf_object__destroy_skeleton(&skeleton);
  errno = -status;
  return false;
}

}  // namespace saker
