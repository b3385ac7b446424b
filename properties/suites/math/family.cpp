// Which calls of the math builtins are checked, and in which tier.
#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "properties/suites/laws.hpp"
#include "properties/suites/math/extremes.hpp"
#include "properties/suites/math/generators.hpp"

namespace adjudge::properties::math {
namespace {

/// For the letters N, R, C and K of a signature. The quick tier has the first.
constexpr std::array<std::array<int, 4>, 3> kExtents{{{3, 2, 3, 2}, {2, 3, 3, 3}, {4, 4, 2, 3}}};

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

/// The suites of one call.
class Suites {
 public:
  Suites(Catalogue& catalogue, const Call& call, Tier tier)
      : catalogue_(catalogue),
        call_(std::make_shared<const Call>(call)),
        base_{.op = call.blank_case().op, .variant = call.name(), .suite = "random", .tier = tier} {
  }

  void add_all() {
    const Call& call = *call_;
    const int64_t items = items_of(call);
    add(aimed("small-numbers", Aim::exact, items / 3)).suite = "exact";
    add(aimed("typical", Aim::typical, items / 3));
    add(aimed("scales", Aim::scales, 2 * items));
    add(aimed("edges", Aim::edges, items));
    add(aimed("non-finite", Aim::non_finite, items / 4));
    add(listed("lone-extremes", lone_extremes)).cases = 2;
    if (call.builtin->name == "mod") add(listed("near-multiples", near_multiples));
    if (call.builtin->name == "pow") add(listed("steep-powers", steep_powers));
    if (angles_of(call) > 0) add(listed("quarter-turns", quarter_turns));
    if (has_hard_roundings(call)) {
      Property& hard = add(listed("hard-to-round", hard_roundings));
      hard.suite = "boundary";
      hard.fixed = true;
      hard.adjoint = false;
    }
    // In a wider type, the laws' few items already show a wrong addition.
    if (call.dtype == DType::f16 && call.builtin->differentiable) {
      Property& priors = add(listed("large-priors", large_priors));
      priors.forward = false;
      priors.needs.buffers = true;
    }
    add(call.takes_only_scalars() ? listed("ladder", size_ladder)
                                  : aimed("degenerate", Aim::degenerate, items));
    if (call.dtype != DType::f16) add_range_suites();

    // Two narrow blocks go round their loop even over a few items. With two threads each, the sum
    // of the two sizes could pass for their product.
    constexpr int kNarrowBlock = 3;
    add(laws_at_once(aimed("", Aim::typical, 7), kNarrowBlock));
    // All builtins have one entry point, so one of them serves for the laws in full.
    if (call.builtin->name == "quat_rotate") catalogue_.add_laws(aimed("", Aim::typical, 70));
  }

 private:
  /// These take the kernels' paths for far operands, which f16 does not need.
  void add_range_suites() {
    if (!call_->takes_only_scalars()) add(listed("far-operands", far_operands));
    add_in_turn("one-far-operand", float_components, one_far_component);
    if (call_->dtype == DType::f32)
      add_in_turn("one-faint-operand", float_operands, one_faint_operand);
    if (call_->traits().has(kDivides))
      add_in_turn("one-vast-operand", float_operands, one_vast_operand);
    if (call_->dtype == DType::f64) add(listed("lone-outliers", lone_outliers));
  }

  Property& add(Property property) {
    return catalogue_.properties.emplace_back(std::move(property));
  }

  /// `make` takes the random stream, the call, and the draw.
  template <class Make>
  Property generated(const std::string& name, Make make) const {
    Property property = base_;
    property.name = name;
    property.generate = [call = call_, make](Draw& draw) {
      Random random = draw.stream();
      Case c = make(random, *call, draw);
      make_symmetric(c, *call);
      return c;
    };
    return property;
  }

  Property listed(const char* name, Case (*make)(Random&, const Call&)) const {
    return generated(name,
                     [=](Random& random, const Call& call, Draw&) { return make(random, call); });
  }

  Property aimed(const char* name, Aim aim, int64_t items) const {
    return generated(name, [=](Random& random, const Call& call, Draw&) {
      return make_case(random, call, aim, items);
    });
  }

  /// A case for each of `count` parts of an item. A forward run has no seeds, and so fewer parts.
  void add_in_turn(const std::string& name, int (*count)(const Call&, Direction),
                   Case (*make)(Random&, const Call&, Direction, int64_t)) {
    for (const Direction direction : {Direction::forward, Direction::adjoint}) {
      const bool adjoint = direction == Direction::adjoint;
      if (adjoint && !call_->builtin->differentiable) continue;
      Property& property = add(generated(adjoint ? name + "-or-seed" : name,
                                         [=](Random& random, const Call& call, Draw& draw) {
                                           return make(random, call, direction, draw.number());
                                         }));
      property.forward = !adjoint;
      property.adjoint = adjoint;
      property.cases = count(*call_, direction);
    }
  }

  Catalogue& catalogue_;
  std::shared_ptr<const Call> call_;
  Property base_;
};

std::vector<SharedAxis> items_axis(const Case& c) {
  SharedAxis axis;
  for (const auto& input : c.inputs) axis.inputs.emplace_back(input.first, 0);
  for (const auto& result : call_of(c).overload->results) axis.outputs.emplace_back(result.name, 0);
  return {axis};
}

}  // namespace

void add_properties(Catalogue& catalogue) {
  add_boundary(catalogue);
  std::set<std::string> signatures;
  std::set<const Builtin*> covered;
  // Builtins with the same types share a kernel, so they join a tier together.
  const auto add_kernel = [&](const Call& like, Tier tier) {
    if (!signatures.insert(like.signature()).second) return;
    for (const Call& call : calls_like(like)) {
      Suites(catalogue, call, tier).add_all();
      covered.insert(call.builtin);
    }
  };
  const auto add_quick = [&](const Builtin& builtin, const Overload& overload, DType dtype) {
    add_kernel(call_with(builtin, overload, dtype, kExtents[0]), Tier::quick);
  };
  for (const Builtin& builtin : builtins()) {
    for (const Overload& overload : builtin.overloads) {
      if (overload.traits.has(kEveryOverload)) add_quick(builtin, overload, DType::f32);
    }
    for (const DType dtype : {DType::f32, DType::f16, DType::f64}) {
      if (builtin.traits().has(kEveryDType)) add_quick(builtin, builtin.overloads[0], dtype);
    }
  }
  for (const Builtin& builtin : builtins()) {
    if (!covered.contains(&builtin)) add_quick(builtin, builtin.overloads[0], DType::f32);
  }
  for (const Builtin& builtin : builtins()) {
    catalogue.shrinkers[std::string(kPrefix) + builtin.name] = items_axis;
    for (const Overload& overload : builtin.overloads) {
      for (const auto& extents : kExtents) {
        for (const DType dtype : {DType::f32, DType::f16, DType::f64}) {
          if (dtype == DType::f32 || extents == kExtents[0])
            add_kernel(call_with(builtin, overload, dtype, extents), Tier::full);
        }
      }
    }
  }
}

}  // namespace adjudge::properties::math
