#include "properties/judge/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "properties/judge/plotter.hpp"

namespace adjudge::properties {
namespace {

using reference::Choice;
using reference::Element;
using reference::Expectation;
using reference::Expected;
using reference::ExpectedTensor;
using Kind = Expectation::Kind;

/// One scalar of a result. Like an expectation, it needs a second part to hold any i64.
Expectation scalar_of(const Tensor& tensor, int64_t scalar) {
  return tensor.dtype() == DType::i64 ? Expectation::integer(tensor.integer_at(scalar))
                                      : Expectation::exactly(tensor.at(scalar));
}

double difference_of(const Expectation& got, const Expectation& expected) {
  return (got.value - expected.value) + (got.residual - expected.residual);
}

/// The distance from what is allowed before the bound; infinite for the wrong class.
double error_of(const Expectation& got, const Expectation& expected) {
  if (expected.kind == Kind::open) return 0;
  if (expected.kind == Kind::non_finite) return std::isfinite(got.value) ? INFINITY : 0;
  if (!std::isfinite(expected.value) || !std::isfinite(got.value)) {
    return got.value == expected.value || (std::isnan(got.value) && std::isnan(expected.value))
               ? 0
               : INFINITY;
  }
  const double difference = difference_of(got, expected);
  return std::max({difference - expected.high, expected.low - difference, 0.0});
}

double ratio_of(double error, const Expectation& expected) {
  return error == 0 ? 0 : error / expected.bound;
}

/// How far a finite result must move to be sure to fail, whichever way it goes.
double margin_of(const Expectation& got, const Expectation& expected) {
  if (expected.kind == Kind::open) return INFINITY;
  if (expected.kind == Kind::non_finite || !std::isfinite(expected.value)) return 0;
  const double difference = difference_of(got, expected);
  return expected.bound + std::max(difference - expected.low, expected.high - difference);
}

/// `start` is what the scalar's buffer held before the run. The limits steer shrinking alone.
Miss miss_of(const Expectation& got, const Expectation& expected, double start, DType dtype) {
  if (!std::isfinite(got.value)) return Miss::not_finite;
  const double error = error_of(got, expected);
  if (std::isinf(error)) return Miss::finite;
  const double size = std::max(std::abs(expected.value - start), std::abs(got.value - start));
  const bool near = error <= 8 * std::max(expected.bound, ulp_of(dtype, expected.value));
  if (error >= size / 8) return near ? Miss::moderate : Miss::gross;
  return near || error <= size / 1024 ? Miss::slight : Miss::moderate;
}

/// Gathers the thresholds of one result's elements, as Sharpness defines them.
class Thresholds {
 public:
  explicit Thresholds(DType dtype)
      : roundoff_(is_integer(dtype) ? 0 : format_of(dtype).unit_roundoff()),
        least_step_(is_integer(dtype) ? 0 : format_of(dtype).min_subnormal()) {}

  void add(double got, double start, double margin) {
    // The scaled value is stored, and that rounding may take it back inside.
    const double rounding = std::max(roundoff_ * (std::abs(got) + margin), least_step_);
    // What was added to a buffer may be scaled alone, or with what that held.
    const double scaled = std::min(std::abs(got), std::abs(got - start));
    const double threshold = (margin + rounding) / scaled;
    all_.push_back(std::isnan(threshold) ? INFINITY : threshold);
  }

  std::optional<Sharpness> sharpness() {
    if (all_.empty()) return std::nullopt;
    const auto median = all_.begin() + std::ssize(all_) / 2;
    std::ranges::nth_element(all_, median);
    return Sharpness{*std::min_element(all_.begin(), median + 1), *median, std::ssize(all_)};
  }

 private:
  double roundoff_;
  double least_step_;
  std::vector<double> all_;
};

/// With the digits of its own type: an f32 0.1 prints as 0.1.
std::string print(const Expectation& number, DType dtype) {
  if (is_integer(dtype) && std::abs(number.value) < 0x1p63) {
    return std::to_string(static_cast<int64_t>(number.value) +
                          static_cast<int64_t>(number.residual));
  }
  const auto narrow = static_cast<float>(number.value);
  return scalar_type(dtype) != DType::f64 && narrow == number.value
             ? fmt::format("{}", narrow)
             : fmt::format("{}", number.value);
}

std::string how_far(const Expectation& got, const Expectation& expected, DType dtype) {
  const std::string head = fmt::format("got {}   expected ", print(got, dtype));
  if (expected.kind == Kind::non_finite) return head + "NaN or an infinity";
  const std::string wanted =
      expected.low < expected.high
          ? fmt::format("{} to {}", expected.value + expected.low, expected.value + expected.high)
          : print(expected, dtype);
  const double error = error_of(got, expected);
  if (std::isinf(error)) return head + wanted;
  if (expected.bound == 0) return head + wanted + "   exact case";
  return head + wanted +
         fmt::format("   error {:.3g} ({:.3g} ULP) is {:.3g} times the bound {:.3g}", error,
                     error / ulp_of(dtype, expected.value), error / expected.bound, expected.bound);
}

Error measure(Accuracy& accuracy, const Expectation& got, const Expectation& expected,
              DType dtype) {
  const double error = error_of(got, expected);
  const double ratio = ratio_of(error, expected);
  ++accuracy.elements;
  accuracy.max_ratio = std::max(accuracy.max_ratio, ratio);
  accuracy.ratio_sum += ratio;
  accuracy.ratio_square_sum += ratio * ratio;
  if (expected.kind != Kind::open) ++accuracy.ratios[bin_of(ratio, kFirstRatioExponent)];
  if (expected.is_vacuous()) {
    ++accuracy.vacuous;
    return {.ratio = ratio};
  }
  const double ulps =
      error == 0 || std::isinf(error) ? error : error / ulp_of(dtype, expected.value);
  accuracy.max_ulp = std::max(accuracy.max_ulp, ulps);
  ++accuracy.ulps[bin_of(ulps, kFirstUlpExponent)];
  return {difference_of(got, expected) < 0 ? -ulps : ulps, ratio};
}

/// `start` is what the scalar's buffer held before the run.
Evidence evidence_of(const Expectation& expected, double start) {
  const bool adds_nothing = expected.value == 0 || expected.value == start;
  if (expected.is_vacuous())
    return adds_nothing || std::isnan(expected.value) ? Evidence::blank : Evidence::vacuous;
  return adds_nothing ? Evidence::blank : Evidence::judged;
}

class Judge {
 public:
  Judge(Expected expected, const Outputs& got, bool poisoned, const Observer& observer,
        const Case* c)
      : expected_(std::move(expected)),
        got_(got),
        poisoned_(poisoned),
        observer_(observer),
        case_(c) {}

  Judgement run() {
    if (!expected_.findings.empty())
      return {.verdict = Verdict::fail, .diagnostic = {"", expected_.findings}};
    result_.deterministic = got_.deterministic;
    result_.profile = got_.profile;
    for (const std::string& name : got_.declined_grads) {
      if (expected_.grads.erase(name) > 0)
        result_.gaps.push_back({label_of({true, name}), "this gradient is not offered", true});
    }
    if (!shapes_agree(false) || !shapes_agree(true)) return result_;
    for (const Choice& choice : expected_.choices) settle(choice);
    for (const bool gradient : {false, true}) {
      for (auto& [name, tensor] : gradient ? expected_.grads : expected_.outputs)
        judge_tensor({gradient, name}, tensor);
    }
    if (expected_.residuals) judge_residuals();
    const Accuracy total = total_of(result_.tensors);
    if (result_.verdict == Verdict::pass && total.elements > 0 && total.vacuous == total.elements) {
      result_.verdict = Verdict::unconstrained;
      result_.diagnostic.lines = {"every element is open, or has a bound above its value"};
    }
    if (result_.verdict == Verdict::pass && !result_.gaps.empty() && expected_.grads.empty()) {
      result_.verdict = Verdict::unsupported;
      result_.diagnostic.lines = {"none of the wanted gradients is offered"};
    }
    return result_;
  }

 private:
  const Tensor& tensor_of(const Element& element) const {
    return (element.gradient ? got_.grads : got_.outputs).at(element.tensor);
  }

  bool shapes_agree(bool gradient) {
    const TensorMap& results = gradient ? got_.grads : got_.outputs;
    for (const auto& [name, tensor] : gradient ? expected_.grads : expected_.outputs) {
      const TensorType& type = tensor.type();
      const auto found = results.find(name);
      const bool present = found != results.end();
      if (present && found->second.shape() == type.shape &&
          is_complex(found->second.dtype()) == is_complex(type.dtype))
        continue;
      const std::string given = present ? fmt::format("{} {}", name_of(found->second.dtype()),
                                                      to_string(found->second.shape()))
                                        : "nothing";
      result_.verdict = Verdict::fail;
      result_.diagnostic = {label_of({gradient, name}),
                            {fmt::format("got {}   expected {} {}", given, name_of(type.dtype),
                                         to_string(type.shape))}};
      return false;
    }
    return true;
  }

  /// Calls visit(i, got, stated) for each element of the choice that is judged.
  template <class Visit>
  void for_each_of(const Choice& choice, const Visit& visit) {
    for (size_t i = 0; i < choice.elements.size(); ++i) {
      const Element& element = choice.elements[i];
      if (ExpectedTensor* tensor = expected_.tensor_of(element))
        visit(i, scalar_of(tensor_of(element), element.scalar), (*tensor)[element.scalar]);
    }
  }

  /// If the first answer does not fit, puts one that does in its place, a convention only as a last
  /// resort.
  void settle(const Choice& choice) {
    const auto misses = [](const Expectation& got, const Expectation& expected) {
      return ratio_of(error_of(got, expected), expected) > 1;
    };
    bool fits = true;
    for_each_of(choice, [&](size_t i, const Expectation& got, const Expectation& stated) {
      fits = fits && !misses(got, stated);
      double& margin = choice_margins_[{&tensor_of(choice.elements[i]), choice.elements[i].scalar}];
      margin = std::max(margin, margin_of(got, stated));
      for (const Choice::Answer& answer : choice.answers)
        margin = std::max(margin, margin_of(got, answer.values[i]));
    });
    if (fits) return;
    const Choice::Answer* best = nullptr;
    for (const Choice::Answer& answer : choice.answers) {
      if (best != nullptr && (!best->convention || answer.convention)) continue;
      fits = true;
      for_each_of(choice, [&](size_t i, const Expectation& got, const Expectation&) {
        fits = fits && !misses(got, answer.values[i]);
      });
      if (fits) best = &answer;
    }
    if (best == nullptr) return;
    for_each_of(choice, [&](size_t i, const Expectation& got, Expectation& stated) {
      if (best->convention && result_.verdict == Verdict::pass && misses(got, stated)) {
        const TensorType& type = expected_.tensor_of(choice.elements[i])->type();
        report(Verdict::convention, choice.elements[i], type,
               fmt::format("{}   {}", how_far(got, stated, type.dtype), kOtherTieBreak));
      }
      stated = best->values[i];
    });
  }

  void report(Verdict verdict, const Element& element, const TensorType& type,
              const std::string& line) {
    result_.verdict = verdict;
    result_.diagnostic = {place_of(element, type), {line}};
    const std::string explanation = expected_.explain ? expected_.explain(element) : "";
    if (!explanation.empty()) result_.diagnostic.lines.push_back(explanation);
  }

  bool is_worst_failure(double ratio) {
    if (ratio <= worst_failure_) return false;
    worst_failure_ = ratio;
    return true;
  }

  /// A gradient's prior, or the input that an output updates in place. Null for any other.
  const Tensor* start_of(const Element& element) const {
    if (case_ == nullptr) return nullptr;
    const TensorMap& starts = element.gradient ? case_->initial_grads : case_->inputs;
    const auto found = starts.find(element.tensor);
    const bool fits =
        found != starts.end() && found->second.scalar_count() == tensor_of(element).scalar_count();
    return fits ? &found->second : nullptr;
  }

  void judge_tensor(Element element, ExpectedTensor& expected) {
    const Tensor& got = tensor_of(element);
    const DType dtype = got_.profile.results && !is_integer(expected.type().dtype)
                            ? *got_.profile.results
                            : expected.type().dtype;
    const int parts = is_complex(got.dtype()) ? 2 : 1;
    const Bytes poison_bits = poison(got.dtype());
    Accuracy& accuracy = result_.tensors[label_of(element)];
    std::optional<std::pair<int64_t, std::string>> worst;
    Plotter plotter(expected_.placing);
    Thresholds thresholds(dtype);
    const Tensor* starts = start_of(element);

    const auto visit = [&](int64_t scalar, const Expectation& wanted) {
      const Expectation number = scalar_of(got, scalar);
      // An integer's poison is also a value, so it is a fault only where the value is wrong.
      const bool unwritten = poisoned_ && !element.gradient &&
                             (std::isnan(number.value) || error_of(number, wanted) > 0) &&
                             std::ranges::equal(got.element_bytes(scalar / parts), poison_bits);
      const Error error =
          measure(accuracy, number, unwritten ? Expectation::exactly(INFINITY) : wanted, dtype);
      const double start = starts != nullptr ? starts->at(scalar) : 0;
      const Evidence evidence = evidence_of(wanted, start);
      accuracy.evidence = std::max(accuracy.evidence, evidence);
      if (wanted.kind == Kind::open || !std::isfinite(wanted.value)) result_.has_undefined = true;
      if (evidence != Evidence::blank && std::isfinite(wanted.value)) {
        const auto other = choice_margins_.find({&got, scalar});
        thresholds.add(number.value, start,
                       other != choice_margins_.end() ? other->second : margin_of(number, wanted));
      }
      element.scalar = scalar;
      if (wanted.kind != Kind::open || unwritten)
        plotter.add(element, {1, error.ratio, std::abs(error.ulps)});
      if (observer_)
        observer_({element, expected.type(), dtype, number.value, wanted, error, got_.profile});
      if (!is_worst_failure(error.ratio)) return;
      result_.miss = unwritten ? Miss::unwritten : miss_of(number, wanted, start, dtype);
      worst = {
          scalar,
          unwritten
              ? "still holds its poison: it was never written, or was computed from the old output"
              : how_far(number, wanted, dtype)};
    };
    expected.read(visit);
    if (expected.rest())
      for_each_unlisted(got, expected, [&](int64_t scalar) { visit(scalar, *expected.rest()); });
    plotter.finish(accuracy);
    if (const auto sharpness = thresholds.sharpness())
      result_.sharpness[label_of(element)] = *sharpness;
    if (!worst) return;
    element.scalar = worst->first;
    report(Verdict::fail, element, expected.type(), worst->second);
  }

  /// Visits the scalars that a sparse expectation does not list. One stands for all of a lazy fill,
  /// or billions of untouched scalars would swamp every count.
  static void for_each_unlisted(const Tensor& got, ExpectedTensor& expected,
                                const std::function<void(int64_t)>& visit) {
    if (!got.is_lazy()) {
      for (int64_t scalar = 0; scalar < got.scalar_count(); ++scalar) {
        if (!expected.lists(scalar)) visit(scalar);
      }
      return;
    }
    const int parts = is_complex(got.dtype()) ? 2 : 1;
    for (int part = 0; part < parts; ++part) {
      int64_t filled = got.count();
      expected.for_each(
          [&](int64_t scalar, const Expectation&) { filled -= scalar % parts == part ? 1 : 0; });
      for (const auto& patch : got.patches()) {
        if (expected.lists(patch.first * parts + part)) continue;
        visit(patch.first * parts + part);
        --filled;
      }
      int64_t first = 0;
      while (filled > 0 && (expected.lists(first * parts + part) || got.patches().contains(first)))
        ++first;
      if (filled > 0) visit(first * parts + part);
    }
  }

  void judge_residuals() {
    bool constrains = false;
    for (const reference::Residual& residual : expected_.residuals(got_)) {
      const Expectation got = Expectation::exactly(residual.got);
      Accuracy one;
      if (is_worst_failure(measure(one, got, residual.expected, DType::f64).ratio)) {
        result_.verdict = Verdict::fail;
        result_.miss = std::isfinite(residual.got) ? Miss::moderate : Miss::not_finite;
        result_.diagnostic = {residual.name + to_string(residual.position),
                              {how_far(got, residual.expected, DType::f64)}};
      }
      // A residual's value is 0 by design, so its bound says something however it compares, and ULP
      // do not apply.
      one.vacuous = residual.expected.kind == Kind::open ? 1 : 0;
      one.max_ulp = 0;
      one.ulps = {};
      result_.tensors[residual.name].merge(one);
      constrains = constrains || (one.vacuous == 0 && residual.covers_results);
    }
    // Factors that are loose one by one are still held together.
    if (!constrains) return;
    for (auto& entry : result_.tensors) entry.second.evidence = Evidence::judged;
  }

  Expected expected_;
  const Outputs& got_;
  bool poisoned_;
  const Observer& observer_;
  const Case* case_;
  Judgement result_;
  double worst_failure_ = 1;
  /// By result and scalar, where a choice has it: the margin over all of its answers.
  std::map<std::pair<const Tensor*, int64_t>, double> choice_margins_;
};

}  // namespace

Judgement judge(Expected expected, const Outputs& got, bool poisoned, const Observer& observer,
                const Case* c) {
  if (expected.given) expected = std::exchange(expected.given, nullptr)(got);
  return Judge(std::move(expected), got, poisoned, observer, c).run();
}

double ulp_of(DType dtype, double value) {
  return is_integer(dtype) ? 1 : format_of(dtype).ulp(value);
}

std::string label_of(const Element& element) {
  return (element.gradient ? "d " : "") + element.tensor;
}

std::string place_of(const Element& element, const TensorType& type) {
  const bool complex = is_complex(type.dtype);
  const char* part = element.scalar % 2 == 0 ? ".re" : ".im";
  return label_of(element) +
         to_string(unravel(complex ? element.scalar / 2 : element.scalar, type.shape)) +
         (complex ? part : "");
}

}  // namespace adjudge::properties
