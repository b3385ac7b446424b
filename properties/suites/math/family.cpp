// Which calls of the math builtins are checked, and in which tier.
#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "properties/suites/laws.hpp"
#include "properties/suites/math/extremes.hpp"
#include "properties/suites/math/generators.hpp"
#include "properties/suites/math/hard_to_round.hpp"

namespace adjudge::properties::math {
namespace {

using adjudge::math::Builtin;
using adjudge::math::builtins;
using adjudge::math::Overload;

/// For the letters N, R, C and K of a signature. The quick tier has the first.
constexpr std::array<std::array<int, 4>, 3> kExtents{{{3, 2, 3, 2}, {2, 3, 3, 3}, {4, 4, 2, 3}}};

/// These have code of their own for each overload. The others share one template.
const std::set<std::string_view> kEveryOverloadIsQuick{
    "mul", "div", "min", "normalize", "determinant", "inverse", "transform_point"};
/// The kernels of their first overloads run in f16 and f64 too.
const std::set<std::string_view> kEveryDTypeIsQuick{
    "sin", "add", "clamp", "cross", "normalize", "length", "quat_rotate", "quat_slerp", "svd2"};

const std::set<std::string_view> kTakesAngles{
    "sin", "cos", "tan", "quat_from_axis_angle", "quat_from_euler", "quat_rpy"};

/// By an operand, or by its length.
const std::set<std::string_view> kDivides{"div",
                                          "div_approx",
                                          "cw_div",
                                          "inverse",
                                          "inverse_approx",
                                          "quat_inverse",
                                          "normalize",
                                          "smooth_normalize",
                                          "smoothstep",
                                          "atan",
                                          "atan2",
                                          "log",
                                          "log2",
                                          "log10",
                                          "quat_to_axis_angle",
                                          "quat_to_rpy",
                                          "quat_to_euler",
                                          "quat_twist",
                                          "quat_twist_angle",
                                          "quat_twist_angle_signed",
                                          "transform_decompose"};

Call call_with(const Builtin& builtin, const Overload& overload, DType dtype,
               const std::array<int, 4>& extents) {
  Call call{&builtin, &overload, dtype};
  const auto [n, r, c, k] = extents;
  for (const auto& each : overload.parameters)
    call.arguments.push_back(instance_of(each, n, r, c, k));
  for (const auto& each : overload.results) call.results.push_back(instance_of(each, n, r, c, k));
  return call;
}

/// The reference's work grows with the number of components, and so does what one item shows.
int64_t items_of(const Call& call) {
  int components = 0;
  for (const auto* types : {&call.arguments, &call.results}) {
    for (const Type& type : *types) components += type.count();
  }
  return std::clamp(720 / components, 30, 240);
}

class Suites {
 public:
  explicit Suites(Catalogue& catalogue) : catalogue_(catalogue) {}

  /// Builtins with the same types share a kernel, so they join a tier together.
  void add_kernel(const Call& like, Tier tier) {
    if (!signatures_.insert(like.signature()).second) return;
    for (const Call& call : calls_like(like)) {
      add_call(call, tier);
      builtins_.insert(call.builtin);
    }
  }

  bool has(const Builtin& builtin) const { return builtins_.contains(&builtin); }

 private:
  void add_call(const Call& call, Tier tier) {
    const auto shared = std::make_shared<const Call>(call);
    const Property base{.op = call.blank_case().op, .variant = call.name(), .tier = tier};
    const auto property = [&](const char* suite, const char* name, Aim aim, int64_t items) {
      Property result = base;
      result.suite = suite;
      result.name = name;
      result.generate = [shared, aim, items](Draw& draw) {
        Random random = draw.stream();
        return make_case(random, *shared, aim, items);
      };
      return result;
    };
    const int64_t items = items_of(call);
    catalogue_.add(property("exact", "small-numbers", Aim::exact, items / 3));
    catalogue_.add(property("random", "typical", Aim::typical, items / 3));
    catalogue_.add(property("random", "scales", Aim::scales, 2 * items));
    catalogue_.add(property("random", "edges", Aim::edges, items));
    catalogue_.add(property("random", "non-finite", Aim::non_finite, items / 4));
    const auto listed_case = [&](const char* name, Case (*make)(Random&, const Call&),
                                 int cases = 1) {
      Property listed = property("random", name, Aim::typical, 0);
      listed.cases = cases;
      listed.generate = [shared, make](Draw& draw) {
        Random random = draw.stream();
        return make(random, *shared);
      };
      return listed;
    };
    catalogue_.add(listed_case("lone-extremes", lone_extremes, 2));
    if (call.builtin->name == "mod") catalogue_.add(listed_case("near-multiples", near_multiples));
    if (call.builtin->name == "pow") catalogue_.add(listed_case("steep-powers", steep_powers));
    if (kTakesAngles.contains(call.builtin->name))
      catalogue_.add(listed_case("quarter-turns", quarter_turns));
    if (has_hard_roundings(call)) {
      Property hard = listed_case("hard-to-round", hard_roundings);
      hard.suite = "boundary";
      hard.fixed = true;
      hard.adjoint = false;
      catalogue_.add(std::move(hard));
    }
    // In a wider type, the laws' few items already show a wrong addition.
    if (call.dtype == DType::f16 && call.builtin->differentiable) {
      Property priors = listed_case("large-priors", large_priors);
      priors.forward = false;
      priors.needs.buffers = true;
      catalogue_.add(std::move(priors));
    }
    if (std::ranges::count(call.arguments, Type{}) == std::ssize(call.arguments)) {
      catalogue_.add(listed_case("ladder", size_ladder));
    } else {
      catalogue_.add(property("random", "degenerate", Aim::degenerate, items));
      if (call.dtype != DType::f16) catalogue_.add(listed_case("far-operands", far_operands));
    }
    if (call.dtype != DType::f16)
      add_in_turn(property("random", "one-far-operand", Aim::typical, 0), shared, float_components,
                  one_far_component);
    if (call.dtype == DType::f32)
      add_in_turn(property("random", "one-faint-operand", Aim::typical, 0), shared, float_operands,
                  one_faint_operand);
    if (call.dtype != DType::f16 && kDivides.contains(call.builtin->name))
      add_in_turn(property("random", "one-vast-operand", Aim::typical, 0), shared, float_operands,
                  one_vast_operand);
    if (call.dtype == DType::f64) catalogue_.add(listed_case("lone-outliers", lone_outliers));

    // Two narrow blocks go round their loop even over a few items. With two threads each, the sum
    // of the two sizes could pass for their product.
    constexpr int kNarrowBlock = 3;
    catalogue_.add(laws_at_once(property("", "", Aim::typical, 7), kNarrowBlock));
    if (call.builtin->name == "quat_rotate")
      catalogue_.add_laws(property("", "", Aim::typical, 70));
  }

  /// A case for each of `count` parts of an item. A forward run has no seeds, and so fewer parts.
  void add_in_turn(Property property, const std::shared_ptr<const Call>& call,
                   int (*count)(const Call&, Direction),
                   Case (*make)(Random&, const Call&, Direction, int64_t)) {
    for (const Direction direction : {Direction::forward, Direction::adjoint}) {
      property.forward = direction == Direction::forward;
      property.adjoint = !property.forward;
      if (property.adjoint) property.name += "-or-seed";
      property.cases = count(*call, direction);
      property.generate = [call, direction, make](Draw& draw) {
        Random random = draw.stream();
        return make(random, *call, direction, draw.number());
      };
      if (property.cases > 0 && (property.forward || call->builtin->differentiable))
        catalogue_.add(property);
    }
  }

  Catalogue& catalogue_;
  std::set<std::string> signatures_;
  std::set<const Builtin*> builtins_;
};

void add_quick_kernels(Suites& suites) {
  for (const Builtin& builtin : builtins()) {
    for (const Overload& overload : builtin.overloads) {
      if (kEveryOverloadIsQuick.contains(builtin.name))
        suites.add_kernel(call_with(builtin, overload, DType::f32, kExtents[0]), Tier::quick);
    }
    for (const DType dtype : {DType::f32, DType::f16, DType::f64}) {
      if (kEveryDTypeIsQuick.contains(builtin.name))
        suites.add_kernel(call_with(builtin, builtin.overloads[0], dtype, kExtents[0]),
                          Tier::quick);
    }
  }
  for (const Builtin& builtin : builtins()) {
    if (!suites.has(builtin))
      suites.add_kernel(call_with(builtin, builtin.overloads[0], DType::f32, kExtents[0]),
                        Tier::quick);
  }
}

std::vector<SharedAxis> items_axis(const Case& c) {
  SharedAxis axis;
  for (const auto& input : c.inputs) axis.inputs.emplace_back(input.first, 0);
  for (const auto& result : adjudge::math::call_of(c).overload->results)
    axis.outputs.emplace_back(result.name, 0);
  return {axis};
}

}  // namespace

void add_properties(Catalogue& catalogue) {
  add_boundary(catalogue);
  Suites suites(catalogue);
  add_quick_kernels(suites);
  for (const Builtin& builtin : builtins()) {
    catalogue.shrinkers[std::string(adjudge::math::kPrefix) + builtin.name] = items_axis;
    for (const Overload& overload : builtin.overloads) {
      for (const auto& extents : kExtents) {
        for (const DType dtype : {DType::f32, DType::f16, DType::f64}) {
          if (dtype == DType::f32 || extents == kExtents[0])
            suites.add_kernel(call_with(builtin, overload, dtype, extents), Tier::full);
        }
      }
    }
  }
}

}  // namespace adjudge::properties::math
