// adjudge eval: one case's outputs and gradients, as JSON.
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/setup.hpp"
#include "core/io/case_file.hpp"
#include "core/model/error.hpp"
#include "reference/reference.hpp"

namespace adjudge::cli {
namespace {

struct EvalArguments {
  Setup setup{.impl = "reference"};
  std::string file;
};

Outputs run_reference(const Case& c) {
  reference::Expected expected = reference::expect(c);
  Outputs exact;
  for (auto& [name, tensor] : expected.outputs) exact.outputs[name] = tensor.values();
  for (auto& [name, tensor] : expected.grads) exact.grads[name] = tensor.values();
  return exact;
}

/// An integer output that both directions set holds flags, and must speak for all that is printed.
void join_flags(const TensorMap& forward, TensorMap& adjoint) {
  for (auto& [name, flags] : adjoint) {
    if (!is_integer(flags.dtype()) || !forward.contains(name)) continue;
    for (int64_t i = 0; i < flags.count(); ++i)
      flags.set_integer(i, flags.integer_at(i) | forward.at(name).integer_at(i));
  }
}

ExitStatus eval(const EvalArguments& arguments) {
  const Case c = load_case(arguments.file).value;
  const bool by_reference = arguments.setup.impl == "reference";
  if (by_reference && !arguments.setup.kernels.empty())
    throw InputError("--kernels needs --impl cuda");
  if (by_reference && !arguments.setup.architecture.empty())
    throw InputError("--arch needs --impl cuda or warp-cuda");
  const std::unique_ptr<Implementation> implementation =
      by_reference ? nullptr : arguments.setup.open();
  const auto run = [&](const Case& pass) {
    return by_reference ? run_reference(pass) : implementation->run(pass);
  };

  Outputs results = run(c.forward());
  if (c.seeds && results.findings.empty()) {
    Outputs adjoint = run(c);
    join_flags(results.outputs, adjoint.outputs);
    adjoint.outputs.merge(results.outputs);
    results = std::move(adjoint);
  }
  for (const std::string& finding : results.findings) fmt::print(stderr, "{}\n", finding);
  if (!results.findings.empty()) return kFindings;
  for (const std::string& name : results.declined_grads)
    fmt::print(stderr, "adjudge: the gradient of {} is not offered\n", name);
  fmt::print("{}", results_as_json(results.outputs, results.grads));
  return kClean;
}

}  // namespace

Command eval_command() {
  const auto arguments = std::make_shared<EvalArguments>();
  std::vector<Option> options = arguments->setup.options({"reference"});
  options.push_back({.name = "case",
                     .target = &arguments->file,
                     .help = "The case file",
                     .value_name = "CASE.json",
                     .required = true});
  return {.name = "eval",
          .summary = "Print one case's outputs and gradients as JSON",
          .examples =
              "  adjudge eval case.json               the exact answer, rounded to f64\n"
              "  adjudge eval case.json --impl cuda   what the kernels give",
          .options = options,
          .run = [arguments] { return eval(*arguments); }};
}

}  // namespace adjudge::cli
