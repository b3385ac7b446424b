// Random cases of texture.sample for one configuration.
#pragma once

#include <vector>

#include "core/ops/texture/options.hpp"
#include "properties/suites/catalogue.hpp"

namespace adjudge::properties::texture {

using adjudge::texture::Address;
using adjudge::texture::Options;

/// Sizes by axis (u, v, w) as a texels shape.
Shape texels_shape(const Options& options, const std::vector<int64_t>& sizes);

/// The f32 coordinate nearest to position `x`, in texels, moved by `steps` floats.
double coordinate_of(const Options& options, double x, int64_t size, int steps = 0);

/// Ordinary data, at points inside, near and beyond the texture.
Case typical(const Options& options, Draw& draw, Random& random);
/// Small integers at dyadic points of a power-of-two texture: float texels give a bound of 0.
Case dyadic(const Options& options, Draw& draw, Random& random);
/// Texel centres, texel edges and the texture's ends, with their neighbouring floats.
Case edges(const Options& options, Draw& draw, Random& random);
/// A few lone texels and one-hot seeds, where the bound is close to the value's own rounding.
Case spikes(const Options& options, Draw& draw, Random& random);
/// Texels and seeds from across the exponent range.
Case scales(const Options& options, Draw& draw, Random& random);
/// Many samples in few cells, so that their shares meet in a warp and in memory.
Case crowded(const Options& options, Draw& draw, Random& random);
/// More samples than a block takes at once, in runs that share one of a few adjacent cells.
Case neighbours(const Options& options, Draw& draw, Random& random);
/// The least signed integer, which decodes as the one above it does.
Case least_texels(const Options& options, Draw& draw, Random& random);
/// One long axis, whose indices and scaled coordinates pass 8, 11 and 16 bits.
Case long_axis(const Options& options, Draw& draw, Random& random);
/// Coordinates many periods away, up to the largest float.
Case far(const Options& options, Draw& draw, Random& random);
/// Each axis in turn goes through every cell of two periods either way, at an odd size.
Case every_cell(const Options& options, Draw& draw);
/// Each axis in turn goes from where floats are whole to beyond the range of int.
Case past_int(const Options& options, Draw& draw);
/// The same for normalized coordinates, which stay exact there only on an axis of a power of two.
/// The axis must also be long, or every such position would be a whole number of periods.
Case past_int_normalized(const Options& options, Draw& draw, Random& random);
/// NaN and infinity in texels, seeds or coordinates.
Case non_finite(const Options& options, Draw& draw, Random& random);

/// All the suites of texture.sample_lod.
void add_mipmaps(Catalogue& catalogue);

void add_boundary_cases(Catalogue& catalogue);
/// The boundary cases that are laid out anew for each configuration.
void add_boundary_sweeps(Catalogue& catalogue, const Options& options);

}  // namespace adjudge::properties::texture
