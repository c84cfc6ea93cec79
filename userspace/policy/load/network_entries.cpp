#include <algorithm>
#include <charconv>

#include "event/arena_text.h"
#include "policy/endpoint_index.h"
#include "policy/load/entries.h"

namespace saker::policy_load {
namespace {

using Kind = NetworkClause::Kind;

struct HostAndPorts {
  std::string host;
  std::string_view ports = "*";
};

// IPv6 needs brackets before a port: [::1]:80, [fc00::/7]:80 or [fc00::]/7:80.
HostAndPorts split(std::string_view text) {
  const size_t bracket = text.starts_with('[') ? text.find(']') : std::string_view::npos;
  if (bracket == std::string_view::npos && std::ranges::count(text, ':') > 1)
    return {std::string(text)};
  const size_t colon = text.find(':', bracket == std::string_view::npos ? 0 : bracket);
  HostAndPorts parts{std::string(text.substr(0, colon))};
  if (colon != std::string_view::npos) parts.ports = text.substr(colon + 1);
  if (bracket != std::string_view::npos) parts.host.erase(bracket, 1).erase(0, 1);
  return parts;
}

Result<> parse_ports(std::string_view text, NetworkClause& clause) {
  if (text == "*") return {};
  const auto parse = [](std::string_view digits, uint16_t& port) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), port);
    return error == std::errc() && end == digits.end();
  };
  const size_t dash = text.find('-');
  if (parse(text.substr(0, dash), clause.first_port) &&
      parse(text.substr(dash + 1), clause.last_port) && clause.first_port <= clause.last_port) {
    return {};
  }
  return fail("'{}' is no port; write a number up to 65535, a range such as 8000-8999, or *", text);
}

Result<IpNetwork> parse_range(const std::string& text) {
  constexpr unsigned kMappedBits = 96;
  const std::optional<IpNetwork> range = IpNetwork::parse(text);
  if (!range || (range->address.is_v4() && range->prefix_bits < kMappedBits)) {
    return fail(
        "'{}' is no address or range; write it as 192.0.2.1, 192.0.2.0/24 or [2001:db8::]/32",
        text);
  }
  const IpAddress first = first_address(*range);
  if (first != range->address) {
    return fail("'{}' has bits set beyond its prefix; write {}/{} for the range, or {} alone", text,
                first.to_string(), range->prefix_bits - (first.is_v4() ? kMappedBits : 0),
                range->address.to_string());
  }
  return *range;
}

bool is_domain(std::string_view name) {
  constexpr size_t kMaxNameBytes = 253;
  constexpr size_t kMaxLabelBytes = 63;
  if (name.starts_with("*.")) name.remove_prefix(2);
  if (name.empty() || name.size() > kMaxNameBytes || name.ends_with('.')) return false;
  while (!name.empty()) {
    const std::string_view label = take_until(name, '.');
    if (label.empty() || label.size() > kMaxLabelBytes ||
        label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") !=
            std::string_view::npos) {
      return false;
    }
  }
  return true;
}

bool looks_like_address(std::string_view host) {
  return host.find(':') != std::string_view::npos ||
         host.find_first_not_of("0123456789./*") == std::string_view::npos ||
         IpAddress::parse(host.substr(0, host.find('/')));
}

Result<std::vector<NetworkClause>> with_host(NetworkClause clause, std::string host) {
  for (char& c : host) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (host.ends_with('.')) host.pop_back();
  std::vector<std::string> ranges;
  if (looks_like_address(host)) ranges = {host};
  if (host == "*") ranges = {"0.0.0.0/0", "::/0"};
  if (host == "localhost") ranges = {"127.0.0.1", "::1"};

  std::vector<NetworkClause> clauses;
  for (const std::string& text : ranges) {
    SAKER_LET(range, parse_range(text));
    clause.kind = Kind::kRange;
    clause.range = range;
    clauses.push_back(clause);
  }
  if (!clauses.empty()) return clauses;
  if (!is_domain(host)) {
    return fail("'{}' is no host name; write it in ASCII, as example.org or *.example.org", host);
  }
  clause.kind = Kind::kDomain;
  clause.domain = std::move(host);
  return std::vector{std::move(clause)};
}

Result<std::vector<NetworkClause>> with_unix_name(NetworkClause clause, std::string_view name) {
  if (!name.starts_with('/') && !name.starts_with('@')) {
    return fail("'{}' names no socket; write unix:/absolute/path or unix:@abstract-name", name);
  }
  if (clause.entry.find('*') != std::string_view::npos) {
    return fail("a socket's name takes no wildcard; name the socket, or its directory");
  }
  clause.kind = Kind::kUnix;
  clause.unix_name = name;
  return std::vector{std::move(clause)};
}

Result<std::vector<NetworkClause>> parse_any(NetworkClause clause, std::string_view text) {
  constexpr std::string_view kUnix = "unix:";
  if (text.starts_with(kUnix)) return with_unix_name(std::move(clause), text.substr(kUnix.size()));
  if (text.starts_with('/')) return fail("'{0}' is a path; write unix:{0} for a socket", text);
  if (text.find_first_of(" ,") != std::string_view::npos) {
    return fail("'{}' holds a space or a comma; give each HOST:PORT an entry of its own", text);
  }
  if (const size_t scheme = text.find("://"); scheme != std::string_view::npos) {
    std::string_view rest = text.substr(scheme + 3);
    const std::string_view host = take_until(rest, '/');
    const std::string_view port = text.starts_with("http:") ? ":80" : ":443";
    return fail("'{}' is a URL; write {}{}", text, host,
                host.find(':') == std::string_view::npos ? port : "");
  }
  HostAndPorts parts = split(text);
  SAKER_TRY(parse_ports(parts.ports, clause));
  return with_host(std::move(clause), std::move(parts.host));
}

}  // namespace

Result<std::vector<NetworkClause>> parse_network(const Clause& written,
                                                 const Variables& variables) {
  SAKER_LET(text, fill_variables(written.entry, variables));
  const std::string port = text.substr(text.starts_with(':') ? 1 : 0);
  if (port.find_first_not_of("0123456789") == std::string_view::npos) {
    return fail("'{0}' lacks a host; write localhost:{1}, or \"*:{1}\" for any address", text,
                port);
  }
  SAKER_LET(clauses, parse_any(NetworkClause{written}, text));
  if (written.key == PolicyKey::kNetworkListen && clauses.front().kind != Kind::kRange) {
    return fail("'{}' is no address to listen on; write one such as 127.0.0.1:8080", text);
  }
  return std::move(clauses);
}

}  // namespace saker::policy_load
