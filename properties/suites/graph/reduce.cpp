#include "properties/suites/graph/reduce.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/model/error.hpp"
#include "properties/suites/graph/roles.hpp"
#include "properties/suites/graph/sizes.hpp"

namespace adjudge::properties {
namespace {

constexpr int kMostTrials = 48;

/// The first or last elements along each axis, with the strides that they had.
Tensor cropped(const Tensor& tensor, const Shape& shape, bool last) {
  if (std::ssize(shape) != tensor.rank()) throw InputError("its rank follows its sizes");
  int64_t offset = tensor.offset();
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (shape[axis] > tensor.extent(axis)) throw InputError("it grows as its sizes shrink");
    if (last && shape[axis] > 0)
      offset += (tensor.extent(axis) - shape[axis]) * tensor.strides()[axis];
  }
  if (shape == tensor.shape()) return tensor;
  const Tensor part =
      Tensor::view(tensor.dtype(), shape, tensor.strides(), offset, tensor.storage());
  return tensor.is_contiguous() ? part.contiguous()
                                : part.with_layout(tensor.strides(), tensor.offset());
}

/// Brings integers back into a range that has shrunk with the sizes.
void refit(Tensor& tensor, const graph::Node& node, const Role& role) {
  const double high = std::min(node.high, role.extent   ? static_cast<double>(*role.extent - 1)
                                          : role.length ? static_cast<double>(*role.length)
                                                        : INFINITY);
  for (int64_t i = 0; is_integer(tensor.dtype()) && i < tensor.count(); ++i) {
    if (tensor.at(i) <= high || std::ranges::count(role.special, tensor.at(i)) > 0) continue;
    if (role.distinct) throw InputError("its indices would repeat");
    tensor.set(i, high);
  }
}

class FunctionReducer {
 public:
  FunctionReducer(const TensorFunction& function, Case c, const StillFails& still_fails)
      : function_(function), case_(std::move(c)), still_fails_(still_fails) {}

  Case run() {
    for (const auto& [axis, choice] : function_.sizes) cut(axis, choice);
    const graph::Graph graph = graph::graph_of(case_);
    for (const graph::Node& node : graph.nodes) {
      const bool is_drawn = node.op == graph::Primitive::input && !node.captured;
      if (is_drawn && !is_integer(node.dtype))
        simplify([&](Case& c) -> Tensor& { return c.inputs.at(node.name); }, node.low, node.high);
    }
    for (const auto& seed : case_.seeds.value_or(TensorMap{}))
      simplify([&](Case& c) -> Tensor& { return c.seeds->at(seed.first); }, -INFINITY, INFINITY);
    return case_;
  }

 private:
  bool attempt(const std::function<void(Case&)>& edit) {
    if (trials_ >= kMostTrials) return false;
    Case candidate = case_;
    try {
      edit(candidate);
      validate(candidate);
    } catch (const InputError&) {
      return false;
    }
    if (candidate == case_) return false;
    ++trials_;
    if (!still_fails_(candidate)) return false;
    case_ = std::move(candidate);
    return true;
  }

  void resize(Case& c, const Sizes& sizes, bool last) const {
    const auto crop_inputs = [&](const graph::Graph& graph, const Trace& trace) {
      const Roles roles(graph);
      for (const graph::Node& node : graph.nodes) {
        if (node.op != graph::Primitive::input || trace.constants.contains(node.name)) continue;
        Tensor& tensor = c.inputs.at(node.name) = cropped(c.input(node.name), node.shape, last);
        refit(tensor, node, roles.inputs.at(node.name));
      }
    };
    const Trace trace = trace_for(c, function_, sizes, [&](const Trace& partial) {
      crop_inputs(graph::Graph::parse(partial.graph), partial);
    });
    const graph::Graph graph = graph::Graph::parse(trace.graph);
    crop_inputs(graph, trace);
    for (const auto& [name, constant] : trace.constants) c.inputs[name] = constant;
    c.params.set("graph", trace.graph);
    c.params.set("sizes", words_of(sizes));
    if (!c.seeds) return;
    for (auto& [name, seed] : *c.seeds) {
      if (!graph.outputs.contains(name)) throw InputError("its outputs follow its sizes");
      seed = cropped(seed, graph.nodes[graph.outputs.at(name)].shape, last);
    }
  }

  void cut(const std::string& axis, const SizeChoice& choice) {
    const auto now = [&] { return sizes_of(case_).at(axis); };
    const auto cut_to = [&](int64_t wanted) {
      Sizes sizes = sizes_of(case_);
      sizes[axis] = allowed_size(choice, wanted);
      return sizes[axis] < now() && (attempt([&](Case& c) { resize(c, sizes, false); }) ||
                                     attempt([&](Case& c) { resize(c, sizes, true); }));
    };
    if (cut_to(1) || cut_to(2) || (now() > 8 && cut_to(3))) return;
    while (now() > 4 && cut_to((now() + 1) / 2)) {
    }
    // One past a block is the likeliest edge. Any other is sought only where that costs little.
    if (now() > 4 && cut_to(static_cast<int64_t>(std::bit_floor<uint64_t>(now() - 1)) + 1)) return;
    while (now() > 4 && now() <= 16 && cut_to(now() - 1)) {
    }
  }

  void simplify(const std::function<Tensor&(Case&)>& tensor_in, double low, double high) {
    const auto round_to = [&](int bits) {
      return attempt([&](Case& c) {
        Tensor& tensor = tensor_in(c);
        const std::vector<double> before = tensor.scalars();
        for (int64_t i = 0; i < std::ssize(before); ++i) {
          if (before[i] == 0 || !std::isfinite(before[i])) continue;
          const double step = std::ldexp(1.0, std::ilogb(before[i]) + 1 - bits);
          const double simpler = bits == 0 ? 1 : std::trunc(before[i] / step) * step;
          if (simpler >= low && simpler <= high) tensor.set(i, simpler);
        }
      });
    };
    if (!round_to(0)) round_to(3);
  }

  const TensorFunction& function_;
  Case case_;
  const StillFails& still_fails_;
  int trials_ = 0;
};

}  // namespace

Case reduce_function_case(const TensorFunction& function, Case c, const StillFails& still_fails) {
  return FunctionReducer(function, std::move(c), still_fails).run();
}

}  // namespace adjudge::properties
