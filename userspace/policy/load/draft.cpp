#include "policy/load/draft.h"

#include <algorithm>
#include <variant>

#include "event/field.h"
#include "event/isolation_names.h"
#include "policy/clause_lists.h"
#include "sys/nearest_word.h"

namespace saker::policy_load {
namespace {

using enum PolicyKey;
using Words = std::vector<std::string_view>;

constexpr std::string_view kLimitKeys[] = {"limits.pids", "limits.memory", "limits.time"};
constexpr std::string_view kSections[] = {"files", "exec", "network", "syscalls", "limits"};
constexpr std::string_view kTopKeys[] = {"version",   "name",    "extends",     "match",
                                         "isolation", "require", "on_violation"};

const ClauseList* find_list(std::string_view name) {
  const ClauseList* list = std::ranges::find(kClauseLists, name, &ClauseList::name);
  return list == std::end(kClauseLists) ? nullptr : list;
}

template <typename T>
std::vector<T>& present(std::vector<T>& list) {
  return list;
}
template <typename T>
std::vector<T>& present(AllowList<T>& list) {
  return list ? *list : list.emplace();
}

Result<> append(std::vector<PathClause>& list, const Clause& written, const Draft& draft) {
  SAKER_LET(clause, parse_path(written, draft.variables));
  if (&list == &draft.policy.private_directories &&
      (!clause.pattern.empty() || clause.prefix == "/")) {
    return fail("'{}' cannot be private; name one directory, such as /tmp", written.entry);
  }
  list.push_back(std::move(clause));
  return {};
}

Result<> append(std::vector<NetworkClause>& list, const Clause& written, const Draft& draft) {
  SAKER_LET(clauses, parse_network(written, draft.variables));
  list.insert(list.end(), clauses.begin(), clauses.end());
  return {};
}

Result<> append(std::vector<SyscallClause>& list, const Clause& written, const Draft& draft) {
  SAKER_LET(clauses, parse_syscall(written));
  if (&list == &draft.policy.syscalls_allow && written.entry != "io_uring_setup") {
    return fail("only io_uring_setup needs allowing; remove '{}'", written.entry);
  }
  list.insert(list.end(), clauses.begin(), clauses.end());
  return {};
}

std::string choices(std::string_view word, const Words& words) {
  std::string text = did_you_mean(word, words);
  if (!text.empty()) return text;
  for (const std::string_view choice : words) {
    text.append(text.empty() ? "; choose from " : ", ").append(choice);
  }
  return text;
}

// The keys that may stand in a section, or at the top for an empty one.
Words keys_in(std::string_view section) {
  Words keys;
  if (section.empty()) {
    keys.assign(std::begin(kTopKeys), std::end(kTopKeys));
    keys.insert(keys.end(), std::begin(kSections), std::end(kSections));
  }
  const auto consider = [&](std::string_view name) {
    const size_t dot = name.find('.');
    if (name.substr(0, dot) == section) keys.push_back(name.substr(dot + 1));
  };
  for (const ClauseList& list : kClauseLists) consider(list.name);
  for (const std::string_view name : kLimitKeys) consider(name);
  return keys;
}

class Reader {
 public:
  Reader(Draft& draft, const Document& document)
      : draft_(draft), policy_(draft.policy), document_(document), name_(document.name()) {}

  Result<> read() {
    // A later version's keys would only mislead.
    const YamlNode* version = document_.root().find("version");
    if (version != nullptr && version->text != "1") {
      return document_.fault(*version, "this release reads only 'version: 1'; check the version");
    }
    return read_map("", document_.root());
  }

 private:
  Result<> read_map(const std::string& section, const YamlNode& map) {
    const Words keys = keys_in(section);
    if (!map.is_map() && !map.is_null()) {
      return document_.fault(map, fmt::format("'{}' takes keys{}", section, choices("", keys)));
    }
    for (const auto& [key, value] : map.entries) {
      if (std::ranges::find(keys, key->text) == keys.end()) {
        return document_.fault(
            *key, fmt::format("unknown key '{}'{}{}{}", key->text, section.empty() ? "" : " in ",
                              section, choices(key->text, keys)));
      }
      SAKER_TRY(read_value(section.empty() ? key->text : section + '.' + key->text, *value));
    }
    return {};
  }

  Result<> read_value(const std::string& key, const YamlNode& value) {
    if (const ClauseList* list = find_list(key)) return read_list(*list, value);
    if (std::ranges::count(kSections, key) != 0) return read_map(key, value);
    if (key == "match") return read_match(value);
    if (key == "isolation") return read_isolation(value);
    if (key == "extends") return {};
    if (!value.is_scalar()) return document_.fault(value, fmt::format("give {} one value", key));
    return placed(value, read_scalar(key, value.text));
  }

  Result<> read_scalar(std::string_view key, std::string_view text) {
    Limits& limits = policy_.limits;
    if (key == "limits.pids") return store(limits.pids, parse_process_count(text));
    if (key == "limits.memory") return store(limits.memory_bytes, parse_memory_bytes(text));
    if (key == "limits.time") return store(limits.time_ns, parse_time_ns(text));
    if (key == "require") {
      return choose(policy_.require, text,
                    {Strength::kPrevent, Strength::kTerminate, Strength::kReact});
    }
    if (key == "on_violation") {
      return choose(policy_.on_violation, text,
                    {Action::kDeny, Action::kKill, Action::kKillSession, Action::kAlert});
    }
    return {};
  }

  Result<> read_list(const ClauseList& list, const YamlNode& value) {
    const bool is_allow_list = std::visit(
        [&](auto member) {
          present(policy_.*member);
          return requires { (policy_.*member).has_value(); };
        },
        list.member);
    if (is_allow_list && value.is_null()) {
      return document_.fault(
          value, fmt::format("{} has no value; write [] to allow nothing, or remove the key to "
                             "allow everything",
                             list.name));
    }
    SAKER_LET(entries, entries_of(document_, value));
    for (const YamlNode* entry : entries) {
      SAKER_TRY(placed(*entry, add_entry(draft_, list.name,
                                         {.entry = entry->text,
                                          .policy = name_,
                                          .file = document_.file(),
                                          .line = document_.line_of(*entry)})));
    }
    return {};
  }

  Result<> read_match(const YamlNode& map) {
    constexpr std::string_view kForm = "match takes fields with one value each: {session.name: ci}";
    if (!map.is_map() && !map.is_null()) return document_.fault(map, kForm);
    for (const auto& [key, value] : map.entries) {
      if (!value->is_scalar()) return document_.fault(*value, kForm);
      const Result<FieldRef> field = parse_field(key->text);
      if (!field) return document_.fault(*key, field.error().message);
      policy_.match[key->text] = value->text;
    }
    return {};
  }

  Result<> read_isolation(const YamlNode& value) {
    SAKER_LET(entries, entries_of(document_, value));
    if (entries.empty()) {
      return document_.fault(value, "isolation lists nothing; remove the key to accept any");
    }
    const Words names(kIsolationNames.begin(), kIsolationNames.end());
    for (const YamlNode* entry : entries) {
      const auto found = std::ranges::find(names, entry->text);
      if (found == names.end()) return placed(*entry, unknown_value(entry->text, names));
      const auto isolation = static_cast<Isolation>(found - names.begin());
      if (std::ranges::count(policy_.isolation, isolation) == 0)
        policy_.isolation.push_back(isolation);
    }
    return {};
  }

  static Failure unknown_value(std::string_view text, const Words& names) {
    return fail("unknown value '{}'{}", text, choices(text, names));
  }

  template <typename Enum>
  static Result<> choose(Enum& target, std::string_view text, std::initializer_list<Enum> options) {
    Words names;
    for (const Enum option : options) {
      if (names.emplace_back(name_of(option)) == text) return store(target, Result<Enum>(option));
    }
    return unknown_value(text, names);
  }

  static Result<> store(auto& target, const auto& parsed) {
    if (!parsed) return Failure(parsed.error());
    target = *parsed;
    return {};
  }

  Result<> placed(const YamlNode& node, const Result<>& result) const {
    return result ? result : document_.fault(node, result.error().message);
  }

  Draft& draft_;
  Policy& policy_;
  const Document& document_;
  std::string name_;
};

}  // namespace

Result<> add_entry(Draft& draft, std::string_view list, Clause written) {
  if (++draft.entries > kMaxEntries) {
    return fail("the policy passes the limit of {} entries; name directories and ranges instead",
                kMaxEntries);
  }
  if (std::ranges::any_of(written.entry, [](unsigned char c) { return c < ' '; })) {
    return fail("the entry holds a control character; remove it");
  }
  if (draft.variables[kGitVariable].empty() &&
      written.entry.starts_with(fmt::format("${{{}}}", kGitVariable))) {
    return {};
  }
  const ClauseList& target = *find_list(list);
  written.key = target.key;
  return std::visit(
      [&](auto member) { return append(present(draft.policy.*member), written, draft); },
      target.member);
}

Result<std::vector<const YamlNode*>> entries_of(const Document& document, const YamlNode& list) {
  std::vector<const YamlNode*> entries =
      list.is_sequence() || list.is_null() ? list.items : std::vector{&list};
  for (const YamlNode* entry : entries) {
    if (entry->is_null() || (entry->is_scalar() && entry->text.empty())) {
      return document.fault(*entry, "the entry is empty; fill it in or remove it");
    }
    if (!entry->is_scalar()) {
      return document.fault(*entry, "an entry must be one piece of text; put it in double quotes");
    }
  }
  return entries;
}

Result<> add_document(Draft& draft, const Document& document) {
  return Reader(draft, document).read();
}

}  // namespace saker::policy_load
