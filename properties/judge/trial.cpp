#include "properties/judge/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "core/model/error.hpp"

namespace adjudge::properties {
namespace {

/// The first tensor of `after` that is not bit for bit the one in `before`.
std::optional<std::string> first_change(const TensorMap& before, const TensorMap& after) {
  for (const auto& [name, tensor] : after) {
    const auto original = before.find(name);
    if (original == before.end() || original->second == tensor) continue;
    // A lazy tensor comes back without the patches that equal its fill.
    const auto same = [&](const auto& patch) {
      return std::ranges::equal(original->second.element_bytes(patch.first),
                                tensor.element_bytes(patch.first));
    };
    if (!tensor.is_lazy() || !std::ranges::all_of(tensor.patches(), same) ||
        !std::ranges::all_of(original->second.patches(), same))
      return name;
  }
  return std::nullopt;
}

/// Whether the storage between a view's elements is as it was.
bool gaps_survive(const Tensor& before, Tensor after) {
  if (before.is_contiguous() || after.is_contiguous() || after.strides() != before.strides())
    return true;
  for (int64_t element = 0; element < before.count(); ++element)
    after.set_element_bytes(element, before.element_bytes(element));
  return after == before;
}

std::optional<Diagnostic> check_buffers(const Case& c, const Outputs& got) {
  if (const auto name = first_change(c.inputs, got.inputs_after))
    return Diagnostic{*name, {"the input was changed"}};
  if (const auto name = first_change(c.seeds.value_or(TensorMap{}), got.seeds_after)) {
    return Diagnostic{"seed of " + *name, {"the seed was changed"}};
  }
  for (const auto& [name, prior] : c.initial_grads) {
    const auto gradient = got.grads.find(name);
    if (gradient != got.grads.end() && !gaps_survive(prior, gradient->second)) {
      return Diagnostic{"d " + name, {"memory between the view's elements was written"}};
    }
  }
  for (const auto& [name, output] : got.outputs) {
    // A view that is not updated in place starts as poison, gaps and all.
    if (output.is_contiguous() || c.has_input(name)) continue;
    if (output.with_layout(output.strides(), output.offset()) != output)
      return Diagnostic{name, {"memory between the view's elements was written"}};
  }
  return std::nullopt;
}

std::optional<Diagnostic> check_determinism(Implementation& implementation, Case c,
                                            const Outputs& got) {
  const std::string line =
      fmt::format("promised to be deterministic, but schedules 0 and {} give different bits",
                  c.launch.schedule);
  c.launch.schedule = 0;
  const Outputs again = implementation.run(c);
  if (const auto name = first_change(got.outputs, again.outputs)) return Diagnostic{*name, {line}};
  if (const auto name = first_change(got.grads, again.grads))
    return Diagnostic{"d " + *name, {line}};
  return std::nullopt;
}

Judgement run_and_judge(Implementation& implementation, const Capabilities& capabilities,
                        const Case& c, const Observer& observer, const Expecter& expect) {
  const Outputs got = implementation.run(c);
  if (!got.findings.empty()) return {.verdict = Verdict::fail, .diagnostic = {"", got.findings}};
  Judgement judgement = judge(expect(c, got.profile), got, capabilities.buffers, observer, &c);
  if (fails_gate(judgement.verdict)) return judgement;

  std::optional<Diagnostic> broken = check_buffers(c, got);
  if (!broken && got.deterministic && c.launch.schedule != 0)
    broken = check_determinism(implementation, c, got);
  if (broken) return {Verdict::fail, judgement.tensors, *broken};
  return judgement;
}

/// What kind of finding, crash or broken law a diagnostic is, without its places and numbers.
std::string kind_of(const Judgement& judgement) {
  if (judgement.miss != Miss::none || !fails_gate(judgement.verdict)) return "";
  const std::string& text = judgement.diagnostic.lines.at(0);
  std::string line = text.substr(0, text.find('\n'));
  if (judgement.verdict == Verdict::crash) line.erase(0, line.rfind(':') + 1);
  std::string kind = kind_of_finding(line);
  if (!kind.empty()) return kind;
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    if (word.find_first_of("0123456789") == std::string::npos) kind += word;
  }
  return kind;
}

}  // namespace

bool is_same_fault(const Judgement& first, const Judgement& other) {
  const auto tensor_of = [](const Judgement& judgement) {
    return judgement.diagnostic.where.substr(0, judgement.diagnostic.where.find('['));
  };
  const auto [less, more] = std::minmax(first.miss, other.miss);
  const bool alike =
      less == more || (less >= Miss::slight && (less == Miss::moderate || more == Miss::moderate));
  return first.verdict == other.verdict && alike && tensor_of(first) == tensor_of(other) &&
         kind_of(first) == kind_of(other) && (first.has_undefined || !other.has_undefined);
}

Judgement try_case(Implementation& implementation, const Capabilities& capabilities, Case c,
                   const Observer& observer, const Expecter& expect) {
  if (!capabilities.buffers) c.initial_grads.clear();
  try {
    return run_and_judge(implementation, capabilities, c, observer, expect);
  } catch (const Unsupported& reason) {
    const bool declined = dynamic_cast<const CannotJudge*>(&reason) == nullptr;
    return {.verdict = Verdict::unsupported,
            .diagnostic = {"", {reason.what()}},
            .gaps = {{"", reason.what(), declined}}};
  } catch (const Crash& cause) {
    return {.verdict = Verdict::crash, .diagnostic = {"", {cause.what()}}};
  }
}

}  // namespace adjudge::properties
