#include "device/emulator/checks/wgmma_registers.hpp"

#include <fmt/format.h>

#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {
namespace {

uint32_t shape_of(const Instruction& product) { return product.mode & ~kFactorInRegisters; }

const char* role_name(bool accumulates) {
  return accumulates ? "an accumulator" : "a register of A";
}

class RegisterHazards {
 public:
  RegisterHazards(Warp& warp, Mask lanes)
      : warp_(warp),
        program_(warp.block->grid->program),
        group_(warpgroup_of(warp)),
        registers_(group_.registers[warp.index % kGroupWarps]),
        lane_(first_of(lanes)) {
    registers_.resize(program_.watched_registers);
  }

  void check(const Instruction& in, const RegisterUse& use) {
    if (std::exchange(in_, &in) != &in) moved_ = {};
    WarpgroupRegister& state = registers_[use.number];
    switch (use.kind) {
      case RegisterUse::read:
        if (state.accumulates && is_in_flight(state)) report_early(state, "read");
        if (!is_unfenced(state)) note_use(state, use.kind);
        return;
      case RegisterUse::move_from:
        return move_from(state);
      case RegisterUse::factor:
      case RegisterUse::accumulator:
        return issue(state, use.kind == RegisterUse::accumulator);
      default:
        return write(state, use.kind);
    }
  }

 private:
  bool is_in_flight(const WarpgroupRegister& state) const {
    return state.operation > group_.completed();
  }
  bool is_unfenced(const WarpgroupRegister& state) const {
    return state.user && state.fences == group_.fences;
  }
  void note_use(WarpgroupRegister& state, RegisterUse::Kind use) const {
    state.use = use;
    state.user = in_;
    state.fences = group_.fences;
  }

  /// A copy of an accumulator stands for it. One of A is a value of its own.
  void move_from(WarpgroupRegister& state) {
    const bool matters = state.owner || is_unfenced(state);
    if (matters && !is_in_flight(moved_)) moved_ = state;
    if (!moved_.accumulates) moved_.operation = 0;
    moved_.copied = false;
    state.copied = state.accumulates;
  }

  void write(WarpgroupRegister& state, RegisterUse::Kind use) {
    if (is_in_flight(state) && !state.copied && !is_in_flight(moved_)) report_early(state, "write");
    state = moved_;
    if (!state.owner && !state.user) note_use(state, use);
  }

  void issue(WarpgroupRegister& state, bool accumulates) {
    const bool alike = state.accumulates == accumulates;
    const bool chained =
        alike && state.owner && (!accumulates || shape_of(*state.owner) == shape_of(*in_));
    if (is_in_flight(state) && !alike) {
      report_early(state, accumulates ? "write" : "read");
    } else if (group_.fences == 0) {
      report_unfenced(*in_, [] { return "before the first wgmma of the warpgroup"; });
    } else if (is_unfenced(state) && (accumulates || state.use != RegisterUse::read)) {
      report_use(state, accumulates);
    } else if (state.operation > group_.issued_at_fence && !chained) {
      report_unfenced(*state.owner, [&] {
        return fmt::format(
            "between the wgmma at {} and this one, which has its registers in "
            "another {}",
            place_of(program_, *state.owner), alike ? "shape" : "role");
      });
    }
    state = {in_, group_.issued, accumulates};
  }

  /// A compiler does not know that the fence concerns registers, so it may put moves and arithmetic
  /// after a fence that the source has after them. ptxas then adds a fence of its own.
  void report_use(const WarpgroupRegister& state, bool accumulates) const {
    const bool may_have_moved = !group_.waited_since_fence && state.use != RegisterUse::loaded;
    if (may_have_moved && (state.use == RegisterUse::move_to || !accumulates)) return;
    const auto where = [&] {
      return fmt::format(
          "between the {} of {} at {} and this wgmma{}",
          state.use == RegisterUse::read ? "read" : "write", role_name(accumulates),
          place_of(program_, *state.user),
          may_have_moved ? " (the compiler may have moved that past the fence)" : "");
    };
    report_unfenced(*state.user, where, may_have_moved ? Weight::note : Weight::failure);
  }

  template <class Where>
  void report_unfenced(const Instruction& other, Where where,
                       Weight weight = Weight::failure) const {
    report(*warp_.block, Defect::race, weight, *in_, other, [&] {
      return diagnostic(warp_, *in_, lane_, std::string("missing wgmma.fence ") + where());
    });
  }

  void report_early(const WarpgroupRegister& state, std::string_view action) const {
    report(*warp_.block, Defect::race, Weight::failure, *in_, *state.owner, [&] {
      const uint32_t group = group_.in_flight[state.operation - group_.completed() - 1];
      const bool waited = group_.issued_at_wait >= state.operation;
      const std::string wait = waited ? place_of(program_, *group_.last_wait) : "";
      const std::string cure =
          !waited ? fmt::format("{}wgmma.wait_group must come between them",
                                group == group_.groups ? "wgmma.commit_group and " : "")
          : group >= group_.groups_at_wait
              ? fmt::format(
                    "no wgmma.commit_group came before the wait at {}, so that did not "
                    "cover it",
                    wait)
              : fmt::format("the wgmma.wait_group {} at {} leaves its group in flight",
                            group_.last_wait->immediate, wait);
      return diagnostic(
          warp_, *in_, lane_,
          fmt::format("data race: {} of {} that the wgmma at {} may still be {}", action,
                      role_name(state.accumulates), place_of(program_, *state.owner),
                      state.accumulates ? "writing" : "reading"),
          "; " + cure);
    });
  }

  Warp& warp_;
  const Program& program_;
  Warpgroup& group_;
  std::vector<WarpgroupRegister>& registers_;
  const int lane_;
  const Instruction* in_ = nullptr;
  WarpgroupRegister moved_;  ///< What a move takes from its sources.
};

}  // namespace

void check_wgmma_registers(Warp& warp, const Instruction& in, Mask lanes) {
  if (!warp.block->checkers) return;
  RegisterHazards hazards(warp, lanes);
  const std::span uses(warp.block->grid->program.register_uses);
  for (const RegisterUse& use : uses.subspan(in.immediate, in.mode))
    hazards.check((&in)[use.distance], use);
}

}  // namespace adjudge::emulator
