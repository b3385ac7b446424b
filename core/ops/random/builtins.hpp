// The builtins of random numbers and noise: their signatures, as Warp has them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/case.hpp"

namespace adjudge::random {

inline constexpr std::string_view kPrefix = "random.";
/// Beyond this, a Poisson count in f32 is no longer resolved.
inline constexpr double kLargestRate = 0x1p22;
inline constexpr int64_t kMostOctaves = 32;

struct Parameter {
  std::string name;
  DType dtype = DType::f32;
  int length = 0;                  ///< Of a vector; 0 for a scalar.
  bool is_table = false;           ///< An array that all items share.
  std::optional<double> fallback;  ///< Where the argument is left out.

  bool is_real() const { return dtype == DType::f32; }
  int count() const { return length == 0 ? 1 : length; }
  Shape shape_for(int64_t items) const { return length == 0 ? Shape{items} : Shape{items, length}; }
};

struct Overload {
  std::string name;
  std::string variant;
  std::string summary;
  std::vector<Parameter> parameters;
  Parameter result;
  bool advances = false;  ///< It changes its first argument, the state.

  bool has_gradient(const Parameter& parameter) const {
    return result.is_real() && parameter.is_real();
  }
  bool is_differentiable() const;
  /// Of noise, whose second argument is the point; otherwise 0.
  int dimensions() const { return name.ends_with("noise") ? parameters[1].count() : 0; }
  /// In the kernels folder.
  std::string header() const { return dimensions() > 0 ? "random/noise.cuh" : "random/draws.cuh"; }
  std::string op() const { return std::string(kPrefix) + name; }
};

/// Those of one builtin are neighbours.
const std::vector<Overload>& overloads();
/// Throws InputError if the names of the inputs fit none.
const Overload& overload_of(const Case& c);
/// The number of items of a validated case.
int64_t count_of(const Case& c);

}  // namespace adjudge::random
