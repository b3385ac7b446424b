#include "device/emulator/checks/async/phases.hpp"

#include <fmt/format.h>

#include "device/emulator/checks/async/deadlocks.hpp"
#include "device/emulator/checks/checkers.hpp"

namespace adjudge::emulator {
namespace {

Mask unordered_lanes(const Viewpoint& view, const Deed& deed, bool is_enough_to_be_over) {
  return view.unordered(deed.block->checkers->races.order.block(),
                        Stamp::of(deed.time, 0, deed.thread()), deed.lanes, is_enough_to_be_over);
}

/// The lanes of one of these that a thread is not ordered after.
std::optional<Deed> first_unordered(const Viewpoint& view, const std::vector<Deed>& deeds) {
  for (Deed deed : deeds) {
    deed.lanes = unordered_lanes(view, deed, true);
    if (deed.lanes != 0) return deed;
  }
  return std::nullopt;
}

/// What a phase has counted that, for all a thread knows, may yet be to come.
std::optional<Deed> outstanding(const MbarrierUse& use, const Viewpoint& view, uint32_t number,
                                const Mbarrier::Phase& phase) {
  if (view.known.knows(use.event(number))) return std::nullopt;
  return phase.copy ? phase.copy : first_unordered(view, phase.arrivals);
}

/// Reports the first lane for which `find` gives something. `words` gives what comes before the
/// barrier's name, and after the thread's.
template <class Find, class Words>
void report_first(const MbarrierUse& use, Find find, Words words) {
  Block& block = *use.warp.block;
  std::optional<Deed> other;
  const int lane = block.checkers->races.order.find_lane(
      use.warp.index, use.lanes, [&](const Viewpoint& view) { return !(other = find(view)); });
  if (!other) return;
  report(block, Defect::barrier, Weight::failure, use.in, *other->at, [&] {
    const auto [title, more] = words(*other);
    return diagnostic(use.warp, use.in, lane,
                      fmt::format("{} {}", title, mbarrier_name(use.holder, use.barrier, block)),
                      "; " + more);
  });
}

}  // namespace

void check_init_is_visible(const MbarrierUse& use) {
  const Deed& init = use.barrier.init;
  const Event fence{Event::init_fence, use.holder.checkers->races.order.block(), init.warp,
                    init.lanes, init.time + 1};
  report_first(
      use,
      [&](const Viewpoint& view) {
        const bool visible =
            unordered_lanes(view, init, false) != init.lanes || view.known.lanes_of(fence) != 0;
        return visible ? std::nullopt : std::optional(init);
      },
      [&](const Deed& other) {
        return std::pair(
            "early use of",
            fmt::format("nothing orders it after the mbarrier.init {}; {} would", deed_name(other),
                        use.holder.grid->cluster_blocks > 1
                            ? "a cluster.sync(), or fence.mbarrier_init and a relaxed barrier of "
                              "the cluster,"
                            : "a __syncthreads() between them"));
      });
}

void check_phase_is_certain(const MbarrierUse& use, std::string_view what) {
  const Mbarrier& barrier = use.barrier;
  if (barrier.phase == 0) return;
  report_first(
      use,
      [&](const Viewpoint& view) {
        return outstanding(use, view, barrier.phase - 1, barrier.last);
      },
      [&](const Deed& other) {
        return std::pair(
            fmt::format("uncertain phase: this {} may count in phase {} or {} of", what,
                        barrier.phase - 1, barrier.phase),
            fmt::format("the earlier phase completes without it, with {} arrival{} and {} bytes, "
                        "and nothing orders it after the {} {}; those counts are too small, or a "
                        "wait for that phase is missing",
                        barrier.expected, barrier.expected == 1 ? "" : "s",
                        barrier.last.expected_bytes, barrier.last.copy ? "copy" : "arrival",
                        deed_name(other)));
      });
}

void check_wait_is_certain(const MbarrierUse& use) {
  const Mbarrier& barrier = use.barrier;
  if (barrier.phase < 2) return;
  report_first(
      use,
      [&](const Viewpoint& view) {
        return outstanding(use, view, barrier.phase - 2, barrier.before_last);
      },
      [&](const Deed& other) {
        return std::pair(
            fmt::format("uncertain phase: this wait may pass before phase {} or after phase {} of",
                        barrier.phase - 2, barrier.phase - 1),
            fmt::format("parity cannot tell those apart, and nothing orders it after the {} {}; "
                        "its parity is wrong, or a wait for the earlier phase is missing",
                        barrier.before_last.copy ? "copy" : "arrival", deed_name(other)));
      });
}

void check_is_unused(const MbarrierUse& use, std::string_view what) {
  const Mbarrier& barrier = use.barrier;
  report_first(
      use,
      [&](const Viewpoint& view) {
        std::optional<Deed> other = outstanding(use, view, barrier.phase, barrier.current);
        if (!other && barrier.phase > 0)
          other = outstanding(use, view, barrier.phase - 1, barrier.last);
        return other ? other : first_unordered(view, barrier.waits);
      },
      [&](const Deed& other) {
        return std::pair(fmt::format("early {} of", what),
                         fmt::format("nothing orders it after the use {}; wait for its copies, and "
                                     "then at a __syncthreads()",
                                     deed_name(other)));
      });
}

}  // namespace adjudge::emulator
