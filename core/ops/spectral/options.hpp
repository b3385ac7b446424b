// The options and sizes of the spectral ops as plain values.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/model/case.hpp"

namespace adjudge::spectral {

inline constexpr std::string_view kSignal = "spectral.signal";
inline constexpr std::string_view kBinCounts = "spectral.bin_counts";
inline constexpr std::string_view kValidate = "spectral.validate";

/// The flags of `status`.
inline constexpr int kInvalid = 1;
inline constexpr int kNotFinite = 2;
inline constexpr int kRangeLost = 4;

/// The most (energy, pixel) pairs, or values to validate, that one case may visit.
inline constexpr int64_t kMaxTerms = int64_t{1} << 28;

enum class Rule : uint8_t { finite, nonnegative, probability };
inline constexpr std::array<std::string_view, 3> kRuleNames{"finite", "nonnegative", "probability"};
Rule rule_of(const Case& c);

/// One of the configurations of spectral.signal and spectral.bin_counts.
struct Options {
  bool bins = false;
  bool wide = false;
  bool pixel_weights = false;
  bool pixel_response = false;
  bool shared_grads_f64 = false;

  std::string_view op() const { return bins ? kBinCounts : kSignal; }
  /// Of the paths, their gradient, the output and its seed.
  DType path_type() const { return wide ? DType::f64 : DType::f32; }
  DType shared_gradient_type() const { return shared_grads_f64 ? DType::f64 : DType::f32; }
  /// "wide.shared-pixel.f64-grads": the mode, then the layouts of the weights and the response.
  std::string name() const;
  /// A case with these params and no inputs yet.
  Case blank_case() const;
  bool operator==(const Options&) const = default;
};
Options options_of(const Case& c);

struct Sizes {
  int64_t materials = 0;
  int64_t energies = 0;
  int64_t pixels = 0;
};
Sizes sizes_of(const Case& c);

/// Whether every input and seed with a pixel axis is lazy, so that most pixels are alike.
bool has_lazy_pixels(const Case& c);

}  // namespace adjudge::spectral
