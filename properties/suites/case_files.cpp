#include "properties/suites/case_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/io/case_file.hpp"
#include "core/model/error.hpp"
#include "properties/judge/judge.hpp"
#include "properties/suites/data.hpp"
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

/// A user may fill an input with NaN to show that it is not read, as with beta 0. The op then has
/// no gradient by what multiplies it, so there is nothing that could be judged.
void note_undefined_results(const Case& c, Record& record) {
  const auto is_finite = [](const auto& input) {
    const auto finite = [](double scalar) { return std::isfinite(scalar); };
    return input.second.is_lazy() || std::ranges::all_of(input.second.scalars(), finite);
  };
  const bool all_finite = std::ranges::all_of(c.inputs, is_finite) &&
                          (!c.seeds || std::ranges::all_of(*c.seeds, is_finite));
  if (record.verdict != Verdict::pass || all_finite) return;
  for (const auto& [name, accuracy] : record.tensors) {
    const bool all_open = accuracy.ratios == Histogram{};
    if (all_open && accuracy.evidence == Evidence::blank && accuracy.elements > 0)
      record.gaps.push_back(
          {name, "the op leaves it undefined, since an input or seed is not finite", true});
  }
}

/// A gradient that sums over every item cannot be worked out from a few windows.
void note_gradients_beyond_windows(const Case& c, Record& record) {
  if (!c.seeds || c.launch.windows.empty() || record.verdict != Verdict::pass) return;
  for (const auto& [input, type] : signature_of(c).grads) {
    const std::string name = label_of({true, input});
    const bool judged = record.tensors.contains(name) && record.tensors.at(name).elements > 0;
    if (judged || !c.wants_gradient(input) || count_of(type.shape) == 0 ||
        std::ranges::count(record.gaps, name, &Gap::what) > 0)
      continue;
    record.gaps.push_back(
        {name,
         "it depends on items outside launch.windows; drop those, or leave it out of 'wants'"});
  }
}

}  // namespace

void note_omissions(const Case& c, Record& record) {
  note_undefined_results(c, record);
  note_gradients_beyond_windows(c, record);
}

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
