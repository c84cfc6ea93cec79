#include "enforce/network/socket_hooks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "enforce/network/rule_table.h"
#include "sources/kernel/libbpf_log.h"
#include "sources/kernel/socket_notes.h"
#include "sys/clock.h"
// The skeleton needs the shared types above.
#include "network.skel.h"

namespace saker {
namespace {

constexpr const char* kRemedy = "Saker needs root, and Linux 6.1 or later with CONFIG_CGROUP_BPF";

void choose_programs(network& skeleton, const Policy& policy) {
  const auto choose = [](bool is_needed, std::initializer_list<bpf_program*> programs) {
    for (bpf_program* program : programs) bpf_program__set_autoload(program, is_needed);
  };
  const auto& all = skeleton.progs;
  choose(policy.network_allow.has_value(), {all.on_connect4, all.on_connect6, all.on_sendmsg4,
                                            all.on_sendmsg6, all.on_setsockopt, all.on_departure});
  choose(policy.network_listen.has_value(), {all.on_bind4, all.on_bind6, all.on_arrival});
  choose(skeleton.rodata->settings.proxy_token != 0,
         {all.on_recvmsg4, all.on_recvmsg6, all.on_getpeername4, all.on_getpeername6,
          all.admit_to_proxy});
}

Result<> take_over(bpf_map* map, int earlier_fd) {
  const int status = earlier_fd < 0 ? 0 : bpf_map__reuse_fd(map, earlier_fd);
  if (status != 0) return fail_system(-status, "cannot take over the earlier network hooks");
  return {};
}

}  // namespace

Result<std::unique_ptr<SocketHooks>> SocketHooks::load(const Policy& policy,
                                                       const HookLegacy& legacy) {
  RuleTable compiled(policy);
  if (compiled.settings.proxy_token != 0 && legacy.proxy_token != 0) {
    compiled.settings.proxy_token = legacy.proxy_token;
  }

  const LibbpfLog log;
  network* const skeleton = network__open();
  if (skeleton == nullptr) return fail_system(errno, "cannot open the network hooks", kRemedy);
  std::unique_ptr<SocketHooks> hooks(new SocketHooks(skeleton));
  skeleton->rodata->settings = compiled.settings;
  choose_programs(*skeleton, policy);
  bpf_map__set_max_entries(skeleton->maps.rules, compiled.map_entries());
  if (!hooks->redirects_dns()) bpf_map__set_max_entries(skeleton->maps.grants, 1);
  SAKER_TRY(share_socket_notes(skeleton->maps.socket_notes));
  SAKER_TRY(take_over(skeleton->maps.own_sockets, legacy.own_sockets_fd));
  SAKER_TRY(take_over(skeleton->maps.grants, legacy.grants_fd));
  if (const int status = network__load(skeleton); status != 0) {
    return fail("cannot load the network hooks: {}; {}", log.reason(-status), kRemedy);
  }
  SAKER_TRY(compiled.write_to(bpf_map__fd(skeleton->maps.rules)));
  return hooks;
}

SocketHooks::~SocketHooks() { network__destroy(skeleton_); }

uint32_t SocketHooks::proxy_token() const { return skeleton_->rodata->settings.proxy_token; }

int SocketHooks::proxy_filter_fd() const {
  return bpf_program__fd(skeleton_->progs.admit_to_proxy);
}

void SocketHooks::set_proxy_ports(const proxy_ports& ports) { skeleton_->bss->proxy_ports = ports; }

std::vector<SocketHooks::Program> SocketHooks::programs() const {
  std::vector<Program> loaded;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, skeleton_->obj) {
    if (!bpf_program__autoload(program) || program == skeleton_->progs.admit_to_proxy) continue;
    loaded.push_back({bpf_program__fd(program), bpf_program__expected_attach_type(program)});
  }
  return loaded;
}

Result<> SocketHooks::attach(const Cgroup& cgroup) const {
  for (const Program program : programs()) SAKER_TRY(attach_hook(cgroup, program, -1));
  return {};
}

int SocketHooks::grants_fd() const { return bpf_map__fd(skeleton_->maps.grants); }

void SocketHooks::adopt(int socket_fd) const {
  const bpf_map* const own = skeleton_->maps.own_sockets;
  const std::string blank(bpf_map__value_size(own), '\0');
  bpf_map_update_elem(bpf_map__fd(own), &socket_fd, blank.data(), BPF_NOEXIST);
}

// Not by a link, which would let go the moment that Saker died.
Result<> attach_hook(const Cgroup& cgroup, SocketHooks::Program program, int replaced_fd) {
  const bool replaces = replaced_fd >= 0;
  const struct bpf_prog_attach_opts options{
      .sz = sizeof(options),
      .flags = BPF_F_ALLOW_MULTI | (replaces ? BPF_F_REPLACE : 0),
      .replace_prog_fd = replaces ? replaced_fd : 0};
  const auto type = static_cast<bpf_attach_type>(program.attach_type);
  if (bpf_prog_attach_opts(program.fd, cgroup.fd(), type, &options) == 0) return {};
  const int code = errno;
  return fail_system(code, fmt::format("cannot attach the network hooks to {}", cgroup.path()),
                     "check that no cgroup above it has a socket program that forbids others");
}

Result<> grant_address(int grants_fd, const IpAddress& address, const NetworkClause& clause,
                       std::chrono::seconds lifetime) {
  const std::chrono::nanoseconds now(read_clock_ns(CLOCK_BOOTTIME));
  const auto expiry_ns = static_cast<uint64_t>((now + lifetime).count());
  for (const rule_key& key : keys_of(LIST_REACH, {address}, clause)) {
    uint64_t earlier_ns = 0;
    if (bpf_map_lookup_elem(grants_fd, &key, &earlier_ns) == 0 && earlier_ns >= expiry_ns) continue;
    if (bpf_map_update_elem(grants_fd, &key, &expiry_ns, BPF_ANY) != 0) {
      return fail_system(errno, "cannot open an address");
    }
  }
  return {};
}

}  // namespace saker
