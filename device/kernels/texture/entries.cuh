// Kernels that sample an array of coordinates. Any one-dimensional launch shape works.
// They are specialised on what changes the loads and the blend. Address modes, normalization and
// strides are uniform arguments.
#pragma once

#include "../common/rows.cuh"
#include "sample.cuh"

namespace adjudge::kernels::texture {

template <int Dims, int Channels, bool Linear, class Source>
__global__ void forward(const Source source, const Samples samples, const Rows<float> out) {
  for_each_item(samples.count, [&](long long row) {
    store_row(
        out, row,
        sample<Channels, Linear>(source, samples.sampler, load_row<Dims>(samples.coords, row)));
  });
}

template <int Dims, int Channels>
__global__ void forward_filtered(const TextureObject object, const Samples samples,
                                 const Rows<float> out) {
  for_each_item(samples.count, [&](long long row) {
    store_row(
        out, row,
        sample_filtered<Channels>(object, samples.sampler, load_row<Dims>(samples.coords, row)));
  });
}

template <int Dims, int Channels, bool Linear, class Source>
__global__ void adjoint(const Source source, const Samples samples, const Gradients gradients) {
  for_each_item_in_step(samples.count, [&](long long row, unsigned lanes) {
    const Cell<Dims, Linear> cell(samples.sampler, load_row<Dims>(samples.coords, row));
    const Vector<float, Channels> seed = load_row<Channels>(gradients.seeds, row);
    // `closest` has nothing to add to the coordinates' gradient.
    if (Linear && gradients.coords.data != nullptr) {
      add_to_row(gradients.coords, row, coordinate_gradient(source, samples.sampler, cell, seed));
    }
    if (gradients.texels.data != nullptr) add_texel_gradient(gradients.texels, cell, seed, lanes);
  });
}

}  // namespace adjudge::kernels::texture
