// Kernels that sample an array of coordinates. Any one-dimensional launch shape works.
// They are specialised on what changes the loads and the blend. Address modes, normalization and
// strides are uniform arguments. `Dense` promises that every array is contiguous and aligned, and
// that the texture has under 2^31 elements; offsets then have 32 bits.
#pragma once

#include "../common/rows.cuh"
#include "sample.cuh"

namespace adjudge::kernels::texture {

template <int Dims, int Channels, bool Linear, class Source, bool Dense = false>
__global__ void forward(const Source source, const Samples samples, const Rows<float> out) {
  RowsAhead<Dims, float> coords(dense_if<Dense, Dims>(samples.coords), samples.count);
  for_each_item(samples.count, [&](long long row) {
    store_row(dense_if<Dense, Channels>(out), row,
              sample<Channels, Linear>(dense_if<Dense, Channels>(source), samples.sampler,
                                       coords.take(row)));
  });
}

template <int Dims, int Channels, bool Dense = false>
__global__ void forward_filtered(const TextureObject object, const Samples samples,
                                 const Rows<float> out) {
  for_each_item(samples.count, [&](long long row) {
    store_row(
        dense_if<Dense, Channels>(out), row,
        sample_filtered<Channels>(object, samples.sampler,
                                  load_row<Dims>(dense_if<Dense, Dims>(samples.coords), row)));
  });
}

template <int Dims, int Channels, bool Linear, class Source, bool Dense = false>
__global__ void adjoint(const Source source, const Samples samples, const Gradients gradients) {
  RowsAhead<Dims, float> coords(dense_if<Dense, Dims>(samples.coords), samples.count);
  const Rows<float> slopes = dense_if<Dense, Dims>(gradients.coords);
  for_each_item_in_step(samples.count, [&](long long row, unsigned lanes) {
    const Vector<float, Channels> seed =
        load_row<Channels>(dense_if<Dense, Channels>(gradients.seeds), row);
    const Cell<Dims, Linear> cell(samples.sampler, coords.take(row));
    // `closest` has nothing to add to the coordinates' gradient.
    if (Linear && slopes.data != nullptr) {
      add_to_row(
          slopes, row,
          coordinate_gradient(dense_if<Dense, Channels>(source), samples.sampler, cell, seed));
    }
    if (gradients.texels.data != nullptr)
      add_texel_gradient(dense_if<Dense, Channels>(gradients.texels), cell, seed, lanes);
  });
}

}  // namespace adjudge::kernels::texture
