#include "device/emulator/checks/moments.hpp"

#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/device_runtime.hpp"

namespace adjudge::emulator {
namespace {

class MomentOfRun : public Moment {
 public:
  MomentOfRun(const Program& program, std::shared_ptr<Past> past, Viewpoint view, uint32_t time)
      : program_(program), past_(std::move(past)), view_(std::move(view)), time_(time) {}

  std::optional<LateAccess> find_late(Interval bytes, Sought sought) const override {
    const auto next = past_->buffers.upper_bound(bytes.begin);
    if (next == past_->buffers.begin()) return std::nullopt;
    auto& [start, buffer] = *std::prev(next);
    const uint64_t end = std::min(bytes.end - start, buffer.bytes);
    for (uint64_t at = bytes.begin - start, page_end = 0; at < end; at = page_end) {
      page_end = std::min((at | (HistoryPage::kBytes - 1)) + 1, end);
      HistoryPage& page = buffer.history[at >> HistoryPage::kBits];
      for (const auto& [kind, cells] : page.layers()) {
        if (kind.role == AccessKind::superseded || !(kind.writes() || sought.reads) ||
            !(kind.is_strong() ? sought.strong : sought.weak)) {
          continue;
        }
        for (uint64_t in = at; in < page_end; in = ((in >> page.cell_bits) + 1) << page.cell_bits) {
          const Stamp cell = cells[in % HistoryPage::kBytes >> page.cell_bits];
          if (auto late = late_in(page, cell, kind, kind.is_store() && !sought.reads)) {
            late->address = start + in;
            return late;
          }
        }
      }
    }
    return std::nullopt;
  }

 private:
  /// The stores that a cell holds are of one value, so a reader needs only `any` to come first.
  std::optional<LateAccess> late_in(const HistoryPage& page, Stamp cell, AccessKind kind,
                                    bool any) const {
    using enum LateAccess::By;
    std::optional<LateAccess> late;
    const bool excused = page.any_of(cell, [&](Stamp stamp, Mask lanes) {
      const uint32_t block = past_->timeline->block_at(stamp.time);
      const Mask unordered =
          stamp.time >= time_ ? lanes : view_.unordered(block, stamp, lanes, !kind.writes());
      if (unordered != 0 && !late) {
        const bool own =
            stamp.warp() == view_.thread / kLanes && has(unordered, view_.thread % kLanes);
        late = {.place = place_of(program_, program_.code[stamp.site()]),
                .writes = kind.writes(),
                .by = block != view_.block ? another_block
                      : own                ? the_thread
                                           : its_block};
      }
      return any && unordered != lanes;
    });
    return excused ? std::nullopt : late;
  }

  const Program& program_;
  std::shared_ptr<Past> past_;
  Viewpoint view_;
  uint32_t time_;
};

}  // namespace

std::shared_ptr<const Moment> RuntimeCall::moment() const {
  const Block& block = *warp_.block;
  if (!block.checkers) return nullptr;
  block.grid->journal->check_all_reads();
  std::shared_ptr<Past>& past = block.outcome->past;
  if (!past) past = std::make_shared<Past>();
  RaceChecker& races = block.checkers->races;
  return std::make_shared<MomentOfRun>(block.grid->program, past,
                                       races.order.viewpoint(thread(), false), races.tick());
}

}  // namespace adjudge::emulator
