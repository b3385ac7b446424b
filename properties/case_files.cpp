#include "properties/case_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "core/case_file.hpp"
#include "core/error.hpp"
#include "properties/data.hpp"
#include "properties/judge.hpp"
#include "reference/reference.hpp"

namespace adjudge::properties {
namespace {

constexpr int kDrawnSeeds = 3;
constexpr int64_t kLargestDrawnSeed = int64_t{1} << 27;

TensorTypes seeded_outputs(const Case& c) {
  const Signature signature = signature_of(c);
  const std::vector<TensorSpec>& specs = find_op(c.op).outputs;
  TensorTypes outputs = signature.outputs;
  std::erase_if(outputs, [&](const auto& output) {
    const auto spec = std::ranges::find(specs, output.first, &TensorSpec::name);
    // An output that the op does not name is an array that is updated in place.
    return is_integer(output.second.dtype) ||
           !(spec == specs.end() ? signature.grads.contains(output.first) : spec->differentiable);
  });
  return outputs;
}

void fill_seeds(Case& c, Random& random, Style style) {
  c.seeds.emplace();
  for (const auto& [name, type] : seeded_outputs(c))
    (*c.seeds)[name] = make_tensor(random, type.dtype, type.shape, style);
}

/// Holds `stated` against the reference as if it were a run's results.
void check_stated(const Case& c, const TensorMap& stated, bool gradients) {
  if (stated.empty()) return;
  const char* key = gradients ? "expect.grads" : "expect.outputs";
  if (gradients && !c.seeds) throw InputError("expect.grads needs 'seeds'");
  reference::Expected expected = reference::expect(gradients ? c : c.forward());
  reference::ExpectedTensors& exact = gradients ? expected.grads : expected.outputs;
  for (const auto& [name, tensor] : stated) {
    if (!exact.contains(name)) {
      throw InputError(fmt::format("{} names '{}', but this case has: {}", key, name,
                                   fmt::join(std::views::keys(exact), ", ")));
    }
    if (is_integer(tensor.dtype())) continue;
    // The stated numbers were rounded to their own type.
    exact.at(name).for_each([&](int64_t, reference::Expectation& scalar) {
      scalar.bound += ulp_of(tensor.dtype(), scalar.value) / 2;
    });
  }
  // A residual needs every result.
  if (stated.size() < exact.size() || (gradients && !expected.outputs.empty()))
    expected.residuals = nullptr;
  std::erase_if(exact, [&](const auto& entry) { return !stated.contains(entry.first); });
  (gradients ? expected.outputs : expected.grads).clear();
  expected.findings.clear();
  Outputs results;
  (gradients ? results.grads : results.outputs) = stated;
  const Judgement judgement = judge(std::move(expected), results);
  if (!fails_gate(judgement.verdict)) return;
  throw InputError(
      fmt::format("{} is not what the op gives, at {}: {}; `adjudge eval` prints the exact answer",
                  key, judgement.diagnostic.where, judgement.diagnostic.lines.front()));
}

}  // namespace

void draw_seeds(Case& c, Draw& draw) {
  Random random = draw.stream();
  const Style style = draw.pick({Style::small_integers, Style::uniform, Style::sparse});
  validate(c);
  fill_seeds(c, random, style);
}

Property property_of_file(const std::string& name, const std::filesystem::path& path,
                          const std::function<void(Case&)>& complete) {
  const CaseFile file = load_case(path, complete);
  const Case& c = file.value;
  try {
    check_stated(c, file.expected_outputs, false);
    check_stated(c, file.expected_grads, true);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
  Property property = property_of_case(name, c);
  if (!c.has_zero_seeds()) return property;

  const auto is_large = [](const auto& output) {
    return count_of(output.second.shape) > kLargestDrawnSeed;
  };
  if (!c.launch.windows.empty() || std::ranges::any_of(seeded_outputs(c), is_large)) {
    property.gaps = [](const std::vector<Case>&, Direction direction) {
      const Gap gap{"the gradients",
                    "the seeds are zero, and the case is too large to draw others; give it seeds"};
      return direction == Direction::adjoint ? std::vector{gap} : std::vector<Gap>();
    };
    return property;
  }
  property.more_adjoint_cases = kDrawnSeeds;
  property.generate = [c](Draw& draw) {
    // No sparse seeds: for a small output they would be zero again.
    constexpr std::array kStyles{Style::positive, Style::uniform, Style::small_integers};
    Case seeded = c;
    Random random = draw.stream();
    if (draw.number() > 0) fill_seeds(seeded, random, kStyles.at(draw.number() % kStyles.size()));
    return seeded;
  };
  return property;
}

}  // namespace adjudge::properties
