// Random formulas, evaluated in real floating-point arithmetic in any way that a profile allows,
// must lie inside their bounds, forward and adjoint.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "reference/bounds/tape.hpp"

namespace adjudge::reference::traced {
namespace {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}
  int below(size_t count) { return static_cast<int>(engine_() % count); }
  bool coin() { return below(2) == 0; }
  double unit() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  template <class T>
  T take(std::vector<T>& items) {
    std::swap(items[below(items.size())], items.back());
    const T item = items.back();
    items.pop_back();
    return item;
  }

 private:
  std::mt19937_64 engine_;
};

enum class Op : uint8_t {
  input,
  literal,
  sum,
  product,
  divide,
  negate,
  sqrt,
  exp,
  log,
  sin,
  tanh,
  atan,
  max,
  abs
};
constexpr std::array kOpNames{"input", "literal", "sum", "product", "divide", "negate", "sqrt",
                              "exp",   "log",     "sin", "tanh",    "atan",   "max",    "abs"};

/// One line of a formula. Its operands are earlier lines, and the last line is the result.
struct Line {
  Op op;
  std::vector<int> operands;
  double value = 0;
};
using Formula = std::vector<Line>;

/// Small integers, ordinary numbers, neighbours that cancel, and the bottom of the range.
double draw_number(Dice& dice, const FloatFormat& format, int style) {
  const double sign = dice.below(3) == 0 ? -1 : 1;
  const int lowest = format.min_exponent - format.precision;
  const auto at = [&](int exponent) {
    return format.round(sign * std::ldexp(1 + dice.unit(), exponent));
  };
  switch (style < 4 ? style : dice.below(7)) {
    case 0:
      return sign * dice.below(12) / (1 << dice.below(3));
    case 1:
      return at(dice.below(6) - 3);
    case 2:
      return format.round(sign * (1 + std::ldexp(dice.below(8), 1 - format.precision)));
    case 3:
      return at(dice.below(format.max_exponent) - format.max_exponent / 2);
    case 4:
      return at(lowest + dice.below(format.precision + 4));
    case 5:
      return at(lowest / 2 + dice.below(format.precision));
    default:
      return sign * std::ldexp(1.0, dice.below(13) - 6);
  }
}

Formula draw_formula(Dice& dice, const FloatFormat& format) {
  Formula formula;
  const int style = dice.below(8);
  for (int i = dice.below(5); i >= -1; --i)
    formula.push_back({Op::input, {}, draw_number(dice, format, style)});
  formula.push_back({Op::literal, {}, std::array{0.1, 2.0, 3.0, 0.5}.at(dice.below(4))});
  for (int i = dice.below(7); i >= 0; --i) {
    const int kind = dice.below(20);
    Line line{kind < 8 ? (kind % 2 == 0 ? Op::sum : Op::product) : static_cast<Op>(kind - 6)};
    int operands = line.op == Op::divide || line.op == Op::max ? 2 : 1;
    if (line.op == Op::sum) operands = 2 + dice.below(dice.coin() ? 3 : 24);
    if (line.op == Op::product) operands = 2 + dice.below(3);
    // The line before is an operand, so that every line counts. A literal is never alone.
    const size_t last = formula.size() - 1;
    line.operands.push_back(formula[last].op == Op::literal ? 0 : static_cast<int>(last));
    while (std::ssize(line.operands) < operands) line.operands.push_back(dice.below(last + 1));
    if (dice.coin() && operands > 1) std::swap(line.operands[0], line.operands[1]);
    formula.push_back(line);
  }
  return formula;
}

std::string text_of(const Formula& formula) {
  std::string text;
  for (size_t i = 0; i < formula.size(); ++i) {
    text += fmt::format("\n  %{} = {}", i, kOpNames.at(static_cast<size_t>(formula[i].op)));
    for (const int operand : formula[i].operands) text += fmt::format(" %{}", operand);
    if (formula[i].operands.empty()) text += fmt::format(" {:a}", formula[i].value);
  }
  return text;
}

/// The formula as written, on the tape.
std::vector<Number> trace(Tape& tape, const Formula& formula, DType dtype) {
  std::vector<Number> x;
  for (const Line& line : formula) {
    Number y = line.operands.empty() ? Number(line.value) : x[line.operands[0]];
    for (size_t i = 1; i < line.operands.size(); ++i) {
      const Number b = x[line.operands[i]];
      y = line.op == Op::sum       ? y + b
          : line.op == Op::product ? y * b
          : line.op == Op::divide  ? y / b
                                   : max(y, b);
    }
    if (line.op == Op::input) y = tape.input(line.value, dtype);
    if (line.op >= Op::negate && line.op != Op::max) {
      constexpr std::array<Number (*)(Number), 9> kFunctions{operator-, sqrt, exp,     log, sin,
                                                             tanh,      atan, nullptr, abs};
      y = kFunctions.at(static_cast<int>(line.op) - static_cast<int>(Op::negate))(y);
    }
    x.push_back(y);
  }
  return x;
}

/// The host's own arithmetic in T, which shares nothing with the bounds.
template <class T>
class Machine {
 public:
  Machine(Dice& dice, const Profile& profile, const FloatFormat& format)
      : dice_(dice), profile_(profile), format_(format) {}

  /// The result, and then the gradient of each line.
  std::vector<double> run(const Formula& formula, double seed) {
    std::vector<double> x;
    // Each line as a sum of products, so that its users may regroup and fuse across lines.
    std::vector<Polynomial> forms;
    for (const Line& line : formula) {
      Polynomial form;
      for (const int operand : line.operands) {
        const Polynomial whole = dice_.coin() ? forms[operand] : Polynomial{{x[operand]}};
        if (line.op == Op::sum) form.insert(form.end(), whole.begin(), whole.end());
        if (line.op != Op::product) continue;
        const Factors factors = whole.size() == 1 ? whole[0] : Factors{x[operand]};
        form.resize(1);
        form[0].insert(form[0].end(), factors.begin(), factors.end());
      }
      if (form.empty()) form = {{apply(line, x)}};
      x.push_back(sum(form));
      // A sum that goes on in a later line is still in the accumulator.
      const bool is_result = line.op != Op::sum || x.size() == formula.size();
      if (profile_.intermediates && is_result && line.op >= Op::sum && line.op != Op::negate &&
          line.op < Op::max)
        x.back() = static_cast<double>(static_cast<_Float16>(x.back()));
      forms.push_back(form.size() < 32 && form[0].size() < 5 ? form : Polynomial{{x.back()}});
    }

    std::vector<double> results(formula.size() + 1, x.back());
    std::vector<Polynomial> shares(formula.size());
    shares.back() = {{round(seed)}};
    for (size_t at = formula.size(); at-- > 0;) {
      const double adjoint = results[at + 1] = shares[at].empty() ? 0 : sum(shares[at]);
      const Line& line = formula[at];
      for (size_t i = 0; i < line.operands.size() && !shares[at].empty(); ++i) {
        Factors factors = slope(line, i, x, x[at]);
        // A sign or a choice is no multiplication.
        if (line.op == Op::negate || line.op >= Op::max) {
          if (factors[0] == 0) continue;
          factors[0] *= adjoint;
        } else {
          factors.push_back(adjoint);
        }
        shares[line.operands[i]].push_back(factors);
      }
    }
    return results;
  }

  /// Some order of evaluation overflowed, which is the implementation's own fault.
  bool overflowed() const { return overflowed_; }

 private:
  using Factors = std::vector<double>;
  using Polynomial = std::vector<Factors>;

  double flushed(double x) const { return std::abs(x) < format_.min_normal() ? 0 : x; }
  /// A double holds the result of one narrower operation well enough to round it only once.
  double round(double exact) {
    const auto x = static_cast<double>(static_cast<T>(exact));
    overflowed_ = overflowed_ || std::isinf(x);
    return profile_.flush_to_zero ? flushed(x) : x;
  }
  double cut(double x) const {
    if (profile_.operand_bits == 0 || x == 0 || !std::isfinite(x)) return x;
    const int shift = profile_.operand_bits - 1 - std::max(std::ilogb(x), format_.min_exponent);
    return std::ldexp(std::trunc(std::ldexp(x, shift)), -shift);
  }
  double fused(double a, double b, double c) {
    if constexpr (std::is_same_v<T, float>) {
      return round(std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c)));
    }
    return round(std::fma(a, b, c));
  }
  double add(double a, double b) {
    return profile_.flushing_atomics && dice_.coin() ? flushed(round(flushed(a) + flushed(b)))
                                                     : round(a + b);
  }

  /// Multiplies until only so many factors are left. A profile that cuts operands cuts those of the
  /// products that are written, so their order stands.
  Factors reduce(Factors factors, size_t left) {
    while (factors.size() > left) {
      const size_t at = profile_.operand_bits > 0 ? 0 : dice_.below(factors.size() - 1);
      factors[at] = round(cut(factors[at]) * cut(factors[at + 1]));
      factors.erase(factors.begin() + at + 1);
    }
    return factors;
  }

  double sum(Polynomial terms) {
    for (Factors& term : terms) {
      // Three factors may come in any order; of more, any run of adjacent ones may come first.
      if (term.size() == 3 && profile_.operand_bits == 0) std::swap(term[dice_.below(3)], term[0]);
      term = reduce(term, 1 + dice_.below(2));
    }
    while (terms.size() > 1) {
      const Factors a = dice_.take(terms);
      const double b = reduce(dice_.take(terms), 1)[0];
      terms.push_back({a.size() == 2 ? fused(cut(a[0]), cut(a[1]), b) : add(a[0], b)});
    }
    return reduce(terms[0], 1)[0];
  }

  /// As CUDA's intrinsics are made, from instructions that err by all that PTX allows them.
  std::optional<double> approximate(Op op, double a, double b) {
    const double sign = dice_.coin() ? 1 : -1;
    const auto exp = [&](double x) {
      return round(std::exp2(round(x * round(std::numbers::log2e))) * (1 + sign * 0x1p-23));
    };
    switch (op) {
      case Op::divide:
        return round(a * round(1 / b * (1 + sign * 0x1p-24)));
      case Op::sqrt:
        return round(std::sqrt(a) * (1 + sign * 0x1p-23));
      case Op::exp:
        return exp(a);
      case Op::log:
        return round(round(std::log2(a) + sign * 0x1p-22) * round(std::numbers::ln2));
      case Op::sin: {
        const double turns = round(a * round(std::numbers::inv_pi / 2));
        return round(std::sin(2 * std::numbers::pi * turns) + sign * 0x1.8p-22);
      }
      case Op::tanh:
        return dice_.coin() ? round(std::tanh(a) * (1 + sign * 0x1p-11))
                            : round(round(2 / round(1 + exp(-2 * a))) - 1);
      default:
        return std::nullopt;
    }
  }

  double apply(const Line& line, const std::vector<double>& x) {
    if (line.operands.empty()) return round(line.value);
    const double a = x[line.operands[0]];
    const double b = x[line.operands.back()];
    if (const auto fast = profile_.fast_math ? approximate(line.op, a, b) : std::nullopt)
      return *fast;
    switch (line.op) {
      case Op::divide:
        return round(a / b);
      case Op::negate:
        return -a;
      case Op::sqrt:
        return round(std::sqrt(a));
      case Op::exp:
        return round(std::exp(a));
      case Op::log:
        return round(std::log(a));
      case Op::sin:
        return round(std::sin(a));
      case Op::tanh:
        return round(std::tanh(a));
      case Op::atan:
        return round(std::atan(a));
      case Op::max:
        return std::fmax(a, b);
      default:
        return std::abs(a);
    }
  }

  /// The derivative of a line that gave `y` by one operand, by any of its usual formulas.
  Factors slope(const Line& line, size_t operand, const std::vector<double>& x, double y) {
    const double a = x[line.operands[0]];
    const double b = x[line.operands.back()];
    Factors others;
    switch (line.op) {
      case Op::product:
        for (size_t i = 0; i < line.operands.size(); ++i) {
          if (i != operand) others.push_back(x[line.operands[i]]);
        }
        return others;
      case Op::divide:
        if (operand == 0) return {round(1 / b)};
        return dice_.coin() ? Factors{-y, round(1 / b)} : Factors{round(1 / b), round(1 / b), -a};
      case Op::negate:
        return {-1};
      case Op::sqrt:
        return {round(0.5 / y)};
      case Op::exp:
        return {y};
      case Op::log:
        return {round(1 / a)};
      case Op::sin:
        return {round(std::cos(a))};
      case Op::tanh:
        return {sum({{1}, {-y, y}})};
      case Op::atan:
        return {round(1 / sum({{1}, {a, a}}))};
      case Op::max:
        return {(operand == 0) == (a > b || std::isnan(b)) ? 1.0 : 0.0};
      case Op::abs:
        return {a < 0 ? -1.0 : 1.0};
      default:
        return {};
    }
  }

  Dice& dice_;
  const Profile& profile_;
  FloatFormat format_;
  bool overflowed_ = false;
};

struct Tally {
  int judged = 0;  ///< Results whose bound is finite and below their value.
  int close = 0;   ///< Of those, the ones that used over half of it.
  int outside = 0;
  std::string first;
};

/// Evaluates as `actual` says, against the bounds of `declared`.
template <class T>
Tally try_formulas(DType dtype, const Profile& declared, const Profile& actual,
                   Author author = Author::adjudge) {
  constexpr int kEvaluations = 12;
  const char* more = std::getenv("ADJUDGE_FORMULAS");  // NOLINT(concurrency-mt-unsafe)
  const int formulas = more == nullptr ? 600 : std::stoi(more);
  const FloatFormat format = format_of(dtype);
  Tally tally;
  for (int number = 0; number < formulas; ++number) {
    Dice dice(number);
    const Formula formula = draw_formula(dice, format);
    const double seed = draw_number(dice, format, dice.below(8));
    Tape tape(declared, {}, author);
    const std::vector<Number> x = trace(tape, formula, dtype);
    tape.seed(x.back(), seed);
    tape.backward(Ties::any);
    std::vector expected{tape.expect(x.back())};
    for (size_t i = 0; formula[i].op == Op::input; ++i) expected.push_back(tape.gradient(x[i]));

    for (int evaluation = 0; evaluation < kEvaluations; ++evaluation) {
      Machine<T> machine(dice, actual, format);
      const std::vector<double> got = machine.run(formula, seed);
      for (size_t i = 0; i < expected.size() && !machine.overflowed(); ++i) {
        const Expectation& e = expected[i];
        const double error = std::abs(got[i] - e.value - e.residual);
        tally.judged += e.is_vacuous() ? 0 : 1;
        tally.close += !e.is_vacuous() && error > e.bound / 2 ? 1 : 0;
        if (e.kind == Expectation::Kind::open || error <= e.bound ||
            (std::isnan(got[i]) && std::isnan(e.value)))
          continue;
        if (tally.outside++ > 0) continue;
        tally.first =
            fmt::format("formula {}, {}: got {:a}, expected {:a} within {:a}; seed {:a}{}", number,
                        i == 0 ? "result" : fmt::format("d %{}", i - 1), got[i], e.value, e.bound,
                        seed, text_of(formula));
      }
    }
  }
  return tally;
}

template <class T>
void expect_sound(DType dtype, const Profile& profile = {}, int one_close_in = 200) {
  const Tally tally = try_formulas<T>(dtype, profile, profile);
  EXPECT_EQ(tally.outside, 0) << tally.first;
  EXPECT_GT(tally.judged, 8000) << "bounds that judge nothing would pass too";
  EXPECT_GT(tally.close, tally.judged / one_close_in) << "so would loose ones";
}

TEST(Soundness, InF16) { expect_sound<_Float16>(DType::f16); }
TEST(Soundness, InF32) { expect_sound<float>(DType::f32); }
TEST(Soundness, InF64) { expect_sound<double>(DType::f64); }
TEST(Soundness, WithFlushToZero) { expect_sound<float>(DType::f32, {.flush_to_zero = true}); }
TEST(Soundness, WithAtomics) { expect_sound<float>(DType::f32, {.flushing_atomics = true}); }
TEST(Soundness, WithOperandsCutToTf32) { expect_sound<float>(DType::f32, {.operand_bits = 11}); }

TEST(Soundness, WithFastMath) { expect_sound<float>(DType::f32, {.fast_math = true}, 2000); }
TEST(Soundness, WithRoundedIntermediates) {
  expect_sound<float>(DType::f32, {.intermediates = DType::f16});
}
TEST(Soundness, OfAUsersFormula) {
  EXPECT_EQ(try_formulas<_Float16>(DType::f16, {}, {}, Author::user).outside, 0);
  EXPECT_EQ(try_formulas<float>(DType::f32, {}, {}, Author::user).outside, 0);
}

TEST(Soundness, FailsWhatWasNotDeclared) {
  for (const Profile& actual : {Profile{.flush_to_zero = true}, Profile{.flushing_atomics = true},
                                Profile{.operand_bits = 22}, Profile{.intermediates = DType::f16},
                                Profile{.fast_math = true}})
    EXPECT_GT(try_formulas<float>(DType::f32, {}, actual).outside, 0);
}

}  // namespace
}  // namespace adjudge::reference::traced
