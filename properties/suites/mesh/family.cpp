// Which properties each geometry op gets.
#include "properties/suites/laws.hpp"
#include "properties/suites/mesh/generators.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::mesh {
namespace {

void add_suites(Catalogue& catalogue, const Builtin& builtin, DType dtype) {
  const VariantSuites<const Builtin*> suites{
      catalogue, &builtin, {.op = builtin.op(), .variant = std::string(name_of(dtype))}};
  // Each property takes the forms in turn, from its own first one.
  const auto aimed = [dtype](Aim aim, int64_t queries, int first_form) {
    return [=](const Builtin* of, Draw& draw, Random& random) {
      const Form form = kForms.at((first_form + draw.number()) % kForms.size());
      return make_case(random, *of, form, aim, queries, dtype);
    };
  };
  const bool searches = builtin.kind == Kind::point || builtin.kind == Kind::ray;
  // These share the adjoint of the query without a sign, and the furthest point has the gradient 0.
  const bool has_own_adjoint = builtin.kind != Kind::point || builtin.name == "query_point_no_sign";
  const auto add = [&](const char* name, Aim aim, int cases, int64_t queries, int first_form) {
    Property& property = suites.add("random", name, cases, aimed(aim, queries, first_form));
    property.adjoint = has_own_adjoint || aim == Aim::typical;
  };
  add("typical", Aim::typical, has_own_adjoint ? 4 : 2, 24, 0);
  add("seams", Aim::seams, searches ? 6 : 2, 16, 0);
  if (builtin.kind == Kind::evaluation) {
    add("slivers", Aim::typical, 2, 16, 6);
  } else {
    add("lattice", Aim::lattice, searches ? 6 : 2, 16, 1);
    add("degenerate", Aim::degenerate, 4, searches ? 8 : 24, 5);
    add("verge", Aim::verge, searches ? 6 : 2, 10, 3);
    catalogue.properties.back().adjoint = false;
  }
  if (searches) add("slivers", Aim::typical, 1, 24, 7);

  constexpr int kNarrowBlock = 3;
  catalogue.add(laws_at_once(suites.cases_of(aimed(Aim::typical, 7, 0)), kNarrowBlock));
  // All ops have one entry point, so one of them serves for the laws in full.
  if (builtin.name == "eval_position")
    catalogue.add_laws(suites.cases_of(aimed(Aim::typical, 40, 0)));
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
  }
}

}  // namespace adjudge::properties::mesh
