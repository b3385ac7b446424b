// The race checker against a plain oracle, on generated programs.
#include "device/emulator/checks/oracle_test.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstdlib>
#include <random>

#include "device/emulator/rig_test.hpp"

namespace adjudge::emulator::oracle {
namespace {

constexpr int kBlocks = 3;
constexpr int kDataBytes = 16;

/// Each line is one operation by a set of threads. Data passes from set to set, with
/// synchronisation between that is often whole and often lacks a part. A wait is for its flag's
/// last value, so what it sees is the same under every schedule.
class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed), care_(pick(3) == 0 ? 3 : 12) {
    uint32_t holders = thread();
    shared_ = pick(4) == 0;
    touch(holders);
    for (int hops = 1 + pick(4); hops > 0 && events.size() < 280; --hops) {
      const uint32_t next = some_threads(holders);
      hand_over(holders, next);
      if (pick(4) != 0) touch(next);
      if (pick(8) == 0) touch(holders);
      holders = next;
    }
    touch(holders);
  }

  // r1 is the thread's bit, r2 its warp's bits and r3 its block's.
  std::string text =
      "shr.u32 r0, tid, 5; mad.lo.u32 r0, bid, 3, r0; mul.lo.u32 r0, r0, 3; shl.b32 r2, 7, r0;"
      "and.b32 r1, tid, 31; setp.lt.u32 p0, r1, 3; add.u32 r4, r0, r1; shl.b32 r1, 1, r4;"
      "selp.b32 r1, r1, 0, p0; mul.lo.u32 r3, bid, 9; shl.b32 r3, 511, r3;"
      "st.shared.b32 [slot], 0; bar.sync 0;";
  std::vector<Event> events;

 private:
  int pick(int count) { return int(random_() % count); }
  bool slips() { return pick(care_) == 0; }
  uint32_t thread() { return 1U << pick(kBlocks * kThreadsEach); }
  static uint32_t group_of(uint32_t threads, int size) {
    return ((1U << size) - 1) << std::countr_zero(threads) / size * size;
  }
  static bool within(uint32_t threads, int size) {
    return (threads & ~group_of(threads, size)) == 0;
  }

  uint32_t some_threads(uint32_t near) {
    const uint32_t range = std::array{group_of(near, kLanesEach), group_of(near, kThreadsEach),
                                      shared_ ? group_of(near, kThreadsEach) : ~0U}[pick(3)];
    uint32_t chosen = 0;
    for (int count = pick(3) == 0 ? 4 : 1; count > 0; --count) {
      uint32_t one = thread();
      while ((one & range) == 0) one = thread();
      chosen |= one;
    }
    return chosen;
  }

  /// `member` is the register that says who takes part.
  void line(uint32_t threads, const std::string& code, int member = 1) {
    text += fmt::format("\nand.b32 r0, r{}, {}; setp.eq.u32 p0, r0, 0; @p0 bra past{}; {} past{}:",
                        member, threads, line_ + 1, code, line_ + 1);
    ++line_;
  }
  void add(uint32_t threads, Event event) {
    event.line = line_;
    for (event.thread = 0; threads >> event.thread != 0; ++event.thread) {
      if ((threads >> event.thread & 1) != 0) events.push_back(event);
    }
  }
  static std::string place(const Event& event) {
    return fmt::format("[{}+{}]", event.shared ? "tile" : "data", event.begin);
  }
  static const char* scope(const Event& event) { return event.block_scope ? "cta" : "gpu"; }

  void touch(uint32_t threads) {
    for (int count = 1 + pick(2); count > 0; --count) {
      const int how = std::has_single_bit(threads) || slips() ? pick(8) : pick(2) * 5;
      const int bytes = how == 0 || how == 1 ? std::array{1, 4, 8}[pick(3)] : 4;
      Event event{.shared = shared_, .begin = pick(pick(4) == 0 ? kDataBytes : 4) / bytes * bytes};
      event.end = event.begin + bytes;
      const std::string at = place(event);
      const std::string use = "setp.eq.u64 p1, d0, 0x7654321; @p1 trap;";
      // No two stores agree in any byte.
      const std::string value = fmt::format(
          "sub.u32 r5, r1, 1; and.b32 r5, r5, {}; popc.b32 r5, r5; add.u32 r5, r5, {};"
          "cvt.u64.u32 d0, r5; mul.lo.u64 d0, d0, 0x0101010101010101;",
          threads, values_);
      event.reads = how == 0 || how == 3;
      event.writes = !event.reads;
      event.strong = how >= 3 && how <= 6;
      event.volatile_data = how == 3 || how == 4;
      event.updates = how == 5;
      event.block_scope = (how == 5 || how == 6) && pick(4) == 0;
      if (event.writes) values_ += 4;
      if (how == 0) {
        line(threads, fmt::format("ld.u{} d0, {}; {}", 8 * bytes, at, use));
      } else if (how == 3) {
        line(threads, fmt::format("ld.volatile.u32 r7, {}; st.shared.b32 [slot+1024], r7;"
                                  "cvt.u64.u32 d0, r7; {}",
                                  at, use));
      } else {
        const std::string op = how == 4   ? "st.volatile.u32"
                               : how == 5 ? fmt::format("red.{}.max.u32", scope(event))
                               : how == 6 ? fmt::format("st.relaxed.{}.u32", scope(event))
                                          : fmt::format("st.u{}", 8 * bytes);
        line(threads, fmt::format("{} cvt.u32.u64 r6, d0; {} {}, {};", value, op, at,
                                  bytes == 8 ? "d0" : "r6"));
      }
      add(threads, event);
    }
  }

  void barrier(uint32_t arriving, uint32_t waiting) {
    add(arriving, {.what = Event::What::arrive});
    add(waiting, {.what = Event::What::depart});
  }

  /// The threads lie in one block.
  void meet(uint32_t from, uint32_t to) {
    const uint32_t all = from | to;
    const uint32_t block = group_of(all, kThreadsEach);
    if (within(all, kLanesEach) && pick(4) != 0) {
      const uint32_t warp = group_of(all, kLanesEach);
      const bool whole = pick(2) == 0;
      line(whole ? warp : all,
           fmt::format("bar.warp.sync {};", whole ? ~0U : all >> std::countr_zero(warp)),
           whole ? 2 : 1);
      return barrier(whole ? warp : all, whole ? warp : all);
    }
    if (pick(2) == 0 || named_ == 15) {
      line(block, "bar.sync 0;", 3);
      return barrier(block, block);
    }
    uint32_t arriving = 0;
    uint32_t waiting = 0;
    for (uint32_t warp = group_of(block, kLanesEach); (warp & block) != 0; warp <<= kLanesEach) {
      if ((warp & all) != 0) arriving |= warp;
      if ((warp & to) != 0 || ((warp & all) != 0 && pick(2) == 0)) waiting |= warp;
    }
    const std::string id =
        fmt::format("{}, {}", ++named_, std::popcount(arriving) / kLanesEach * 32);
    line(arriving,
         fmt::format(
             "and.b32 r0, r2, {}; setp.ne.u32 p1, r0, 0; @p1 bar.sync {}; @!p1 bar.arrive {};",
             waiting, id, id),
         2);
    barrier(arriving, waiting);
  }

  void fence(uint32_t threads, bool local) {
    const int how = slips() ? pick(4) : pick(2);
    const Event event{.what = Event::What::fence,
                      .acquires = how != 3,
                      .releases = how != 2,
                      .sequential = how == 0,
                      .block_scope = local ? pick(2) == 0 : slips()};
    line(threads,
         fmt::format("fence.{}.{};", std::array{"sc", "acq_rel", "acquire", "release"}[how],
                     scope(event)));
    add(threads, event);
  }

  /// One thread of the same block.
  uint32_t neighbour(uint32_t threads) {
    return 1U << (std::countr_zero(group_of(threads, kThreadsEach)) + pick(kThreadsEach));
  }

  void signal(uint32_t from, Event flag, bool local) {
    flag.releases = pick(3) == 0 || slips();
    const int order = within(from, kThreadsEach) ? pick(5) : 4;
    if (!flag.releases && order != 0 && !slips()) fence(from, local);
    if (order <= 1) meet(from, senders_ = neighbour(from));
    if (order <= 1) from = senders_;
    if (!flag.releases && order == 0 && !slips()) fence(from, local);
    senders_ = from;
    flag.writes = true;
    flag.updates = !std::has_single_bit(from) || pick(2) == 0;
    flag.volatile_data = !flag.updates && !flag.releases && pick(2) == 0;
    flag.block_scope = !flag.volatile_data && (local ? pick(2) == 0 : slips() && slips());
    const std::string how =
        flag.volatile_data
            ? "volatile"
            : fmt::format("{}.{}", flag.releases ? "release" : "relaxed", scope(flag));
    line(from, fmt::format("{}.{}.u32 {}, 1;", flag.updates ? "red.add" : "st", how, place(flag)));
    add(from, flag);
    if (slips()) fence(from, local);
  }

  void wait(uint32_t to, Event flag, bool local) {
    const int order = within(to, kThreadsEach) ? pick(5) : 4;
    const uint32_t pollers = order <= 1 ? neighbour(to) : to;
    const int how = pick(std::has_single_bit(pollers) ? 5 : 3);
    Event poll = flag;
    poll.reads = poll.polls = true;
    poll.writes = poll.updates = how >= 3;
    poll.acquires = how == 2;
    poll.swaps = how == 4;
    poll.block_scope = how != 0 && local && pick(2) == 0;
    const std::string op = std::array<std::string, 5>{
        "ld.volatile.u32", fmt::format("ld.relaxed.{}.u32", scope(poll)),
        fmt::format("ld.acquire.{}.u32", scope(poll)), fmt::format("atom.{}.or.b32", scope(poll)),
        fmt::format("atom.{}.cas.b32", scope(poll))}[how];
    line(pollers,
         fmt::format("spin{0}: {1} r9, {2}{3}; setp.ne.u32 p2, r9, {4}; @p2 bra spin{0};", line_,
                     op, place(flag), std::array{"", "", "", ", 0", ", 99, 99"}[how],
                     std::popcount(senders_)));
    add(pollers, poll);
    const bool fences = !poll.acquires && !slips() && pick(6) != 0;
    if (fences && order != 0) fence(pollers, local);
    if (order <= 1) meet(pollers, to);
    if (fences && order == 0) fence(to, local);
    if (pick(6) != 0) return;
    line(to, fmt::format("ld.u32 d0, {}; setp.eq.u64 p1, d0, 99; @p1 trap;", place(flag)));
    add(to, {.reads = true, .shared = flag.shared, .begin = flag.begin, .end = flag.end});
  }

  void hand_over(uint32_t from, uint32_t to) {
    if (slips()) from &= from - 1;
    if (from == 0) return;
    const bool local = within(from | to, kThreadsEach);
    if (local && pick(3) != 0) return meet(from, to);
    flags_ += 4;
    const Event flag{
        .strong = true, .shared = local && pick(2) == 0, .begin = flags_, .end = flags_ + 4};
    signal(from, flag, local);
    wait(to, flag, local);
  }

  std::mt19937 random_;
  const int care_;
  bool shared_ = false;
  int line_ = 1;
  int named_ = 0;
  int values_ = 1;
  int flags_ = kDataBytes;
  uint32_t senders_ = 0;
};

std::pair<int, int> lines_of(const Finding& finding) {
  const auto line = [&](size_t colon) { return std::stoi(finding.place.substr(colon + 1)); };
  return {line(finding.place.find(':')), line(finding.place.rfind(':'))};
}

/// ADJUDGE_ORACLE_PROGRAMS asks for a longer run.
TEST(Oracle, AgreesWithTheRaceCheckerUnderEverySchedule) {
  const char* asked = std::getenv("ADJUDGE_ORACLE_PROGRAMS");
  const int programs = asked ? std::stoi(asked) : 1500;
  int clean = 0;
  for (int seed = 0; seed < programs; ++seed) {
    const Generator program(seed);
    const Execution execution(program.events);
    const auto races = execution.races();
    const std::vector<Event>& events = execution.events();
    // Once strong accesses race, what each read observes is the schedule's choice.
    const bool determined = std::ranges::none_of(races, [&](const auto& race) {
      return events[race.first].strong || events[race.second].strong;
    });
    clean += races.empty();
    for (const uint64_t schedule : {0, 1, 2, 3}) {
      SCOPED_TRACE(fmt::format("seed {}, schedule {}:\n{}", seed, schedule, program.text));
      Rig rig{96, kBlocks};
      rig.launch.schedule = schedule;
      const Ran ran = rig.run(program.text);
      ASSERT_EQ(ran.findings.empty(), races.empty()) << testing::PrintToString(ran.texts());
      if (!determined) continue;
      std::set<std::pair<int, int>> found;
      for (const Finding& finding : ran.findings) {
        ASSERT_EQ(finding.kind, "race") << finding.text;
        found.insert(lines_of(finding));
      }
      // Each finding is a race. A race can hide behind another only on the same bytes.
      std::set<std::pair<int, int>> real;
      for (const auto& [x, y] : races) {
        real.emplace(events[x].line, events[y].line);
        const auto is_found_nearby = [&](const auto& other) {
          const Event &a = events[other.first], &b = events[other.second];
          return found.contains({a.line, b.line}) && Execution::overlap(a, events[x]) &&
                 Execution::overlap(b, events[y]);
        };
        ASSERT_TRUE(std::ranges::any_of(races, is_found_nearby))
            << "lines " << events[x].line << " and " << events[y].line;
      }
      ASSERT_THAT(found, testing::IsSubsetOf(real));
    }
  }
  EXPECT_GT(clean, programs / 4);
  EXPECT_LT(clean, 3 * programs / 4);
}

}  // namespace
}  // namespace adjudge::emulator::oracle
