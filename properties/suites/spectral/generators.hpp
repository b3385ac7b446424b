// Cases of the spectral ops.
#pragma once

#include "core/ops/spectral/options.hpp"
#include "properties/suites/catalogue.hpp"
#include "properties/suites/data.hpp"

namespace adjudge::properties::spectral {

using adjudge::spectral::Options;

inline constexpr std::array kInputs{"paths", "coefficients", "weights", "response"};
inline constexpr std::array kFactors{"paths", "coefficients", "weights", "response", "seed"};

/// What picks the kernels: they are specialised on all of it.
struct Setting {
  Options options;
  int64_t materials;
  int64_t energies;

  Case blank_case(int64_t pixels, const std::function<Tensor(DType, const Shape&)>& make) const;
  /// Every input and the seed in one style.
  Case styled_case(Random& random, int64_t pixels, Style style) const;
  Case filled_case(int64_t pixels, double value) const;

  /// An unrolled loop has a copy of its code for each of the first few energies, and of the last
  /// few. A suite that plants one event a case goes through these places.
  int64_t places() const;
  int64_t energy_in_place(int64_t turn) const;
};

/// One pixel, and one energy that counts. Its depth is exact, and lies in the first material's path
/// or coefficient. Its other factors are 1.
Case lone_ray(const Setting& setting, int64_t energy, double depth, bool by_paths);

/// The input of this name, or the seed if it is "seed".
Tensor& factor(Case& c, std::string_view name);
void restyle(Case& c, std::string_view name, Random& random, Style style);
void fill(Tensor& tensor, double value);
void transform(Tensor& tensor, const std::function<double(double)>& change);
/// Sets the weight, response or seed that one energy and pixel use, whatever its layout.
void set_factor(Case& c, std::string_view name, int64_t energy, int64_t pixel, double value);
void want_shared_gradients(Case& c, const Options& options);
/// Scales one pixel's paths so that its first energy has about this depth.
void set_depth(Case& c, int64_t pixel, double depth);

/// Physical and unphysical data at depths of a few, on either side of a warp and a block.
Case typical(const Setting& setting, Draw& draw, Random& random);
/// Small integers whose depths are all 0, so that the bound is 0.
Case integers(const Setting& setting, Draw& draw, Random& random);
/// Depths up to the end of exp's normal range, where the error follows the depth.
Case deep(const Setting& setting, Draw& draw, Random& random);
/// One input or the seed from across the exponent range.
Case scales(const Setting& setting, Draw& draw, Random& random);
/// Terms that nearly cancel across energies or pixels, and layers that cancel in the depth.
Case cancelling(const Setting& setting, Draw& draw, Random& random);
/// Several groups, with as many pixels as make a lane stride and a group fall short.
Case groups(const Setting& setting, Draw& draw, Random& random);
/// Only the shared gradients, whose kernels serve any number of energies, with an odd number.
Case split_sums(const Setting& setting, Draw& draw, Random& random);
/// Results a few f64 roundings from the midpoint of two f32 numbers, on either side in turn.
Case hard_to_round(const Setting& setting, Draw& draw, Random& random);
/// Results like those of `hard_to_round`, where every other energy is absorbed wholly, and so may
/// send them all a slow way.
Case beside_opaque(const Setting& setting, Draw& draw, Random& random);
/// f64 results of one term each, at the depths where a table of exp helps least.
Case between_entries(const Setting& setting, Draw& draw, Random& random);
/// The same for the shared gradients, whose terms lie along the energies.
Case shared_between_entries(const Setting& setting, Draw& draw, Random& random);
/// One term that is normal by less than an f32 rounding, for each place and last factor in turn.
Case barely_normal(const Setting& setting, Draw& draw, Random& random, const char* wanted);
/// The same for one layer of a depth, which takes f64 paths.
Case barely_normal_layer(const Setting& setting, Draw& draw, Random& random, const char* wanted);
/// One large term and many that a plain sum would drop, along at least 8 energies.
Case long_spectrum(const Setting& setting, Draw& draw, Random& random);
/// The same with the small terms in every fourth energy, so that one copy of an unrolled step has
/// to carry them all.
Case spaced_spectrum(const Setting& setting, Draw& draw, Random& random);
/// Whole numbers whose sum fills all 53 bits and is 1 short of the midpoint of two f32 numbers. The
/// large term goes through the places, with the 1 before it and then after it.
Case full_width(const Setting& setting, Draw& draw);
/// A lossy sum along one lane's pixels, or along the groups.
Case long_rows(const Setting& setting, Draw& draw, Random& random);
/// A count of groups that leaves an unrolled loop every remainder. Their sums are lossy in some
/// cases, and all count in the others.
Case many_groups(const Setting& setting, Draw& draw, Random& random);
/// One product in the whole case at, or safely short of, underflow, and one gradient wanted.
Case underflow(const Setting& setting, Draw& draw, Random& random);
/// The same well past underflow, for each culprit, material and place in turn.
Case each_underflow(const Setting& setting, Draw& draw, Random& random, const char* wanted);
int64_t underflow_places(const Setting& setting);
/// One result beyond the range of its type, or safely inside it, and one gradient wanted.
Case overflow(const Setting& setting, Draw& draw, Random& random);
/// A negative one in each place in turn.
Case each_overflow(const Setting& setting, Draw& draw);
/// f32 results just below the normal range, where one that was first rounded to 24 bits is often
/// rounded wrongly.
Case subnormal_results(const Setting& setting, Draw& draw, Random& random);
/// Every depth near or past one end of the range of exp.
Case exponents(const Setting& setting, Draw& draw, Random& random);
/// About the greatest transmission, the least normal and the least subnormal one, and far beyond.
inline constexpr std::array kExtremeDepths{-709.3, -708.6, -708.9,  -709.6, 708.39645, 720.0,
                                           731.0,  744.9,  745.0,   1500.0, 1e5,       1e10,
                                           -720.0, -746.0, -1500.0, -1e5,   1300.0,    -1300.0};
/// One term at each of those in turn, so that no sum overflows or hides it.
Case lone_exponent(const Setting& setting, Draw& draw);
/// Products that are 0 because a factor is, or among the least normal numbers: no range is lost.
Case in_range(const Setting& setting, Draw& draw);
/// A gradient buffer with one element that is not finite, which only the last addition meets.
Case non_finite_prior(const Setting& setting, Draw& draw, Random& random);
/// The same in each place of the weights' gradient, and then of the response's.
Case each_infinite_prior(const Setting& setting, Draw& draw, Random& random);
/// A NaN or an infinity in one input or the seed.
Case non_finite(const Setting& setting, Draw& draw, Random& random);
/// A square detector behind 3 materials, with a tube's spectrum in 64 energies.
Case realistic(const Options& options, int64_t pixels, Random& random);

/// The named cases, laid out for one setting.
void add_boundary_cases(Catalogue& catalogue, const Setting& setting);
/// Cases whose indices, byte offsets or strides pass 2^31.
void add_far_cases(Catalogue& catalogue);
void add_far_case(Catalogue& catalogue, const char* name, const Case& c, Tier tier = Tier::quick);
/// Everything for spectral.validate.
void add_validation(Catalogue& catalogue);

}  // namespace adjudge::properties::spectral
