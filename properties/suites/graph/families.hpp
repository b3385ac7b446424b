// The kinds of data on which a worst-case bound is sharp, and on which kernels go wrong.
#pragma once

#include <string_view>
#include <vector>

#include "properties/suites/draw.hpp"
#include "properties/suites/graph/roles.hpp"

namespace adjudge::properties {

/// docs/tensors.md says what each finds.
enum class Family : uint8_t {
  normal,
  integers,
  one_sign,
  sparse,
  one_hot,
  wide,
  scaled,
  large_mean,
  alike,
  near_epsilon,
  faint,
  peaked,
  ramp,
  far_below_zero,
  masked,
  ends,
  spiked,  ///< The last of each line outweighs the rest. The suite of sizes has it.
};
std::string_view name_of(Family family);
/// Those that suit a graph, but for `spiked`.
std::vector<Family> families_for(const graph::Graph& graph);

/// The data of one case.
class DataDrawer {
 public:
  /// Case `number` of a family takes its next variation. `extent` is that of the axis under test,
  /// or 0.
  DataDrawer(const Roles& roles, Family family, int64_t number, int64_t extent, Random random);

  /// Within the input's own range.
  Tensor input(const graph::Node& node);
  Tensor seed(DType dtype, const Shape& shape);

 private:
  bool is_thin() const { return family_ == Family::faint && number_ % 3 == 0; }
  Family family_of(const Role& role);
  Lines lines_of(const Shape& shape, const Role& role);
  std::vector<double> floats(DType dtype, int64_t lines, int64_t length, Family family,
                             const Role& role, bool thin);
  void aim_scores(std::vector<double>& values, int64_t width, DType dtype, const Role& role);
  std::vector<double> integers(const graph::Node& node, const Role& role);
  std::vector<double> mask(const Shape& shape, const Role& role);
  double within(const graph::Node& node, const Role& role, double value);

  const Roles& roles_;
  Family family_;
  int64_t number_;
  int64_t extent_;
  Random random_;
  Role::Kind leading_ = Role::Kind::other;  ///< The most interesting kind of input that there is.
  int64_t coordinate_;                      ///< The one of queries and keys that sets the scores.
};

}  // namespace adjudge::properties
