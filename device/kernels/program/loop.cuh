// Running a loop backward, for any number of trips, in a fixed amount of memory.
//
// The reverse pass needs the state at the start of each trip, last trip first. It saves a few
// states and computes the others again from those, on Griewank's binomial schedule: with s saved
// states, C(s + r, s) trips are reversed by running none more than r extra times.
#pragma once

#include "values.cuh"

namespace adjudge::kernels::program {

using Trips = unsigned long long;
/// The limit of a `while` loop.
inline constexpr Trips kEndless = ~0ULL;

/// The length of range(start, stop, step). A step of 0 gives an empty one.
ADJUDGE_TASK unsigned range_length(int start, int stop, int step) {
  if (step > 0 && start < stop) return (0U + stop - start - 1) / step + 1;
  if (step < 0 && start > stop) return (0U + start - stop - 1) / (0U - step) + 1;
  return 0;
}

ADJUDGE_TASK int range_item(int start, int step, unsigned trip) {
  return static_cast<int>(start + trip * step);
}

/// How far to go before saving again, with `length` trips to reverse and room for `slots` states,
/// the current one included. Any answer gives the same gradients, so floats will do.
#ifdef __CUDACC__
__noinline__
#endif
    ADJUDGE_TASK Trips trips_to_next_save(Trips length, int slots) {
  float reach = 1;
  float before = 0;
  for (int repeats = 1; reach < static_cast<float>(length); ++repeats) {
    before = reach;
    reach = reach * static_cast<float>(slots + repeats) / static_cast<float>(repeats);
  }
  // By Pascal's rule, what one slot fewer reaches.
  const auto later = static_cast<Trips>(reach - before);
  return later < length ? length - later : 1;
}

/// Apart from Rewind, so that only this need be in a thread's local memory.
template <class State>
struct SavedStates {
  static constexpr int kFit = 1024 / sizeof(State);
  static constexpr int kSlots = kFit < 4 ? 4 : kFit > 32 ? 32 : kFit;
  State states[kSlots];
  Trips trips[kSlots];
};

///     for (Rewind rewind(saved, trips, first); rewind.has_more();) {
///       next = body(rewind.trip(), rewind.state());
///       if (rewind.passes_on(next)) continue;
///       adjoint of the body
///     }
template <class State>
class Rewind {
 public:
  ADJUDGE_TASK Rewind(SavedStates<State>& saved, Trips trips, const State& first)
      : saved_(saved), left_(trips), state_(first) {
    save();
  }

  ADJUDGE_TASK bool has_more() const { return left_ > 0; }
  ADJUDGE_TASK Trips trip() const { return trip_; }
  ADJUDGE_TASK const State& state() const { return state_; }

  /// Ends a trip. Returns false if it is the one to reverse now.
  ADJUDGE_TASK bool passes_on(const State& next) {
    if (trip_ + 1 < left_) {
      state_ = next;
      if (++trip_ == next_save_) save();
      return true;
    }
    --left_;
    if (used_ > 1 && saved_.trips[used_ - 1] == left_) --used_;
    state_ = saved_.states[used_ - 1];
    trip_ = saved_.trips[used_ - 1];
    plan();
    return false;
  }

 private:
  ADJUDGE_TASK void save() {
    saved_.states[used_] = state_;
    saved_.trips[used_++] = trip_;
    plan();
  }

  ADJUDGE_TASK void plan() {
    const int free = SavedStates<State>::kSlots - used_;
    const Trips length = left_ - trip_;
    if (free == 0) {
      next_save_ = left_;
    } else {
      next_save_ = trip_ + (length <= free + 2U ? 1 : trips_to_next_save(length, free + 1));
    }
  }

  SavedStates<State>& saved_;
  Trips left_;  ///< The trips that are not reversed yet.
  State state_;
  Trips trip_ = 0;
  Trips next_save_ = 0;
  int used_ = 0;
};

}  // namespace adjudge::kernels::program
