#include "device/substitutes/nested/races.hpp"

#include <fmt/format.h>

#include <deque>
#include <set>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/streams/byte_set.hpp"

namespace adjudge::substitutes {
namespace {

using emulator::Touch;
using Touches = std::vector<Touch>;

/// How many uses of a byte in one way a new one is held against. It keeps the time linear.
constexpr size_t kMostRivals = 256;

constexpr std::string_view kSameConstant = "harmless here, because both store the same constant";

std::string use_text(const Touch& touch, const Child& child) {
  return fmt::format("the {}{} under {}", touch.writes ? "write" : "read",
                     touch.kernel.empty() ? "" : " at " + touch.place, child.name);
}

Finding race_at(const KernelRun& parent, const std::string& one, const std::string& other,
                uint64_t address, const std::string& what, std::string_view remedy) {
  const std::string place = one == other ? one : std::min(one, other) + "," + std::max(one, other);
  const auto buffer = machine().find(address).value_or(emulator::BufferFacts{});
  return {parent.function->name, "race", place,
          fmt::format("{}: race: {}, at offset {} of '{}'; {}; {}", place, what,
                      address - buffer.address, buffer.label, remedy, parent.origin())};
}

/// Whether the child waits for a flag that its parent sets later, which may order anything.
bool waits_for_parent(const emulator::Moment& moment, const Touches& touches) {
  return std::ranges::any_of(touches, [&](const Touch& touch) {
    return touch.polls && std::ranges::any_of(touch.bytes, [&](Interval bytes) {
             return moment.find_late(bytes, {.weak = false}).has_value();
           });
  });
}

void check_with_parent(const KernelRun& parent, const Touches& parents_touches, const Child& child,
                       const Touches& touches) {
  constexpr std::string_view kRemedies[] = {
      "the launching thread does not wait for its child, so do this before the launch, or in a "
      "kernel in cudaStreamTailLaunch",
      "a child follows only what the launching thread follows, so put a __syncthreads() between "
      "this and the launch",
      "a child does not wait for other blocks, unless it is launched in cudaStreamTailLaunch"};
  if (!child.moment || waits_for_parent(*child.moment, touches)) return;
  for (const Touch& touch : touches) {
    for (const Interval bytes : touch.bytes) {
      const auto late =
          child.moment->find_late(bytes, {.reads = touch.writes, .strong = !touch.strong});
      if (!late) continue;
      const bool harmless =
          late->writes && touch.constant &&
          std::ranges::none_of(parents_touches, [&](const Touch& own) {
            return own.writes && own.place == late->place && own.constant != touch.constant;
          });
      (harmless ? note : report)(
          race_at(parent, late->place, touch.place, late->address,
                  fmt::format("the {} at {} by {} races with {}", late->writes ? "write" : "read",
                              late->place, parent.name(), use_text(touch, child)),
                  harmless ? kSameConstant : kRemedies[size_t(late->by)]));
      if (!harmless) break;
    }
  }
}

bool waits_for_sibling(const Touches& own, const Touches& other) {
  return std::ranges::any_of(own, [&](const Touch& poll) {
    return poll.polls && std::ranges::any_of(other, [&](const Touch& set) {
             return set.writes && set.strong && first_common(poll.bytes, set.bytes);
           });
  });
}

struct Stretch {
  Interval bytes;
  size_t child = 0;
  const Touch* touch = nullptr;
};

/// Calls `visit` for stretches that overlap, unless both read or both are strong.
void for_each_clash(std::vector<Stretch> all, const auto& visit) {
  std::ranges::stable_sort(all, {}, [](const Stretch& each) { return each.bytes.begin; });
  std::deque<const Stretch*> open[2][2];  // By whether they write, and whether they are strong.
  for (const Stretch& now : all) {
    const auto has_ended = [&](const Stretch* old) { return old->bytes.end <= now.bytes.begin; };
    for (const bool writes : {false, true}) {
      for (const bool strong : {false, true}) {
        if (!(writes || now.touch->writes) || (strong && now.touch->strong)) continue;
        std::erase_if(open[writes][strong], has_ended);
        for (const Stretch* old : open[writes][strong]) visit(*old, now);
      }
    }
    std::deque<const Stretch*>& alike = open[now.touch->writes][now.touch->strong];
    if (alike.size() == kMostRivals && std::erase_if(alike, has_ended) == 0) alike.pop_front();
    alike.push_back(&now);
  }
}

}  // namespace

void check_children(const KernelRun& parent, const Touches& parents_touches,
                    std::span<const Child> children, std::span<const Touches> touches) {
  std::vector<Stretch> stretches;
  for (size_t i = 0; i < children.size(); ++i) {
    check_with_parent(parent, parents_touches, children[i], touches[i]);
    for (const Touch& touch : touches[i]) {
      for (const Interval bytes : touch.bytes) stretches.push_back({bytes, i, &touch});
    }
  }
  std::set<std::tuple<std::string_view, std::string_view, bool>> told;
  for_each_clash(std::move(stretches), [&](const Stretch& one, const Stretch& other) {
    const auto [first, second] = std::minmax(one.child, other.child);
    const Touch &a = *one.touch, &b = *other.touch;
    const bool harmless = a.constant && a.constant == b.constant;
    if (children[second].follows(children[first]) || told.contains({a.place, b.place, harmless}) ||
        waits_for_sibling(touches[second], touches[first])) {
      return;
    }
    told.emplace(a.place, b.place, harmless);
    (harmless ? note : report)(race_at(
        parent, a.place, b.place, other.bytes.begin,
        fmt::format("{} races with {}", use_text(a, children[one.child]),
                    use_text(b, children[other.child])),
        harmless ? kSameConstant
                 : "they are in different streams, and each block has its own default stream"));
  });
}

}  // namespace adjudge::substitutes
