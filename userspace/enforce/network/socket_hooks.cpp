#include "enforce/network/socket_hooks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <cstring>
#include <ctime>
#include <random>

#include "sources/kernel/libbpf_log.h"
#include "sources/kernel/socket_notes.h"
// The skeleton needs the shared types above.
#include "network.skel.h"

namespace saker {
namespace {

constexpr const char* kRemedy = "Saker needs root, and Linux 6.1 or later with CONFIG_CGROUP_BPF";

// One key for each of the aligned blocks that make up the clause's ports.
std::vector<rule_key> keys_of(rule_list list, const IpNetwork& range, const NetworkClause& clause) {
  rule_key key{.prefix_bits = RULE_HEAD_BITS + range.prefix_bits,
               .list = static_cast<uint8_t>(2 * list + (range.address.is_v4() ? 1 : 0))};
  std::memcpy(key.address, range.address.bytes.data(), sizeof(key.address));
  std::vector<rule_key> keys;
  for (uint32_t port = clause.first_port; port <= clause.last_port;) {
    key.port = static_cast<uint16_t>(port);
    key.port_bits = 0;
    uint32_t size = 1U << PORT_BITS;
    for (; port % size != 0 || port + size - 1 > clause.last_port; size /= 2) ++key.port_bits;
    keys.push_back(key);
    port += size;
  }
  return keys;
}

struct Compiled {
  network_settings settings{};
  std::vector<rule_key> rules;

  void add(rule_list list, const AllowList<NetworkClause>& clauses) {
    if (!clauses) return;
    for (const NetworkClause& clause : *clauses) {
      if (clause.kind == NetworkClause::Kind::kUnix) continue;
      for (const rule_key& key : keys_of(list, clause.range, clause)) {
        settings.port_bits_in_use[list] |= 1U << key.port_bits;
        if (clause.kind == NetworkClause::Kind::kRange) rules.push_back(key);
      }
      if (clause.kind == NetworkClause::Kind::kDomain && settings.proxy_token == 0) {
        settings.proxy_token = std::random_device()() | 1U << 31;  // above any real priority
      }
    }
  }
};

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

std::chrono::nanoseconds boot_time() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

Result<std::unique_ptr<SocketHooks>> SocketHooks::load(const Policy& policy) {
  Compiled compiled;
  compiled.add(LIST_REACH, policy.network_allow);
  compiled.add(LIST_LISTEN, policy.network_listen);

  const LibbpfLog log;
  network* const skeleton = network__open();
  if (skeleton == nullptr) return fail_system(errno, "cannot open the network hooks", kRemedy);
  std::unique_ptr<SocketHooks> hooks(new SocketHooks(skeleton));
  skeleton->rodata->settings = compiled.settings;
  choose_programs(*skeleton, policy);
  bpf_map__set_max_entries(skeleton->maps.rules, static_cast<uint32_t>(compiled.rules.size() + 1));
  if (!hooks->redirects_dns()) bpf_map__set_max_entries(skeleton->maps.grants, 1);
  SAKER_TRY(share_socket_notes(skeleton->maps.socket_notes));
  if (const int status = network__load(skeleton); status != 0) {
    return fail("cannot load the network hooks: {}; {}", log.reason(-status), kRemedy);
  }
  for (const rule_key& key : compiled.rules) {
    const uint8_t present = 1;
    if (bpf_map_update_elem(bpf_map__fd(skeleton->maps.rules), &key, &present, BPF_ANY) != 0) {
      return fail_system(errno, "cannot load the policy's network ranges", "list fewer");
    }
  }
  return hooks;
}

SocketHooks::~SocketHooks() { network__destroy(skeleton_); }

bool SocketHooks::redirects_dns() const { return skeleton_->rodata->settings.proxy_token != 0; }

int SocketHooks::proxy_filter_fd() const {
  return bpf_program__fd(skeleton_->progs.admit_to_proxy);
}

void SocketHooks::set_proxy_ports(const proxy_ports& ports) { skeleton_->bss->proxy_ports = ports; }

Result<> SocketHooks::attach(const Cgroup& cgroup) const {
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, skeleton_->obj) {
    if (!bpf_program__autoload(program) || program == skeleton_->progs.admit_to_proxy) continue;
    // Not by a link, which would let go the moment that Saker died.
    if (bpf_prog_attach(bpf_program__fd(program), cgroup.fd(),
                        bpf_program__expected_attach_type(program), BPF_F_ALLOW_MULTI) != 0) {
      const int code = errno;
      return fail_system(code, fmt::format("cannot attach the network hooks to {}", cgroup.path()),
                         "check that no cgroup above it has a socket program that forbids others");
    }
  }
  return {};
}

Result<> SocketHooks::grant(const IpAddress& address, const NetworkClause& clause,
                            std::chrono::seconds lifetime) const {
  const int grants = bpf_map__fd(skeleton_->maps.grants);
  const auto expiry_ns = static_cast<uint64_t>((boot_time() + lifetime).count());
  for (const rule_key& key : keys_of(LIST_REACH, {address}, clause)) {
    uint64_t earlier_ns = 0;
    if (bpf_map_lookup_elem(grants, &key, &earlier_ns) == 0 && earlier_ns >= expiry_ns) continue;
    if (bpf_map_update_elem(grants, &key, &expiry_ns, BPF_ANY) != 0) {
      return fail_system(errno, "cannot open an address");
    }
  }
  return {};
}

}  // namespace saker
