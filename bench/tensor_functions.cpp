// Values, gradients and bounds of tensor functions, against PyTorch's values and gradients in f64.
#include <malloc.h>

#include <fstream>

#include "bench/benchmark.hpp"
#include "bench/stopwatch.hpp"
#include "core/ops/graph/term.hpp"
#include "properties/judge/parallel.hpp"
#include "properties/suites/data.hpp"
#include "reference/reference.hpp"

namespace adjudge::bench {
namespace {

using graph::Graph;
using graph::Primitive;
using graph::Term;

Term layer_norm_graph(Graph& graph) {
  const Term x = Term::input(graph, "x", DType::f32, {2048, 4096});
  const auto per_column = [&](const char* name) {
    return Term::input(graph, name, DType::f32, {4096}).view(x.shape(), {0, 1});
  };
  const Term unit =
      x.then({.op = Primitive::normalize, .of = {x.number}, .shape = x.shape(), .number = 1e-5});
  return unit * per_column("w") + per_column("b");
}

Term product_graph(Graph& graph) {
  const Term a = Term::input(graph, "a", DType::f32, {1024, 1024});
  return product(a, Term::input(graph, "b", DType::f32, {1024, 1024}));
}

Term attention_graph(Graph& graph) {
  graph::Node node{.op = Primitive::attention, .shape = {8, 1024, 64}, .number = 0.125};
  for (const char* name : {"q", "k", "v"})
    node.of.push_back(Term::input(graph, name, DType::f32, node.shape).number);
  return {&graph, graph.add(node)};
}

/// A field of /proc/self/status, in bytes.
double process_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word && word != field;) {
  }
  status >> kibibytes;
  return 1024 * kibibytes;
}

Figures measure_function(const std::string& id, Term (*formula)(Graph&), const Setting& setting) {
  Graph graph;
  const Term result = formula(graph);
  result.output("out", DType::f32);
  properties::Random random(setting.seed);
  Case c{.op = std::string(graph::kOp), .params = {{"name", id}, {"graph", graph.json()}}};
  double elements = 2.0 * count_of(result.shape());
  for (const graph::Node& node : graph.nodes) {
    if (node.op != Primitive::input) continue;
    c.inputs[node.name] = make_tensor(random, node.dtype, node.shape, properties::Style::uniform);
    elements += 2.0 * count_of(node.shape);
  }
  c.seeds = {{"out", make_tensor(random, DType::f32, result.shape(), properties::Style::uniform)}};

  const auto work = [&] {
    for (const Case& pass : {c.forward(), c}) {
      const reference::Expected expected = reference::expect(pass);
      // A bound takes in the store only when it is read.
      for (const auto& [name, tensor] : pass.seeds ? expected.grads : expected.outputs) {
        tensor.read([](int64_t, const reference::Expectation& each) {
          if (each.kind != reference::Expectation::Kind::bounded)
            throw WrongResult("a result has no bound");
        });
      }
    }
  };
  Figure time{.id = id, .unit = "s", .peer = "PyTorch in f64", .least_advantage = 0.1};
  Figure memory{.id = id + "/memory", .unit = "times its tensors in f64"};
  properties::in_parallel(1, 1, [&](size_t) {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << 5;  // Resets the peak.
    const double before = process_bytes("VmRSS:");
    work();
    memory.value = (process_bytes("VmHWM:") - before) / (elements * sizeof(double));
    time.value = cpu_seconds(work);
  });
  try_peer(time, [&] {
    const PeerTime theirs = setting.python->time("in_f64", c);
    time.peer = theirs.name;
    time.peer_value = theirs.seconds;
  });
  return {time, memory};
}

}  // namespace

void add_tensor_functions(Benchmarks& benchmarks, const Setting& setting) {
  const auto add = [&](const std::string& name, Term (*formula)(Graph&)) {
    const std::string id = "harness/reference." + name;
    benchmarks.push_back({id, [=, &setting] { return measure_function(id, formula, setting); }});
  };
  add("layer-norm", layer_norm_graph);
  add("product", product_graph);
  add("attention", attention_graph);
}

}  // namespace adjudge::bench
