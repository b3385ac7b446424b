// Which properties each geometry op gets.
#include "properties/suites/laws.hpp"
#include "properties/suites/mesh/generators.hpp"
#include "properties/suites/mesh/warp_defects.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::mesh {
namespace {

void add_suites(Catalogue& catalogue, const Builtin& builtin, DType dtype) {
  const VariantSuites<const Builtin*> suites{
      catalogue, &builtin, {.op = builtin.op(), .variant = std::string(name_of(dtype))}};
  // The cases of a property take these forms in turn.
  using Forms = std::vector<Form>;
  const auto aimed = [dtype](Aim aim, int64_t queries, const Forms& forms) {
    return [=](const Builtin* of, Draw& draw, Random& random) {
      return make_case(random, *of, forms.at(draw.number() % forms.size()), aim, queries, dtype);
    };
  };
  // The closest-point queries share one adjoint, and the furthest point has the gradient 0.
  const bool has_own_adjoint = builtin.kind != Kind::point || builtin.name == "query_point_no_sign";
  // Answers that are only whole numbers show less, and cost the reference less.
  const int64_t more = find_op(builtin.op()).has_adjoint() ? 1 : 3;
  const auto add = [&](const char* name, Aim aim, int64_t queries, const Forms& forms,
                       bool adjoint = true) {
    suites.add("random", name, std::ssize(forms), aimed(aim, more * queries, forms)).adjoint =
        adjoint && (has_own_adjoint || std::string_view(name) == "typical");
  };
  using enum Form;
  add("typical", Aim::typical, 24, {blob, sheet});
  if (builtin.kind == Kind::evaluation) {
    add("seams", Aim::seams, 16, {cube, sheet});
    add("slivers", Aim::typical, 16, {slivers, soup});
  } else if (!builtin.has_mesh()) {
    // Here a form only gives the scale and the place.
    add("seams", Aim::seams, 24, {cube, cube});
    add("lattice", Aim::lattice, 24, Forms(more == 1 ? 2 : 4, cube));
    add("degenerate", Aim::degenerate, 24, {cube, cube, cube, cube});
    add("verge", Aim::verge, 32, Forms(more == 1 ? 2 : 6, cube), false);
  } else {
    add("seams", Aim::seams, 16, {floor, blob, cube, spike, sheet, torn});
    add("lattice", Aim::lattice, 16, {cube, floor, sheet, torn, spike});
    add("degenerate", Aim::degenerate, 8, {floor, soup, slivers, blob});
    add("slivers", Aim::typical, 24, {slivers, soup});
    add("verge", Aim::verge, 24, {soup, spike, torn, sheet, soup, soup}, false);
  }
  if (builtin.kind == Kind::point) add("limit", Aim::limit, 48, {soup, spike, soup}, false);
  if (builtin.kind == Kind::ray)
    add("watertight", Aim::seams, 32, {floor, sheet, cube, floor, sheet, sheet}, false);
  if (builtin.kind == Kind::point && builtin.outputs.back().name == "sign")
    add("sign-verge", Aim::sign_verge, 32,
        {sheet, torn, spike, soup, soup, soup, torn, soup, spike, soup}, false);

  constexpr int kNarrowBlock = 3;
  catalogue.add(laws_at_once(suites.cases_of(aimed(Aim::typical, 7, {spike})), kNarrowBlock));
  Property& narrow =
      suites.add("laws", "one-block", 1, [=](const Builtin* of, Draw& draw, Random& random) {
        Case c = aimed(Aim::typical, 12, {soup})(of, draw, random);
        c.launch = {.block = kNarrowBlock, .grid = 1};
        return c;
      });
  narrow.needs.launch = true;
  narrow.adjoint = has_own_adjoint;
  // All ops have one entry point, so one of them serves for the laws in full.
  if (builtin.name == "eval_position")
    catalogue.add_laws(suites.cases_of(aimed(Aim::typical, 40, {blob})));
}

std::vector<SharedAxis> shared_axes(const Case& c) {
  const Builtin& builtin = adjudge::mesh::builtin_of(c);
  SharedAxis queries;
  for (const auto& column : builtin.inputs) queries.inputs.emplace_back(column.name, 0);
  for (const auto& column : builtin.outputs) queries.outputs.emplace_back(column.name, 0);
  if (!builtin.has_mesh()) return {queries};
  const auto renumbering = [](const char* input) {
    return [input](Case& cut, Range kept, int64_t) {
      if (!cut.has_input(input)) return;
      Tensor& numbers = cut.inputs.at(input);
      for (int64_t i = 0; i < numbers.count(); ++i)
        numbers.set_integer(i, numbers.integer_at(i) - kept.begin);
    };
  };
  return {queries,
          {.inputs = {{"indices", 0}}, .adjust = renumbering("face")},
          {.inputs = {{"points", 0}, {"velocities", 0}}, .adjust = renumbering("indices")}};
}

}  // namespace

void add_properties(Catalogue& catalogue) {
  add_boundary_cases(catalogue);
  for (const Builtin& builtin : adjudge::mesh::builtins()) {
    add_suites(catalogue, builtin, DType::f32);
    if (builtin.kind == Kind::triangles) add_suites(catalogue, builtin, DType::f64);
    catalogue.shrinkers.emplace(builtin.op(), shared_axes);
    catalogue.explainers.emplace(builtin.op(), name_warps_defects);
  }
}

}  // namespace adjudge::properties::mesh
