// Makes of a user's op what a family makes of its own: a signature and suites.
#include "api/op.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "api/formula.hpp"
#include "api/judging.hpp"
#include "core/model/registry.hpp"
#include "properties/suites/case_files.hpp"

namespace adjudge {
namespace {

constexpr const char* kVariant = "default";
/// So many cases are validated first, so that a mistake in the op is an InputError.
constexpr int kExamples = 24;

/// Case number 0 takes the simplest of every choice.
class ExampleDraw final : public Draw {
 public:
  explicit ExampleDraw(int64_t number) : number_(number), random_(number) {}

  int64_t integer(int64_t low, int64_t high) override {
    return number_ == 0 ? low : random_.integer(low, high);
  }
  Random stream() override { return Random(random_.bits()); }
  int64_t number() const override { return number_; }

 private:
  int64_t number_;
  Random random_;
};

void check_definition(const UserOp& op) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  };
  if (op.name.empty() || !std::ranges::all_of(op.name, is_plain))
    throw InputError(fmt::format("an op's name is '{}'; expected letters, digits, _ - .", op.name));
  if (std::ranges::count(all_ops(), op.name, &Op::name) > 0)
    throw InputError(fmt::format("adjudge already has an op called {}", op.name));
  if (!op.reference || !op.generate)
    throw InputError(fmt::format("{} needs both `reference` and `generate`", op.name));
  if (op.cases < 1)
    throw InputError(fmt::format("{} has {} cases; it needs at least 1", op.name, op.cases));
}

Case generate(const UserOp& op, Draw& draw) {
  Case c = op.generate(draw);
  c.op = op.name;
  return c;
}

/// With one seed a row, each sum of the adjoint has one term, and its bound is as tight as can be.
void add_seeds(Case& c, Draw& draw) {
  Random random = draw.stream();
  properties::draw_seeds(c, draw);
  if (!draw.one_in(4)) return;
  for (auto& [name, seed] : *c.seeds)
    seed = make_tensor(random, seed.dtype(), seed.shape(), Style::one_hot);
}

Op op_from(const UserOp& user, const Case& example) {
  Op op{.name = user.name, .signature = api::signature_from(user), .variant_name = [](const Case&) {
          return kVariant;
        }};
  for (const std::string& name : user.constants) example.input(name);
  for (const auto& param : example.params.all()) op.params.push_back({.name = param.first});
  for (const auto& [name, tensor] : example.inputs)
    op.inputs.push_back({.name = name, .differentiable = api::has_gradient(user, name, tensor)});
  for (const auto& [name, type] : op.signature(example).outputs)
    op.outputs.push_back({.name = name, .differentiable = !is_integer(type.dtype)});
  return op;
}

}  // namespace

CheckResult check(const CudaKernel& kernel, const UserOp& op, const CheckOptions& options) {
  const api::IeeeArithmetic ieee;
  check_definition(op);
  std::vector<Case> examples;
  for (int number = 0; number < kExamples; ++number) {
    ExampleDraw draw(number);
    examples.push_back(generate(op, draw));
  }
  Registry<Op>::add(op.name, op_from(op, examples.front()));
  Registry<reference::Reference>::add(op.name, api::reference_from(op));
  for (Case& example : examples) validate(example);

  properties::Property typical{.op = op.name,
                               .variant = kVariant,
                               .suite = "random",
                               .name = "typical",
                               .cases = op.cases,
                               .generate = [&op](Draw& draw) {
                                 Case c = generate(op, draw);
                                 if (!c.seeds) add_seeds(c, draw);
                                 return c;
                               }};
  properties::Catalogue suites;
  suites.add(typical);
  typical.cases = std::min(op.cases, 4);
  suites.add_laws(typical);
  return api::judge_kernel(kernel, suites.properties, options);
}

}  // namespace adjudge
