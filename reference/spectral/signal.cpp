#include "reference/spectral/signal.hpp"

#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>
#include <tbb/task_arena.h>

#include <cfloat>

#include "reference/spectral/beam.hpp"
#include "reference/spectral/describe.hpp"
#include "reference/spectral/formula.hpp"
#include "reference/spectral/pixels.hpp"

namespace adjudge::reference::spectral {
namespace {

using adjudge::spectral::kNotFinite;
using adjudge::spectral::kRangeLost;

/// Real takes a few milliseconds for this many terms.
constexpr int64_t kFewTerms = 256;
/// The error of a DoubleDouble sum grows with its length.
constexpr int64_t kLongestFastSum = 1 << 16;
constexpr size_t kPixelsPerTask = 256;

/// An output or a wanted gradient.
struct Result {
  Element name;
  ExpectedTensor* expected;
  const Tensor* prior;
  Rules rules;
};

/// What some pixels add up to.
struct Tally {
  std::vector<ProductSum> coefficients;
  std::vector<ProductSum> weights;
  std::vector<ProductSum> response;
  Flags flags;
  Flags range;  ///< It counts only if a result is f64.
  std::vector<Element> at_risk;

  void merge(const Tally& other) {
    for (const auto sums : {&Tally::coefficients, &Tally::weights, &Tally::response}) {
      for (size_t i = 0; i < (this->*sums).size(); ++i) (this->*sums)[i].merge((other.*sums)[i]);
    }
    flags.merge(other.flags);
    range.merge(other.range);
    at_risk.insert(at_risk.end(), other.at_risk.begin(), other.at_risk.end());
  }
};

/// The size of a factor that may be applied after a sum, as far as it can lower a term.
double lowering(bool is_common, double factor) {
  return is_common && std::abs(factor) < 1 ? std::abs(factor) : 1;
}

class Evaluation {
 public:
  Evaluation(const Case& c, const Profile& profile, Numbers numbers)
      : case_(c), profile_(profile), beam_(c, profile), pixels_(pixels_of(c)) {
    const auto [materials, energies, pixels] = beam_.sizes;
    const bool is_large = energies * std::ssize(pixels_.judged) > kFewTerms;
    fast_ = (numbers == Numbers::fast || (numbers == Numbers::by_size && is_large)) &&
            beam_.rounding.working().precision == DBL_MANT_DIG &&
            std::max(materials, energies) <= kLongestFastSum;
    const Signature signature = signature_of(c);
    if (!c.seeds) out_ = add_result({false, "out"}, signature.outputs.at("out"), true);
    const auto gradient = [&](const char* name, bool per_pixel) -> std::optional<Result> {
      if (!c.wants_gradient(name)) return std::nullopt;
      return add_result({true, name}, signature.grads.at(name), per_pixel);
    };
    paths_ = gradient("paths", true);
    coefficients_ = gradient("coefficients", false);
    weights_ = gradient("weights", beam_.options.pixel_weights);
    response_ = gradient("response", beam_.options.pixel_response);
  }

  Expected run() && {
    Tally tally = tally_of(pixels_.judged, true);
    const Tally others = tally_of(pixels_.others, false);
    tally.flags.allow(others.flags.may);
    tally.range.allow(others.range.may);
    if (!pixels_.others.empty() && !case_.initial_grads.empty()) tally.flags.allow(kNotFinite);
    finish_shared(coefficients_, &Tally::coefficients, tally, others);
    finish_shared(weights_, &Tally::weights, tally, others);
    finish_shared(response_, &Tally::response, tally, others);

    if (reports_range_) {
      tally.flags.merge(tally.range);
    } else {
      tally.flags.may &= ~kRangeLost;
    }
    expect_status(tally.flags, tally.at_risk, expected_);
    if (case_.launch.windows.empty()) tie_status_to_results(tally.flags, expected_);
    describe(case_, tally.flags, expected_);
    return std::move(expected_);
  }

 private:
  Result add_result(const Element& name, const TensorType& type, bool per_pixel) {
    const bool windowed = per_pixel && !case_.launch.windows.empty();
    ExpectedTensor& tensor =
        (name.gradient ? expected_.grads : expected_.outputs)
            .emplace(name.tensor,
                     windowed ? ExpectedTensor::sparse(type, std::nullopt) : ExpectedTensor(type))
            .first->second;
    // Listed now, so that threads only ever look elements up.
    for (int64_t first = 0; windowed && first < tensor.scalar_count();
         first += beam_.sizes.pixels) {
      for (const int64_t pixel : pixels_.judged) tensor[first + pixel];
    }
    const auto prior = case_.initial_grads.find(name.tensor);
    Result result{name, &tensor, prior == case_.initial_grads.end() ? nullptr : &prior->second,
                  Rules(profile_, type.dtype, !per_pixel)};
    reports_range_ = reports_range_ || result.rules.reports_range();
    return result;
  }

  Tally tally_of(const std::vector<int64_t>& pixels, bool judged) const {
    const auto sums = [](const std::optional<Result>& result) {
      return std::vector<ProductSum>(
          result && result->rules.over_pixels ? result->expected->scalar_count() : 0);
    };
    using Span = tbb::blocked_range<size_t>;
    const auto visit = [&](const Span& span, Tally tally) {
      for (size_t i = span.begin(); i < span.end(); ++i) visit_pixel(pixels[i], judged, tally);
      return tally;
    };
    const auto join = [](Tally left, const Tally& right) {
      left.merge(right);
      return left;
    };
    // Isolated, or a thread that waits here could start on a whole other case.
    return tbb::this_task_arena::isolate([&] {
      return tbb::parallel_deterministic_reduce(
          Span(0, pixels.size(), kPixelsPerTask),
          Tally{sums(coefficients_), sums(weights_), sums(response_)}, visit, join);
    });
  }

  /// One pixel's own sums.
  struct Visit {
    int64_t pixel;
    bool judged;
    Tally& tally;
    ProductSum signal;
    std::vector<ProductSum> paths;
  };

  void visit_pixel(int64_t pixel, bool judged, Tally& tally) const {
    const Column paths = beam_.paths(pixel);
    Visit visit{
        pixel, judged, tally, {}, std::vector<ProductSum>(paths_ ? paths.values.size() : 0)};
    for (int64_t k = 0; k < beam_.sizes.energies; ++k) {
      const Ray ray = beam_.ray(paths, k, pixel);
      if (const auto fast = fast_ ? beam_.fast_transmission(ray) : std::nullopt) {
        add_term(*fast, ray, k, visit);
      } else {
        add_term(beam_.transmission(ray, tally.range), ray, k, visit);
      }
    }
    if (out_ && !beam_.options.bins) finish_row(*out_, 0, visit.signal, visit);
    for (int64_t m = 0; m < std::ssize(visit.paths); ++m)
      finish_row(*paths_, m, visit.paths[m], visit);
  }

  template <class Number>
  void add_term(const Product<Number>& transmission, const Ray& ray, int64_t k,
                Visit& visit) const {
    const adjudge::spectral::Options& options = beam_.options;
    const auto alone = [&](const Result& result, const Product<Number>& product) {
      ProductSum sum;
      sum.add(product, 1, result.rules);
      finish_row(result, k, sum, visit);
    };
    if (out_) {
      const Product<Number> term = term_of(transmission, ray.weight, ray.response);
      return options.bins ? alone(*out_, term) : visit.signal.add(term, 1, out_->rules);
    }

    Tally& tally = visit.tally;
    const TermAdjoint adjoint(transmission, ray.weight, ray.response, ray.seed);
    // An implementation may form this product whichever gradients are wanted.
    if (may_underflow(adjoint.seeded_term().factors, beam_.rounding)) tally.range.allow(kRangeLost);
    const double seed = lowering(!options.bins, ray.seed);
    const double weight = lowering(!options.pixel_weights, ray.weight);
    const double response = lowering(!options.pixel_response, ray.response);
    for (int64_t m = 0; m < beam_.sizes.materials; ++m) {
      if (paths_)
        visit.paths[m].add(adjoint.by_path(ray.coefficients.values[m]), seed, paths_->rules);
      if (coefficients_) {
        tally.coefficients[m * beam_.sizes.energies + k].add(
            adjoint.by_coefficient(ray.paths.values[m]), weight * response, coefficients_->rules);
      }
    }
    if (weights_ && options.pixel_weights) {
      alone(*weights_, adjoint.by_weight());
    } else if (weights_) {
      tally.weights[k].add(adjoint.by_weight(), response, weights_->rules);
    }
    if (response_ && options.pixel_response) {
      alone(*response_, adjoint.by_response());
    } else if (response_) {
      tally.response[k].add(adjoint.by_response(), weight, response_->rules);
    }
  }

  void finish_row(const Result& result, int64_t row, const ProductSum& sum, Visit& visit) const {
    const int64_t scalar = row * beam_.sizes.pixels + visit.pixel;
    if (visit.judged) return finish(result, scalar, sum, visit.tally);
    visit.tally.flags.merge(sum.finish(result.rules, 0).flags);
  }

  static void finish(const Result& result, int64_t scalar, const ProductSum& sum, Tally& tally) {
    const Outcome outcome =
        sum.finish(result.rules, result.prior == nullptr ? 0 : result.prior->at(scalar));
    (*result.expected)[scalar] = outcome.expectation;
    tally.flags.merge(outcome.flags);
    if (outcome.at_risk)
      tally.at_risk.push_back({result.name.gradient, result.name.tensor, scalar});
  }

  /// A sum over pixels is known only if those outside the windows add nothing to it.
  static void finish_shared(const std::optional<Result>& result,
                            std::vector<ProductSum> Tally::* sums, Tally& tally,
                            const Tally& others) {
    for (int64_t i = 0; i < std::ssize(tally.*sums); ++i) {
      const ProductSum& outside = (others.*sums)[i];
      tally.flags.allow(outside.finish(result->rules, 0).flags.may);
      if (outside.is_zero(result->rules)) {
        finish(*result, i, (tally.*sums)[i], tally);
        continue;
      }
      (*result->expected)[i] = Expectation::open(NAN);
      tally.flags.allow(kNotFinite | (tally.*sums)[i].finish(result->rules, 0).flags.may);
    }
  }

  const Case& case_;
  const Profile& profile_;
  Beam beam_;
  Pixels pixels_;
  bool fast_ = false;
  bool reports_range_ = false;
  Expected expected_;
  std::optional<Result> out_;
  std::optional<Result> paths_;
  std::optional<Result> coefficients_;
  std::optional<Result> weights_;
  std::optional<Result> response_;
};

}  // namespace

Expected expect_signal(const Case& c, const Profile& profile, Numbers numbers) {
  return Evaluation(c, profile, numbers).run();
}

}  // namespace adjudge::reference::spectral
