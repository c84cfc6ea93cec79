// What the matcher remembers of tasks, of manners of opening and of sequences, against an
// evaluation that remembers nothing.

#include <fcntl.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "detect/match/matcher.h"
#include "sessions/session_tracker.h"
#include "tests/unit/detect/fixtures.h"

namespace saker::testing {
namespace {

// Three sessions of a few processes and threads. They mostly open files, and now and then change.
class Crowd {
 public:
  explicit Crowd(unsigned seed) : random_(seed) {}

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  uint32_t below(size_t limit) { return static_cast<uint32_t>(random_() % limit); }

  // Some events reach only the tracker, as when a query leaves them out.
  const Observation& next() {
    while (true) {
      // The first and the last share their place in the reader.
      if (below(60) == 0) session_ = SessionKey{one_of({1U, 2U, 17U})};
      const uint32_t pid = 1 + below(1 + below(3));
      event_ = {.session = session_,
                .number = ++numbers_[session_],
                .pid = pid,
                .tid = below(4) == 0 ? pid + 10 : pid};
      const bool changes = event_.number < 8 || below(event_.number % 400 < 100 ? 10 : 150) == 0;
      if (changes) {
        change();
      } else {
        open();
      }
      const Observation& observation = tracker_.observe(event_);
      if (!changes || below(3) != 0) return observation;
    }
  }

 private:
  std::string_view word() { return one_of({"a", "b", "ab"}); }

  std::string path() {
    std::string text = one_of({"/", "/", ""});
    for (size_t depth = below(4); depth > 0; --depth) text += one_of({"a/", "b/", "ab/", "../"});
    return text.append(word());
  }

  // Most are of a few manners, so that those get plans, and the rest differ from them in one way.
  void open() {
    spelled_ = path();
    resolved_ = below(2) == 0 ? spelled_ : path();
    event_.type = below(8) == 0 ? EventType::kCreat : EventType::kOpenat;
    event_.has_result = true;
    event_.result = one_of({3, 4, 9, -ENOENT});
    event_.args[2] = one_of({O_RDONLY, O_RDONLY, O_WRONLY | O_CREAT});
    event_.texts[0] = {.text = spelled_, .base = one_of({"/a", "/a", ""}), .is_present = true};
    const uint32_t oddity = below(32);
    if (oddity == 0) event_.result = one_of({0, 1, 2, -EACCES, -100'000});
    if (event_.result >= 0) {
      event_.fd = {
          .kind = FdKind::kFile, .number = static_cast<int32_t>(event_.result), .path = resolved_};
    }
    if (oddity == 1) event_.args[2] |= one_of({O_DIRECTORY, O_RDWR, O_TMPFILE, O_TRUNC});
    if (oddity == 2) event_.fd.layer = one_of({OverlayLayer::kUpper, OverlayLayer::kLower});
    if (oddity == 3) event_.fd.kind = FdKind::kNone;
    if (oddity == 4) event_.fd.number = one_of({-5, -1, 2});
    event_.fd.was_created = oddity == 5;
    event_.is_io_uring = oddity == 6;
    event_.has_result = oddity != 7;
    event_.texts[0].is_present = oddity != 8;
  }

  void change() {
    using enum EventType;
    event_.type = event_.number == 1 ? kSessionStart
                                     : one_of({kExecve, kExecve, kExecve, kClone, kProcInfo,
                                               kProcInfo, kProcExit, kSessionUpdate, kUserInfo});
    if (event_.type == kSessionStart || event_.type == kSessionUpdate) {
      header_ = {.id = std::string(word()), .container = {.id = one_of({"", "a", "b"})}};
      event_.header = &header_;
    } else if (event_.type == kUserInfo) {
      event_.args[0] = below(2);
      event_.texts = {{{word(), {}, true}, {word(), {}, true}}};
    } else if (event_.type != kProcExit) {
      thread_ = {.name = word(),
                 .cwd = one_of({"/a", "/b"}),
                 .credentials = {.euid = below(2), .egid = below(2), .cap_effective = below(2)},
                 .job = {.sid = below(3), .pgid = below(3), .tty = below(2)}};
      process_ = {.parent_pid = event_.pid - 1};
      image_ = {.path = one_of({"/a/a", "/b"}), .arguments = word(), .environment = word()};
      event_.thread = &thread_;
      if (event_.type != kProcInfo) event_.process = &process_;
      if (event_.type == kExecve) event_.image = &image_;
    }
  }

  std::mt19937 random_;
  SessionTracker tracker_;
  SessionKey session_{1};
  std::map<SessionKey, uint64_t> numbers_;
  Event event_;
  std::string spelled_;
  std::string resolved_;
  SessionHeader header_;
  ProcessInfo process_;
  ThreadInfo thread_;
  ImageInfo image_;
};

std::string random_comparison(Crowd& crowd) {
  const uint32_t kind = crowd.below(8);
  if (kind < 3) {
    return fmt::format("{} {} {}",
                       crowd.one_of({"fd.name", "fd.directory", "fd.filename", "evt.abspath"}),
                       crowd.one_of({"=", "startswith", "endswith", "contains", "glob"}),
                       crowd.one_of({"/", "a", "ab", "/a", "/b", "/a/b", "b/a", "'/a/*'", "'*b'"}));
  }
  if (kind < 5) {
    return fmt::format("{} {} {}",
                       crowd.one_of({"proc.name", "proc.aname", "proc.cmdline", "proc.cwd",
                                     "user.name", "container.id"}),
                       crowd.one_of({"=", "contains"}), crowd.one_of({"a", "b"}));
  }
  if (kind == 5) {
    return fmt::format("{} {} {}", crowd.one_of({"fd.num", "evt.rawres", "user.uid"}),
                       crowd.one_of({"=", ">", "<="}), crowd.one_of({-1, 0, 2, 3, 4}));
  }
  return crowd.one_of({"evt.is_open_read = true", "evt.is_open_write = true", "evt.failed = true",
                       "evt.is_open_create = true", "evt.is_io_uring = true", "evt.res = ENOENT",
                       "evt.res exists", "fd.typechar = f", "fd.type = directory",
                       "fd.is_upper_layer = true", "fd.is_lower_layer = false",
                       "evt.arg.flags contains O_TRUNC", "evt.arg.flags contains O_F_CREATED"});
}

std::string random_condition(Crowd& crowd, size_t depth) {
  if (depth == 0) return random_comparison(crowd);
  const std::string left = random_condition(crowd, depth - 1);
  return fmt::format("({} {} {})", left, crowd.one_of({"and", "and", "or", "and not"}),
                     random_condition(crowd, crowd.below(depth)));
}

bool holds_afresh(const detect::Expression& expression, const Observation& observation) {
  if (const detect::Predicate* predicate = expression.predicate) {
    return predicate->holds(read_field(predicate->left->field, observation));
  }
  const auto holds = [&](const auto* child) { return holds_afresh(*child, observation); };
  if (expression.kind == detect::ConditionKind::kNot) return !holds(expression.children.front());
  return expression.kind == detect::ConditionKind::kOr
             ? std::ranges::any_of(expression.children, holds)
             : std::ranges::all_of(expression.children, holds);
}

TEST(Shortcuts, GiveTheMatchesOfAnEvaluationWithoutThem) {
  size_t matches = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    Crowd crowd(seed);
    std::string text;
    // Few rules make few classes of manners, which then are wide.
    for (size_t i = 0; i < 2 + 2 * size_t{seed}; ++i) {
      text += rule_text(std::to_string(i), '"' + random_condition(crowd, crowd.below(4)) + '"');
    }
    const auto book = load_texts({text});
    ASSERT_EQ(errors_of(*book), Lines{});
    std::vector<detect::Matcher::Target> targets;
    for (const detect::CompiledRule& rule : book->rules) {
      targets.push_back({rule.steps.front().expression, ~EventTypeSet(), targets.size() % 2 == 0});
    }
    detect::Matcher matcher(book->program, targets);

    for (size_t count = 0; count < 20 * detect::Matcher::kOpensBeforeOwnPlan; ++count) {
      const Observation& spelled = crowd.next();
      Observation resolved = spelled;
      resolved.path_form = PathForm::kResolved;
      const bool has_both = detect::has_other_resolved_path(spelled);
      std::vector<std::pair<size_t, PathForm>> expected;
      for (size_t i = 0; i < targets.size(); ++i) {
        const detect::Expression& condition = *targets[i].expression;
        if (holds_afresh(condition, spelled)) {
          expected.emplace_back(i, PathForm::kSpelled);
        } else if (has_both && targets[i].tries_resolved_path &&
                   holds_afresh(condition, resolved)) {
          expected.emplace_back(i, PathForm::kResolved);
        }
      }
      decltype(expected) found;
      for (const auto& match : matcher.match(spelled)) found.emplace_back(match.target, match.form);
      ASSERT_EQ(found, expected) << "seed " << seed << ", event " << count << "\n" << text;
      matches += found.size();
    }
  }
  EXPECT_GT(matches, 100'000U);
}

TEST(Shortcuts, NoFieldOfATaskChangesUnderOneStamp) {
  detect::OperandTable table;
  std::vector<const detect::Operand*> of_task;
  for (const Field& field : all_fields()) {
    const Result<FieldRef> ref = parse_field(field.name);
    const detect::Operand* const operand = ref ? table.intern(*ref) : nullptr;
    if (ref && operand->dependence == detect::Dependence::kTask) of_task.push_back(operand);
  }
  ASSERT_GT(of_task.size(), 50U);

  constexpr size_t kEvents = 10'000;
  Crowd crowd(1);
  detect::OperandReader reader(table);
  std::map<uint64_t, std::string> by_stamp;
  for (size_t count = 0; count < kEvents; ++count) {
    reader.begin(crowd.next());
    std::string values;
    for (const detect::Operand* operand : of_task) {
      append_text(values.append(" " + operand->spelling + "="), reader.read(*operand));
    }
    const uint64_t stamp = reader.stamp(detect::Dependence::kTask);
    ASSERT_EQ(values, by_stamp.emplace(stamp, values).first->second) << "event " << count;
  }
  EXPECT_LT(by_stamp.size(), kEvents * 3 / 4) << "alternating threads should keep their stamps";
}

TEST(Shortcuts, ASequenceGoesOnInOneSessionWhenItEndsInOthers) {
  const auto rules = detect::make_rule_set(
      load_texts({"- {rule: r, desc: d, output: o, priority: INFO,\n"
                  "   sequence: {steps: [evt.type=open, evt.type=unlink], within: 20s}}"}));
  SessionTracker tracker;
  const auto findings_at = [&](uint32_t session, EventType type) {
    std::vector<Finding> findings;
    rules->evaluate(tracker.observe({.type = type, .session = SessionKey{session}}), findings);
    return findings.size();
  };
  using enum EventType;
  for (const uint32_t session : {1, 2, 3}) EXPECT_EQ(findings_at(session, kOpen), 0U);
  EXPECT_EQ(findings_at(4, kUnlink), 0U);
  EXPECT_EQ(findings_at(4, kSessionEnd), 0U);
  EXPECT_EQ(findings_at(1, kUnlink), 1U);
  EXPECT_EQ(findings_at(1, kSessionEnd), 0U);
  EXPECT_EQ(findings_at(2, kSessionEnd), 0U);
  EXPECT_EQ(findings_at(2, kUnlink), 0U);
  EXPECT_EQ(findings_at(3, kUnlink), 1U);
  EXPECT_EQ(findings_at(3, kUnlink), 0U);
  EXPECT_EQ(findings_at(3, kOpen), 0U);
  EXPECT_EQ(findings_at(3, kUnlink), 1U);
}

}  // namespace
}  // namespace saker::testing
