// Launches a gather or a scatter.
#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "core/ops/tile/options.hpp"
#include "device/launch/output_layout.hpp"
#include "device/launch/tile/moves/launchers.hpp"

namespace adjudge::device::tile {
namespace {

using adjudge::tile::Action;
using adjudge::tile::Map;

/// A copy that a kernel may change, in the tensor's own layout where that allows it.
Tensor writable(const Tensor& tensor) {
  if (tensor.is_contiguous() || tensor.count() == 0 || overlaps_itself(tensor))
    return tensor.contiguous();
  return tensor.with_layout(tensor.strides(), tensor.offset());
}

class MoveLaunch {
 public:
  MoveLaunch(const Case& c, Staging& staging)
      : case_(c),
        staging_(staging),
        move_(adjudge::tile::move_of(c.op)),
        geometry_(adjudge::tile::geometry_of(c)),
        dtype_(c.input("a").dtype()),
        plan_(staging, geometry_.batches),
        tables_{.table = input_operand(staging, move_.map == Map::points ? "indices" : "offsets"),
                .indices = move_.map == Map::indexed ? input_operand(staging, "indices")
                                                     : arguments::Operand{},
                .mask = input_operand(staging, "mask")} {
    if (move_.map != Map::indexed) return;
    tables_.slices = static_cast<unsigned>(geometry_.part[geometry_.axis]);
    plan_.place(1, tables_.slices, DType::i32, Pitch::odd_elements);
  }

  void on_array() {
    shape_ = plan_.shape(count_of(geometry_.scalars_of(geometry_.part)) / kElementsOfAThread);
    if (move_.reads() && is_forward()) {
      const Buffer a = staging_.input("a");
      launch("read_array" + reading(), move_over(a.strides), a.address, output("out"));
    } else if (move_.reads()) {
      const Buffer gradient = plan_.gradient_buffer("a");
      if (gradient.address != 0)
        launch("read_array_backward" + reading(), move_over(gradient.strides), gradient.address,
               seed());
    } else if (is_forward()) {
      const Buffer array = staging_.output("out", writable(case_.input("a")));
      launch(
          "update_array" + updating(), move_over(array.strides), array.address,
          input_operand(staging_, "t"),
          move_.is_atomic() ? operand_of(output_like(staging_, "old", "t")) : arguments::Operand{});
    } else {
      update_backward();
    }
  }

  /// No element changes its place, so none goes through shared memory.
  void convert() {
    shape_ = plan_.shape(count_of(geometry_.whole) / kElementsOfAThread);
    const std::string from = type_name(dtype_);
    const std::string to = type_name(signature_of(case_).outputs.at("out").dtype);
    const arguments::Extents extents = extents_of(geometry_.whole);
    if (is_forward()) {
      launch(fmt::format("copy_tiles<{}, {}>", to, from), geometry_.batches, extents, output("out"),
             input_operand(staging_, "a"));
    } else if (const arguments::Operand wanted = gradient("a"); wanted.data != nullptr) {
      launch(fmt::format("add_tiles<{}, {}>", from, to), geometry_.batches, extents, wanted,
             seed());
    }
  }

  void on_tiles() {
    if (move_.map == Map::convert) return convert();
    const Shape whole = geometry_.scalars_of(geometry_.whole);
    // An odd pitch lets a warp read down a column without bank conflicts.
    Shape padded = whole;
    if (turns()) padded[geometry_.whole.size() - 1] |= 1;
    const Shape strides = row_major_strides(padded);
    const DType wide = adjudge::tile::widened(dtype_);
    arguments::Staged staged{plan_.place(1, count_of(padded), wide, Pitch::odd_elements).offset,
                             extents_of(whole)};
    std::ranges::transform(strides, staged.strides, [](int64_t n) { return static_cast<int>(n); });
    shape_ = plan_.shape(std::max(count_of(whole), count_of(geometry_.scalars_of(geometry_.part))) /
                         kElementsOfAThread);

    const arguments::Move move = move_over(strides);
    if (move_.reads() && is_forward()) {
      launch("read_tile" + reading(), move, staged, input_operand(staging_, "a"), output("out"));
    } else if (move_.reads()) {
      launch("read_tile_backward" + reading(), move, staged, gradient("a"), seed());
    } else if (is_forward()) {
      launch("update_tile" + updating(), move, staged, input_operand(staging_, "a"),
             input_operand(staging_, "t"), output("out"));
    } else {
      launch("update_tile_backward" + updating(), move, staged, gradient("a"), gradient("t"),
             seed());
    }
  }

  /// Whether no two threads update one element.
  bool is_deterministic() const {
    if (move_.reads()) return is_forward() || is_permutation();
    return move_.action == Action::write || (!is_forward() && !move_.selects());
  }

 private:
  bool is_forward() const { return case_.direction() == Direction::forward; }
  bool is_permutation() const { return move_.map > Map::broadcast; }
  bool turns() const { return move_.map >= Map::transpose && move_.map <= Map::from_tile; }

  arguments::Operand seed() { return operand_of(staging_.seed("out")); }
  arguments::Operand output(const char* name) {
    return operand_of(output_like(staging_, name, "a"));
  }
  arguments::Operand gradient(const char* name) { return operand_of(plan_.gradient_buffer(name)); }

  const char* map_name() const {
    if (move_.map >= Map::broadcast)
      return is_permutation() && !is_forward() ? "permutation" : "view";
    if (move_.has_mask()) return "masked_points";
    return move_.map == Map::window ? "window" : move_.map == Map::indexed ? "indexed" : "points";
  }

  std::string reading() const {
    return fmt::format("<{}, tile::Map::{}>", type_name(dtype_), map_name());
  }

  std::string updating() const {
    constexpr std::array kNames{"read", "write", "add", "subtract", "least", "greatest"};
    return fmt::format("<{}, tile::Map::{}, tile::Action::{}>", type_name(dtype_), map_name(),
                       kNames.at(static_cast<size_t>(move_.action)));
  }

  template <class... Arguments>
  void launch(const std::string& entry, const Arguments&... passed) {
    staging_.launch({"tile/move_entries.cuh", "tile::" + entry}, shape_, passed...);
  }

  /// The strides of the part's axes, as a view of a whole that has these.
  Shape view_of(Shape strides) const {
    const Shape part = geometry_.scalars_of(geometry_.part);
    const auto rank = std::ssize(geometry_.whole);
    if (turns()) {
      const auto pivot = move_.map == Map::from_tile ? rank - 1 : 1;
      std::rotate(strides.begin(), strides.begin() + pivot, strides.begin() + rank);
      return strides;
    }
    if (is_permutation()) return row_major_strides(part);
    for (int64_t axis = 0; axis < rank; ++axis) strides[axis] *= geometry_.whole[axis] > 1 ? 1 : 0;
    strides.insert(strides.begin(), part.size() - strides.size(), 0);
    return strides;
  }

  arguments::Move move_over(Shape strides) const {
    constexpr arguments::Axis kNone{0, UINT_MAX};
    if (move_.map >= Map::broadcast) strides = view_of(strides);
    arguments::Placement placement = tables_;
    std::ranges::fill(placement.axes, kNone);
    for (size_t axis = 0; axis < strides.size(); ++axis)
      placement.axes[axis].stride = strides[axis];
    placement.rank = static_cast<int>(geometry_.whole.size());
    for (int axis = 0; axis < placement.rank; ++axis)
      placement.axes[axis].limit = static_cast<unsigned>(geometry_.whole[axis]);
    if (move_.map == Map::points) placement.axes[arguments::kAxes - 1].stride = strides.back();
    if (move_.map == Map::indexed) {
      placement.picked = std::exchange(placement.axes[geometry_.axis], kNone);
      placement.picked_axis = geometry_.axis;
    }
    return {geometry_.batches, extents_of(geometry_.scalars_of(geometry_.part)), placement};
  }

  /// The adjoint works in place, so it gets a copy of the seed. What it leaves there is a's share.
  void update_backward() {
    const Tensor& a = case_.input("a");
    const Tensor* given = case_.seed("out");
    const Tensor seed = given != nullptr ? *given : Tensor::zeros(dtype_, a.shape());
    Buffer rest = staging_.upload(move_.selects() ? seed.contiguous() : writable(seed), "d out");
    const Buffer result = move_.selects() ? staging_.upload(a.contiguous(), "out") : Buffer{};
    const arguments::Operand parts = input_operand(staging_, "t");
    if (move_.selects())
      launch("replay_update" + updating(), move_over(result.strides), result.address, parts);
    launch("update_array_backward" + updating(), move_over(rest.strides), rest.address,
           gradient("t"), parts, result.address);

    Buffer to = plan_.gradient_buffer("a");
    if (to.address == 0 || a.count() == 0) return;
    // Each block takes a slice, or all of a single row.
    Shape slices = a.shape();
    if (slices.size() == 1) {
      for (Shape* axes : {&slices, &to.strides, &rest.strides}) axes->insert(axes->begin(), 1);
    }
    shape_ = Plan(staging_, slices[0]).shape(a.count() / slices[0] / kElementsOfAThread);
    launch(fmt::format("add_tiles<{0}, {0}>", type_name(dtype_)), slices[0],
           extents_of({slices.begin() + 1, slices.end()}), operand_of(to), operand_of(rest));
  }

  const Case& case_;
  Staging& staging_;
  const adjudge::tile::Move& move_;
  adjudge::tile::Geometry geometry_;
  DType dtype_;
  Plan plan_;
  arguments::Placement tables_;
  LaunchShape shape_;
};

}  // namespace

Outputs launch_move(const Case& c, Staging& staging) {
  if (c.seeds && signature_of(c).grads.empty()) return staging.finish();
  MoveLaunch launch(c, staging);
  adjudge::tile::move_of(c.op).on_array ? launch.on_array() : launch.on_tiles();
  Outputs outputs = staging.finish();
  outputs.deterministic = launch.is_deterministic();
  return outputs;
}

}  // namespace adjudge::device::tile
