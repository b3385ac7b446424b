// Children run after their parent's grid has ended, in the order of their launches. CUDA allows
// that order, and races.cpp finds what another would change.
#include "device/substitutes/nested/family.hpp"

#include <fmt/format.h>

#include <ranges>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/graphs/conditions.hpp"
#include "device/substitutes/nested/races.hpp"
#include "device/substitutes/streams/byte_set.hpp"

namespace adjudge::substitutes {
namespace {

using emulator::Touch;

/// Touches, of which those that are alike become one.
class TouchSum {
 public:
  void add(std::vector<Touch> touches) {
    for (Touch& touch : touches) {
      const auto buffer = machine().find(touch.bytes.front().begin);
      if (!buffer || ParameterBuffers::holds(buffer->address)) continue;
      auto& [sum, tidy_size] = sums_[{buffer->address, touch.kernel, touch.place, touch.writes,
                                      touch.strong, touch.polls, touch.system}];
      if (sum.bytes.empty()) {
        sum = std::move(touch);
        continue;
      }
      if (sum.constant != touch.constant) sum.constant.reset();
      sum.bytes.insert(sum.bytes.end(), touch.bytes.begin(), touch.bytes.end());
      if (sum.bytes.size() <= 2 * tidy_size) continue;
      normalise(sum.bytes);
      tidy_size = sum.bytes.size();
    }
  }

  std::vector<Touch> take() && {
    std::vector<Touch> all;
    for (auto& [key, entry] : sums_) normalise(all.emplace_back(std::move(entry.first)).bytes);
    return all;
  }

 private:
  using Key = std::tuple<uint64_t, std::string, std::string, bool, bool, bool, bool>;
  std::map<Key, std::pair<Touch, size_t>> sums_;
};

std::shared_ptr<KernelCalls> run_recording(const KernelRun& kernel, Footprint& footprint,
                                           size_t depth) {
  return std::static_pointer_cast<KernelCalls>(
      kernel.run_alone(footprint, [&] { return std::make_shared<KernelCalls>(kernel, depth); }));
}

/// All but the work that was asked for.
void settle_calls(const KernelRun& kernel, const KernelCalls& calls) {
  const auto tell_of = [&](auto tell_it, const char* kind, const std::string& place,
                           const std::string& what) {
    tell_it({kernel.function->name, kind, place,
             fmt::format("{}: {}: {}; {}", place, kind, what, kernel.origin())});
  };
  for (const auto& [place, error] : calls.errors) tell_of(note, "error", place, error);
  for (const auto& [handle, value] : calls.conditions) {
    if (set_conditional(handle, value)) continue;
    tell_of(report, "fault", kernel.site.text(),
            kernel.name() + " gives cudaGraphSetConditional a handle that names nothing");
  }
  const size_t room = limit_of(CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT);
  if (calls.children.size() <= room) return;
  tell_of(note, "error", calls.children[room].place,
          fmt::format("a GPU may refuse this launch, since the kernel makes {} and "
                      "cudaLimitDevRuntimePendingLaunchCount is {}",
                      calls.children.size(), room));
}

/// A piece of work, and all that must end before the next in its stream starts.
class Descendants {
 public:
  explicit Descendants(size_t depth) : depth_(depth) {}

  /// Goes on from a kernel that has run.
  void follow(const KernelRun& kernel, std::vector<Touch> touches,
              std::shared_ptr<KernelCalls> calls) {
    if (!calls) return sum_.add(std::move(touches));
    settle_calls(kernel, *calls);
    const std::vector<Child> children = std::move(calls->children);
    for (Child& child : std::views::reverse(calls->tail)) pending_.push_back(std::move(child));
    calls.reset();  // The children may use its parameter buffers.
    std::vector<std::vector<Touch>> of_children;
    for (const Child& child : children) {
      Descendants own(depth_ + 1);
      own.pending_.push_back({child.work, child.name, child.place});
      of_children.push_back(std::move(own).finish());
    }
    check_children(kernel, touches, children, of_children);
    sum_.add(std::move(touches));
    for (std::vector<Touch>& each : of_children) sum_.add(std::move(each));
  }

  /// Tail launches may go on for ever, so they are a loop and not a recursion.
  std::vector<Touch> finish() && {
    while (!pending_.empty() && current_context()->sticky_error == CUDA_SUCCESS) {
      const Child next = std::move(pending_.back());
      pending_.pop_back();
      Footprint footprint;
      if (const auto* kernel = dynamic_cast<const KernelRun*>(next.work.get())) {
        std::shared_ptr<KernelCalls> calls = run_recording(*kernel, footprint, depth_);
        follow(*kernel, std::move(footprint.touches), std::move(calls));
        continue;
      }
      next.work->run(footprint);
      for (const bool writes : {false, true}) {
        ByteSet& bytes = writes ? footprint.written : footprint.read;
        normalise(bytes);
        if (!bytes.empty()) sum_.add({{.place = next.place, .writes = writes, .bytes = bytes}});
      }
    }
    return std::move(sum_).take();
  }

 private:
  size_t depth_;
  TouchSum sum_;
  std::vector<Child> pending_;  ///< The last comes first.
};

}  // namespace

void run_family(const KernelRun& kernel, Footprint& footprint) {
  std::shared_ptr<KernelCalls> calls = run_recording(kernel, footprint, 0);
  if (!calls) return;
  Descendants descendants(0);
  descendants.follow(kernel, std::move(footprint.touches), std::move(calls));
  footprint.touches = std::move(descendants).finish();
}

}  // namespace adjudge::substitutes
