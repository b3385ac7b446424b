#include "properties/suites/graph/function.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/model/error.hpp"
#include "properties/suites/graph/families.hpp"
#include "properties/suites/graph/layouts.hpp"
#include "properties/suites/graph/reduce.hpp"
#include "properties/suites/graph/sizes.hpp"

namespace adjudge::properties {
namespace {

using graph::Graph;
using graph::Node;

// What a case may cost, in elements, unless the axis under test needs more by itself.
constexpr double kSmallCase = 1 << 12;
constexpr double kUsualCase = 1 << 15;
constexpr double kLargestCase = 1 << 20;
/// Of any one tensor that the reference computes, which then takes 2 GiB.
constexpr int64_t kMostElements = 1 << 27;

/// What one case is to be.
struct Recipe {
  Family family = Family::normal;
  double budget = kUsualCase;
  std::string axis;  ///< The one under test, if any.
  int64_t size = 0;  ///< Its size.
  bool largest = false;
  bool as_given = false;
};

/// Whether a real tensor is a mask or the like, whose meaning other numbers would lose.
bool is_structure(const Tensor& tensor) {
  constexpr int64_t kLeastCount = 4;
  const std::vector<double> scalars = tensor.scalars();
  const auto is_off = [](double x) { return x == 0 || x == 1 || x < -1e3; };
  return is_integer(tensor.dtype()) ||
         (tensor.count() >= kLeastCount && std::ranges::all_of(scalars, is_off) &&
          std::ranges::min(scalars) != std::ranges::max(scalars));
}

class FunctionCases {
 public:
  explicit FunctionCases(const TensorFunction& function) : function_(function) {
    for (const auto& [name, tensor] : function.given) {
      if (is_structure(tensor)) kept_.insert(name);
    }
  }

  Case draw(const Recipe& recipe, int64_t number, Random& random) const {
    const uint64_t data = random.bits();
    Sizes sizes;
    for (const auto& [axis, choice] : function_.sizes)
      sizes[axis] = axis == recipe.axis ? recipe.size
                    : recipe.largest    ? allowed_size(choice, INT64_MAX)
                                        : any_size(choice, random);
    const auto cost = [&] {
      return cost_of(graph::graph_of(at(sizes, recipe, number, data, false)));
    };
    while (lessen(sizes, recipe, cost(), random)) {
    }
    return at(sizes, recipe, number, data, true);
  }

  /// What a case costs with every axis at its least, but `longest` at its greatest. Throws
  /// InputError if that is beyond the reference.
  double least_cost(const std::string& longest) const {
    Sizes sizes;
    for (const auto& [axis, choice] : function_.sizes)
      sizes[axis] = allowed_size(choice, axis == longest ? INT64_MAX : 1);
    const Graph graph = Graph::parse(function_.trace(sizes, {}).graph);
    for (const Node& node : graph.nodes) {
      if (count_of(node.shape) <= kMostElements || node.op == graph::Primitive::view) continue;
      throw InputError(
          fmt::format("at {}, the reference has a tensor of shape {}; the limit is 2^27 elements, "
                      "so give smaller sizes",
                      fmt::join(words_of(sizes), ", "), to_string(node.shape)));
    }
    return cost_of(graph);
  }

  /// Case number 0 makes a view of every tensor, number 1 of the seeds, and the others of some.
  void lay_out(Case& c, Layout layout, int64_t number, Random& random) const {
    const Graph graph = graph::graph_of(c);
    const auto is_chosen = [&](bool seed) {
      return number == 0 || (number == 1 && !c.seeds->empty() ? seed : random.one_in(2));
    };
    for (const Node& node : graph.nodes) {
      if (node.op != graph::Primitive::input || node.captured ||
          function_.contiguous.contains(node.name))
        continue;
      const bool must_vary =
          is_integer(node.dtype) || kept_.contains(node.name) || graph.outputs.contains(node.name);
      Tensor& tensor = c.inputs.at(node.name);
      if (is_chosen(false) && !(layout == Layout::broadcast && must_vary))
        tensor = laid_out(tensor.contiguous(), layout, random);
    }
    for (auto& [name, seed] : *c.seeds) {
      if (!function_.contiguous_seeds && is_chosen(true)) seed = laid_out(seed, layout, random);
    }
  }

 private:
  /// Makes the largest of the other axes smaller. False if the case is cheap enough, or none can
  /// be.
  bool lessen(Sizes& sizes, const Recipe& recipe, double cost, Random& random) const {
    const std::string* largest = nullptr;
    for (const auto& [axis, choice] : function_.sizes) {
      // A few rows cost little more than one, and show much more.
      const int64_t least = allowed_size(choice, cost < 4 * recipe.budget ? 3 : 1);
      if (axis != recipe.axis && sizes[axis] > least &&
          (largest == nullptr || sizes[axis] > sizes[*largest]))
        largest = &axis;
    }
    if (largest == nullptr || cost <= recipe.budget) return false;
    const double share = std::clamp(recipe.budget / cost, 0.25, 0.75) * random.real(0.8, 1);
    const auto smaller = static_cast<int64_t>(static_cast<double>(sizes[*largest]) * share);
    sizes[*largest] = common_size(function_.sizes.at(*largest),
                                  std::max<int64_t>(smaller, sizes[*largest] > 3 ? 3 : 1));
    return true;
  }

  /// Without `filled`, it has its graph and little else.
  Case at(const Sizes& sizes, const Recipe& recipe, int64_t number, uint64_t data,
          bool filled) const {
    Case c{.op = std::string(graph::kOp), .seeds = TensorMap()};
    const auto fill = [&](const Trace& trace) {
      const Graph graph = Graph::parse(trace.graph);
      const bool all = trace.needs.empty();
      const Roles roles(graph);
      DataDrawer drawer(roles, recipe.family, number, recipe.size, Random(data));
      for (const Node& node : graph.nodes) {
        if (node.op != graph::Primitive::input || c.has_input(node.name)) continue;
        if (!all && std::ranges::count(trace.needs, node.name) == 0) continue;
        const auto given = function_.given.find(node.name);
        const bool is_kept =
            given != function_.given.end() && (recipe.as_given || kept_.contains(node.name));
        c.inputs[node.name] = is_kept ? given->second : drawer.input(node);
      }
      const std::vector<bool> varies = graph.varying();
      for (const auto& [name, output] : graph.outputs) {
        if (all && varies[output])
          (*c.seeds)[name] = drawer.seed(graph.nodes[output].dtype, graph.nodes[output].shape);
      }
    };
    Trace trace = trace_for(c, function_, sizes, [&](const Trace& partial) {
      fill(partial);
      data += partial.needs.size();
    });
    c.params = {{"name", function_.name}, {"graph", trace.graph}, {"sizes", words_of(sizes)}};
    c.inputs.merge(trace.constants);
    if (filled) fill(trace);
    return c;
  }

  const TensorFunction& function_;
  std::set<std::string> kept_;
};

class FunctionSuites {
 public:
  explicit FunctionSuites(const TensorFunction& function)
      : function_(function), cases_(std::make_shared<const FunctionCases>(function)) {
    for (const auto& [axis, choice] : function.sizes) {
      if (edge_sizes(choice).size() > 1) axes_.push_back(axis);
    }
    is_brief_ = cases_->least_cost("") > kLargestCase || function.brief;
    for (const std::string& axis : axes_) cases_->least_cost(axis);
    Random random(0);
    example_ = cases_->draw({.budget = kSmallCase}, 0, random);
  }

  std::vector<Property> all() {
    if (!function_.given.empty()) {
      add("data", "given", 1, [](int64_t, Random&) { return Recipe{.as_given = true}; });
      properties_.back().more_adjoint_cases = 2;
      properties_.back().reduce = [](Case c, const StillFails&, Budget&) { return c; };
    }
    for (const Family family : families_for(graph::graph_of(example_))) add_family(family);
    for (const std::string& axis : axes_) add_sizes(axis);
    if (!axes_.empty() && !function_.brief) {
      add("sizes", "largest", 1,
          [](int64_t, Random&) { return Recipe{.budget = kLargestCase, .largest = true}; });
      properties_.back().fixed = true;
    }
    for (int layout = 0; layout < kLayouts; ++layout) add_views(static_cast<Layout>(layout));
    if (!function_.brief) add_laws();
    return std::move(properties_);
  }

 private:
  using Choose = std::function<Recipe(int64_t number, Random&)>;
  using Change = std::function<void(Case&, int64_t number, Random&)>;

  void add(std::string suite, std::string_view name, int cases, Choose choose, Change change = {}) {
    properties_.push_back({
        .op = std::string(graph::kOp),
        .variant = function_.name,
        .suite = std::move(suite),
        .name = std::string(name),
        .cases = cases,
        .generate =
            [cases = cases_, choose = std::move(choose), change = std::move(change)](Draw& draw) {
              Random random = draw.stream();
              Case c = cases->draw(choose(draw.number(), random), draw.number(), random);
              if (change) change(c, draw.number(), random);
              return c;
            },
        .adjoint = !example_.seeds->empty(),
        .reduce =
            [&function = function_](Case c, const StillFails& still_fails, Budget&) {
              return reduce_function_case(function, std::move(c), still_fails);
            },
    });
    // Renaming a test must not change its verdict.
    properties_.back().seeded_by = properties_.back().suite + "/" + properties_.back().name;
  }

  /// The axis with the widest range, which is as a rule the one that is reduced.
  std::string widest_axis() const {
    return axes_.empty() ? "" : *std::ranges::max_element(axes_, {}, [&](const std::string& axis) {
      return allowed_size(function_.sizes.at(axis), INT64_MAX);
    });
  }

  void add_family(Family family) {
    add("data", name_of(family), is_brief_ ? 1 : 3,
        [&sizes = function_.sizes, axes = axes_, widest = widest_axis(), family](int64_t number,
                                                                                 Random& random) {
          Recipe recipe{.family = family};
          if (axes.empty()) return recipe;
          // A long, ragged axis, so that a line spans blocks; a short one, where bounds are tight;
          // any.
          recipe.axis = number % 3 == 2 ? random.pick(axes) : widest;
          const SizeChoice& choice = sizes.at(recipe.axis);
          const int64_t most = allowed_size(choice, INT64_MAX);
          const int64_t size =
              std::array{choice.listed.empty() ? most - 1 : most, random.integer(7, 64),
                         random.integer(most / 4, most + most / 4)}
                  .at(number % 3);
          recipe.size = common_size(choice, size);
          return recipe;
        });
  }

  void add_sizes(const std::string& axis) {
    const SizeChoice& choice = function_.sizes.at(axis);
    add("sizes", axis, sizes_to_try(choice), [&choice, axis](int64_t number, Random& random) {
      const int64_t size = size_to_try(choice, number, random);
      // An empty axis often takes a path of its own, which only this case runs.
      return Recipe{Family::spiked, size == 0 ? kUsualCase : kSmallCase, axis, size, size == 0};
    });
    const std::vector<int64_t> sizes = short_sizes(choice);
    const auto is_product = [](const Node& node) { return node.op >= graph::Primitive::matmul; };
    if (sizes.empty() || function_.brief ||
        std::ranges::none_of(graph::graph_of(example_).nodes, is_product))
      return;
    add("sizes", axis + ".short", static_cast<int>(sizes.size()),
        [sizes, axis](int64_t number, Random&) {
          return Recipe{Family::spiked, kSmallCase / 4, axis, sizes[number % sizes.size()]};
        });
    properties_.back().fixed = true;
  }

  void add_views(Layout layout) {
    Case viewed = example_;
    Random probe(0);
    cases_->lay_out(viewed, Layout::stepped, 0, probe);
    if (viewed == example_) return;
    add(
        "views", name_of(layout), is_brief_ ? 1 : 4,
        [](int64_t, Random&) { return Recipe{.budget = kSmallCase}; },
        [cases = cases_, layout](Case& c, int64_t number, Random& random) {
          cases->lay_out(c, layout, number, random);
        });
  }

  void add_laws() {
    const Choose small = [](int64_t, Random&) { return Recipe{.budget = kSmallCase}; };
    add("laws", "repeat", 2, small,
        [](Case& c, int64_t, Random&) { c.params.set("repeat", true); });
    add(
        "laws", "schedule", 2, [](int64_t, Random&) { return Recipe(); },
        [](Case& c, int64_t, Random& random) { c.launch.schedule = random.integer(1, 1 << 20); });
    const auto gradients = static_cast<int>(signature_of(example_).grads.size());
    if (gradients < 2) return;
    add("laws", "subsets", gradients, small, [](Case& c, int64_t number, Random&) {
      const TensorTypes all = signature_of(c).grads;
      c.wants = {{std::next(all.begin(), number % std::ssize(all))->first}};
    });
    properties_.back().forward = false;
  }

  const TensorFunction& function_;
  std::shared_ptr<const FunctionCases> cases_;
  std::vector<std::string> axes_;  ///< Those that have more than one size.
  Case example_;
  bool is_brief_;  ///< Each family and layout gets one case.
  std::vector<Property> properties_;
};

}  // namespace

Trace trace_for(const Case& c, const TensorFunction& function, const Sizes& sizes,
                const std::function<void(const Trace&)>& prepare) {
  for (TensorMap known;;) {
    Trace trace = function.trace(sizes, known);
    if (trace.needs.empty()) return trace;
    if (prepare) prepare(trace);
    for (const std::string& name : trace.needs) known[name] = c.input(name).contiguous();
  }
}

std::vector<Property> suites_of(const TensorFunction& function) {
  return FunctionSuites(function).all();
}

}  // namespace adjudge::properties
