#include "properties/suites/math/exhaustive.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <span>

#include "core/model/error.hpp"
#include "core/model/pattern.hpp"
#include "core/ops/math/call.hpp"
#include "properties/judge/runner.hpp"
#include "properties/judge/trial.hpp"
#include "reference/math/definitions.hpp"
#include "reference/reference.hpp"

namespace adjudge::properties::math {
namespace {

constexpr int kFractionBits = 23;
/// Inputs in one launch: few enough to stay in a cache.
constexpr uint32_t kLaunchSize = 1 << 16;

template <class Number>
Tensor tensor_of_f32(const std::vector<Number>& numbers) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(numbers));
  return Tensor::from_bytes(DType::f32, {std::ssize(numbers)}, {bytes.begin(), bytes.end()});
}

template <class Number>
Case case_with(const std::string& op, const std::vector<Number>& inputs) {
  return {.op = op, .inputs = {{find_op(op).inputs.front().name, tensor_of_f32(inputs)}}};
}

std::string binade_name(uint32_t index) {
  const int exponent = static_cast<int>(index % 256) - 127;
  const char sign = index < 256 ? '+' : '-';
  if (exponent == -127) return fmt::format("{}subnormal", sign);
  return exponent == 128 ? fmt::format("{}non-finite", sign)
                         : fmt::format("{}2^{}", sign, exponent);
}

class BinadeTrial {
 public:
  BinadeTrial(Implementation& implementation, const Binade& binade, std::filesystem::path out)
      : implementation_(implementation),
        screen_(
            reference::math::definition_of(binade.op.substr(adjudge::math::kPrefix.size())).screen),
        out_(std::move(out)),
        result_{{.id = binade.id, .op = binade.op, .verdict = Verdict::pass}} {}

  /// Returns whether to go on.
  bool launch(uint32_t first_bits) {
    std::vector<uint32_t> inputs(kLaunchSize);
    std::iota(inputs.begin(), inputs.end(), first_bits);
    const Case c = case_with(result_.record.op, inputs);
    try {
      const Outputs got = implementation_.run(c);
      ++result_.record.cases;
      if (!got.findings.empty()) return fail(c, {Verdict::fail, {}, {"", got.findings}});
      return judge_launch(c, inputs, got);
    } catch (const Unsupported& reason) {
      result_.record.verdict = Verdict::unsupported;
      result_.record.diagnostic.lines = {reason.what()};
      return false;
    } catch (const Crash& cause) {
      return fail(c, {Verdict::crash, {}, {"", {cause.what()}}});
    }
  }

  BinadeResult result() const { return result_; }

 private:
  bool judge_launch(const Case& c, const std::vector<uint32_t>& inputs, const Outputs& got) {
    const auto found = got.outputs.find("out");
    if (found == got.outputs.end() || found->second.shape() != Shape{kLaunchSize})
      return fail(c, judge(reference::expect(c, got.profile), got));
    if (got.profile.accumulator == DType::f64 || got.profile.results == DType::f64)
      throw InputError("--exhaustive is for an implementation that computes in f32");
    std::vector<float> results(kLaunchSize);
    std::memcpy(results.data(), found->second.cast(DType::f32).contiguous().storage().data(),
                kLaunchSize * sizeof(float));
    Accuracy& accuracy = result_.record.tensors["out"];
    for (uint32_t i = 0; i < kLaunchSize; ++i) {
      const auto x = std::bit_cast<float>(inputs[i]);
      const double largest = accuracy.max_ulp;
      if (const std::optional<double> ulps = screen_.clear(x, results[i])) {
        ++accuracy.elements;
        ++accuracy.ulps[*ulps == 0 ? 0 : *ulps <= 0.5 ? 1 : bin_of(*ulps, kFirstUlpExponent)];
        if (*ulps > largest) {
          accuracy.max_ulp = *ulps;
          accuracy.max_ratio = std::max(accuracy.max_ratio, *ulps / screen_.limit);
        }
      } else {
        const Case alone = case_with(c.op, std::vector{x});
        const Judgement judgement =
            judge(reference::expect(alone, got.profile),
                  {.outputs = {{"out", tensor_of_f32(std::vector{results[i]})}}});
        accuracy.merge(judgement.tensors.at("out"));
        if (fails_gate(judgement.verdict)) return fail(alone, judgement);
      }
      if (accuracy.max_ulp > largest) result_.worst_input = x;
    }
    return true;
  }

  bool fail(const Case& c, const Judgement& judgement) {
    Record& record = result_.record;
    record.verdict = judgement.verdict;
    record.diagnostic = judgement.diagnostic;
    record.counterexample = save_counterexample(c, record, out_);
    return false;
  }

  Implementation& implementation_;
  reference::math::Screen screen_;
  std::filesystem::path out_;
  BinadeResult result_;
};

}  // namespace

bool is_unary(const adjudge::math::Builtin& builtin) {
  const std::vector<adjudge::math::Type> scalar(1);
  const auto resolution = resolve(builtin, scalar);
  return resolution && resolution->results == scalar &&
         builtin.converts_to.value_or(DType::f32) == DType::f32;
}

std::vector<Binade> select_binades(const std::vector<std::string>& patterns) {
  std::vector<Binade> all;
  for (const adjudge::math::Builtin& builtin : adjudge::math::builtins()) {
    if (!is_unary(builtin)) continue;
    const std::string op = fmt::format("{}{}", adjudge::math::kPrefix, builtin.name);
    const std::string variant = find_op(op).variant_name(case_with(op, std::vector{0.0F}));
    for (uint32_t index = 0; index < 1U << (32 - kFractionBits); ++index) {
      all.push_back({op, index << kFractionBits,
                     fmt::format("{}/{}/exhaustive/{}", op, variant, binade_name(index))});
    }
  }
  for (const std::string& pattern : patterns) {
    if (std::ranges::any_of(all, [&](const Binade& each) { return matches(pattern, each.id); }))
      continue;
    throw InputError(fmt::format(
        "'{}' matches nothing that --exhaustive can try: that is a builtin from one f32 scalar to "
        "another, such as math.sin, or a part of one, such as math.sin/f32/exhaustive/+2^-3",
        pattern));
  }
  std::erase_if(all, [&](const Binade& each) {
    return std::ranges::none_of(patterns,
                                [&](const std::string& one) { return matches(one, each.id); });
  });
  return all;
}

BinadeResult try_binade(Implementation& implementation, const Binade& binade,
                        const std::filesystem::path& out) {
  BinadeTrial trial(implementation, binade, out);
  for (uint32_t done = 0; done < 1U << kFractionBits; done += kLaunchSize) {
    if (!trial.launch(binade.first_bits + done)) break;
  }
  return trial.result();
}

}  // namespace adjudge::properties::math
