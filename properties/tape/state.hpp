// The memory of a recording as its backward pass goes from the last step to the first.
#pragma once

#include <map>

#include "properties/tape/recording.hpp"

namespace adjudge::properties::tape {

/// The whole image at one time.
class Memory {
 public:
  explicit Memory(const Recording& recording);

  /// Gives what they replaced, for `undo`.
  Bytes apply(const Changes& changes);
  void undo(const Changes& changes, const Bytes& replaced);
  /// Takes a range from another time.
  void take(const Memory& other, Range span);

  double at(Address address, DType dtype) const { return load_scalar(dtype, &bytes_[address]); }
  /// Row by row. With a `shift`, of the same view that much further on.
  Tensor gather(const View& view, int64_t shift = 0) const;
  bool is_zero(Range span) const;
  bool differs(const Memory& other, Range span) const;

 private:
  const Bytes* data_;
  Bytes bytes_;
};

/// Disjoint spans by their beginning, each with its end and its shift.
using Shifts = std::map<Address, std::pair<Address, int64_t>>;

class State {
 public:
  /// As the backward pass begins.
  explicit State(const Recording& recording);

  /// To the step before the present one, or at first to the last. False if there is none.
  bool step_back();
  size_t index() const { return index_; }
  const Step& step() const { return recording.steps[index_]; }

  /// From a scalar's address to that of its gradient; 0 if it has no buffer for one.
  int64_t shift_at(Address address) const;
  /// Whether any of it has one.
  bool has_buffer(Range span) const;
  /// Whether Warp holds a gradient other than zero for any of it, before the step's adjoint.
  bool is_seeded(const View& view) const;
  /// The type of the float that begins here, if one does.
  std::optional<DType> dtype_at(Address address) const;
  /// What Warp holds as the gradient of a float, or 0.
  double gradient_in(const Memory& memory, Address address) const;
  /// The floats whose gradients differ between `before` and `after`, within these changes.
  std::vector<Address> changed_gradients(const Changes& changes) const;

  const Recording& recording;
  Memory forward;  ///< As the step found it.
  Memory before;   ///< As its adjoint finds it.
  Memory after;    ///< As that leaves it.
  /// The floats that a step of the host has changed.
  std::vector<Address> set_by_host;
  /// An array that shares memory with another, but not its gradient buffer; else empty.
  std::string conflict;

 private:
  void list(const View& view);

  size_t index_;
  std::vector<Bytes> replaced_;  ///< By step.
  std::vector<uint8_t> dtypes_;  ///< By address: 0, or 1 more than the type of a float there.
  Shifts to_gradient_;
  Shifts to_data_;
};

}  // namespace adjudge::properties::tape
