// How close results came: totals, histograms, and error against input.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace adjudge {

/// Counts by powers of two. Bin 0 holds exact zeros, and the last bin all that is beyond the rest.
/// Between them, bin i holds what is at most 2^(first + i - 1) and in no lower bin.
using Histogram = std::array<int64_t, 14>;
inline constexpr int kFirstUlpExponent = -1;     ///< So bin 1 is "correctly rounded".
inline constexpr int kFirstRatioExponent = -11;  ///< So the last bin is "out of bounds".
size_t bin_of(double value, int first_exponent);

/// To two digits, which keeps files small. Never down, or a ratio just above 1 would look like a
/// pass.
double rounded_up(double value);

/// Something about the input that error is plotted against.
struct PlotAxis {
  std::string name;  ///< "K"
  /// One for each bin. With none, the axis is a size or count: bin 0 holds 0, bin 1 holds 1, and
  /// bin i what is above 2^(i - 2), up to 2^(i - 1).
  std::vector<std::string> labels;
  auto operator<=>(const PlotAxis&) const = default;
};
using PlotAxes = std::vector<PlotAxis>;  ///< One or two.

/// The elements in one bin of a plot. The maxima are `rounded_up`.
struct PlotCell {
  int64_t elements = 0;
  double max_ratio = 0;
  double max_ulp = 0;

  void merge(const PlotCell& other);
  bool operator==(const PlotCell&) const = default;
};
/// By the bin on each axis. With one axis, the second is 0.
using Plot = std::map<std::array<int, 2>, PlotCell>;

/// What the results for one tensor show, in rising order.
enum class Evidence : uint8_t {
  blank,    ///< Nothing either way: zeros, and what the buffer held before.
  vacuous,  ///< It should hold more than that, but no bound constrains any of it.
  judged,
};
inline constexpr int kEvidences = 3;
std::string_view name_of(Evidence evidence);

/// A complex element counts as two.
struct Accuracy {
  int64_t elements = 0;
  int64_t vacuous = 0;   ///< Of `elements`: open, or with a bound above the value.
  double max_ulp = 0;    ///< Over those that are not vacuous.
  double max_ratio = 0;  ///< Error over bound; 1 or less passes.
  /// Over all elements. A baseline tells from these whether a change is more than chance.
  double ratio_sum = 0;
  double ratio_square_sum = 0;
  Histogram ulps{};    ///< Of the elements that are not vacuous.
  Histogram ratios{};  ///< Of those that are not open.
  std::map<PlotAxes, Plot> plots;
  Evidence evidence = Evidence::blank;
  std::string why_vacuous;  ///< If it is wholly vacuous: the cause, and the cure.

  /// Whether any values at all would have passed, wherever there is something to compute.
  bool is_wholly_vacuous() const;
  void merge(const Accuracy& other);
  bool operator==(const Accuracy&) const = default;
};
/// By result: "out", "d coords".
using Accuracies = std::map<std::string, Accuracy>;
/// It has no plots.
Accuracy total_of(const Accuracies& accuracies);

/// How small a relative error would have failed. An element's threshold is the least e for which
/// it leaves its bound when it is multiplied by 1 + e or 1 - e; that of an open one is infinite.
struct Sharpness {
  double best = 0;       ///< The least threshold: the whole result, scaled by more, fails.
  double typical = 0;    ///< The median threshold.
  int64_t elements = 0;  ///< Those that have one: not zero, nor what their buffer held.
  bool operator==(const Sharpness&) const = default;
};
/// Of several cases or results, at least one. `typical` is the median of theirs, by their elements.
Sharpness pooled(std::vector<Sharpness> parts);

}  // namespace adjudge
