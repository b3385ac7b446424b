// Launches the spectral kernels.
#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/spectral/options.hpp"
#include "device/kernels/spectral/arguments.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "device/launch/output_layout.hpp"

namespace adjudge::device::spectral {
namespace {

namespace arguments = kernels::spectral;
namespace op = adjudge::spectral;
using arguments::kLanes;

/// Each material takes registers in every thread.
constexpr int64_t kMaxMaterials = 64;
/// CUDA's limit on a grid's second dimension, which the split sums give to the energies.
constexpr int64_t kMaxSplitEnergies = 65535;
/// 1 GiB of scratch.
constexpr int64_t kMaxPartials = int64_t{1} << 27;

/// Enough pixels for each lane to outweigh the tree, and enough groups to fill a GPU. It depends
/// on nothing but the case, so that every device adds in the same order.
int64_t default_groups(const Case& c, int64_t pixels) {
  constexpr int64_t kPixelsPerGroup = 8 * kLanes;
  // With windows, many groups keep down the work of the few that the emulator runs.
  return std::clamp<int64_t>((pixels + kPixelsPerGroup - 1) / kPixelsPerGroup, 1,
                             c.launch.windows.empty() ? 128 : 1 << 15);
}

/// A vector as one column, if it runs over energies, or as one row, if it runs over pixels.
enum class Lies : bool { down, across };

template <class T>
kernels::Rows<T> rows_of(const Buffer& buffer, Lies vector = Lies::down) {
  if (buffer.shape.size() == 2) return buffer.rows<T>();
  const int64_t stride = buffer.strides.front();
  return vector == Lies::down ? kernels::Rows<T>{buffer.pointer<T>(), stride, 0}
                              : kernels::Rows<T>{buffer.pointer<T>(), 0, stride};
}

int* cleared_status(Staging& staging) {
  return staging.output("status", Tensor::zeros(DType::i32, {1})).pointer<int>();
}

/// Refuses a launch that the kernels cannot take, or that would keep the emulator busy for hours.
void require_feasible(const Staging& staging, const LaunchShape& shape, int64_t items,
                      int64_t terms_per_item) {
  if (shape.block.x > kLanes)
    throw Unsupported(fmt::format("the spectral kernels take at most {} threads a block", kLanes));
  if (shape.blocks.empty() || staging.device_info().kind == "gpu") return;
  const int64_t per_block = items / shape.grid.x;
  if (per_block > op::kMaxTerms / std::max<int64_t>(terms_per_item, 1) / std::ssize(shape.blocks)) {
    throw Unsupported(fmt::format(
        "with {} blocks, each that the windows need covers {} items: too many for the emulator",
        shape.grid.x, per_block));
  }
}

Outputs finish(Staging& staging) {
  Outputs outputs = staging.finish();
  outputs.profile = {.compensated_sums = true};
  outputs.deterministic = true;
  return outputs;
}

class BeamLauncher {
 public:
  BeamLauncher(const Case& c, Staging& staging)
      : case_(c), staging_(staging), options_(op::options_of(c)), sizes_(op::sizes_of(c)) {
    if (sizes_.materials > kMaxMaterials)
      throw Unsupported(fmt::format("the kernels take at most {} materials", kMaxMaterials));
    model_ = fmt::format("spectral::Model<{}, {}, {}, {}, {}>",
                         cuda_type_name(options_.path_type()), sizes_.materials, options_.bins,
                         options_.pixel_weights, options_.pixel_response);
    beam_ = {rows_of<const void>(staging.input("paths")),
             rows_of<const float>(staging.input("coefficients")),
             rows_of<const float>(staging.input("weights")),
             rows_of<const float>(staging.input("response")), sizes_.pixels};
    status_ = cleared_status(staging);
  }

  void forward() {
    over_pixels("forward",
                rows_of<void>(by_pixels(output_like(staging_, "out", "paths")), Lies::across));
  }

  void adjoint() {
    const auto seeds = rows_of<const void>(staging_.seed("out"), Lies::across);
    arguments::PixelGradients<void> pixel{rows_of<void>(by_pixels(staging_.gradient("paths")))};
    arguments::SharedGradients<void> shared{rows_of<void>(staging_.gradient("coefficients"))};
    const auto place = [&](const char* name, auto& per_pixel, auto& summed) {
      const Buffer gradient = staging_.gradient(name);
      if (gradient.shape.size() == 2) {
        per_pixel = rows_of<float>(by_pixels(gradient));
      } else {
        summed = rows_of<void>(gradient);
      }
    };
    place("weights", pixel.weights, shared.weights);
    place("response", pixel.response, shared.response);

    const auto any_wanted = [](const auto&... rows) { return ((rows.data != nullptr) || ...); };
    if (any_wanted(pixel.paths, pixel.weights, pixel.response))
      over_pixels("pixel_adjoint", seeds, pixel);
    if (any_wanted(shared.coefficients, shared.weights, shared.response) && sizes_.energies > 0)
      split_sums(seeds, shared);
  }

 private:
  Buffer by_pixels(const Buffer& result) {
    return in_windows(staging_, result, static_cast<int>(result.shape.size()) - 1);
  }

  template <class... Rest>
  void over_pixels(const char* kernel, const Rest&... rest) {
    const LaunchShape shape = staging_.shape_for(sizes_.pixels, kLanes);
    require_feasible(staging_, shape, sizes_.pixels, sizes_.energies);
    staging_.launch({"spectral/pixels.cuh",
                     fmt::format("spectral::{}<{}, {}>", kernel, model_, sizes_.energies)},
                    shape, beam_, rest..., status_);
  }

  /// A block for each group and few energies. The case's `launch.grid` is the number of groups.
  LaunchShape split_shape() const {
    const int64_t groups =
        case_.launch.grid > 0
            ? std::clamp<int64_t>((sizes_.pixels + kLanes - 1) / kLanes, 1, case_.launch.grid)
            : default_groups(case_, sizes_.pixels);
    if (sizes_.energies > kMaxSplitEnergies ||
        groups * sizes_.energies * (sizes_.materials + 2) > kMaxPartials) {
      throw Unsupported(fmt::format(
          "the split sums take at most {} energies and 1 GiB of partials, not {} in {} groups",
          kMaxSplitEnergies, sizes_.energies, groups));
    }
    std::set<int64_t> needed;
    for (const Range& window : case_.launch.windows) {
      for (int64_t chunk = window.begin / kLanes; chunk <= (window.end - 1) / kLanes; ++chunk)
        needed.insert(chunk % groups);
    }
    const int64_t runs = (sizes_.energies - 1) / arguments::kBlockEnergies + 1;
    LaunchShape shape{.grid = {static_cast<uint32_t>(groups), static_cast<uint32_t>(runs)},
                      .block = {kLanes}};
    for (int64_t k = 0; k < runs; ++k) {
      for (const int64_t group : needed)
        shape.blocks.push_back({k * groups + group, k * groups + group + 1});
    }
    return shape;
  }

  void split_sums(const kernels::Rows<const void>& seeds,
                  const arguments::SharedGradients<void>& gradients) {
    const LaunchShape shape = split_shape();
    require_feasible(staging_, shape, sizes_.pixels, 1);
    const int64_t sums = (sizes_.materials + 2) * sizes_.energies;
    const size_t bytes = shape.grid.x * sums * sizeof(double);
    // The groups that windows leave out add nothing.
    const Address scratch = shape.blocks.empty() ? staging_.session().allocate(bytes, "partials")
                                                 : staging_.session().allocate_filled(
                                                       bytes, Bytes(sizeof(double)), "partials");
    const arguments::Partials partials{
        std::bit_cast<double*>(scratch), static_cast<int>(shape.grid.x),
        static_cast<int>(sizes_.materials), static_cast<int>(sizes_.energies)};

    const char* header = "spectral/split_sums.cuh";
    const std::string_view type = cuda_type_name(options_.shared_gradient_type());
    staging_.launch({header, fmt::format("spectral::partial_sums<{}, {}>", model_, type)}, shape,
                    beam_, seeds, gradients, partials, status_);
    const int64_t warps = case_.launch.grid > 0 ? std::min(sums, case_.launch.grid) : sums;
    const LaunchShape last_pass{.grid = {static_cast<uint32_t>(warps)}, .block = {32}};
    staging_.launch({header, fmt::format("spectral::add_partials<{}>", type)}, last_pass, partials,
                    gradients, status_);
  }

  const Case& case_;
  Staging& staging_;
  op::Options options_;
  op::Sizes sizes_;
  std::string model_;
  arguments::Beam<void> beam_{};
  int* status_ = nullptr;
};

Outputs launch_beam(const Case& c, Staging& staging) {
  BeamLauncher launcher(c, staging);
  if (c.direction() == Direction::forward) {
    launcher.forward();
  } else {
    launcher.adjoint();
  }
  return finish(staging);
}

Outputs launch_validate(const Case& c, Staging& staging) {
  const Tensor& tensor = c.input("values");
  const bool is_view = !tensor.is_contiguous();
  // The kernel follows two strides, so a view with more is packed first.
  const Buffer buffer = is_view && tensor.rank() > 2 ? staging.upload(tensor.contiguous(), "values")
                                                     : staging.input("values");
  const bool by_rows = is_view && tensor.rank() == 2;
  const kernels::Rows<const void> values{buffer.pointer<const void>(),
                                         by_rows ? buffer.strides.front() : 0,
                                         tensor.rank() == 0 ? 0 : buffer.strides.back()};
  const int64_t rows = by_rows ? tensor.extent(0) : 1;
  const int64_t columns = by_rows ? tensor.extent(1) : tensor.count();

  LaunchShape shape = staging.shape_for(columns, kLanes);
  if (!tensor.is_lazy()) shape.blocks.clear();
  require_feasible(staging, shape, columns, 1);
  staging.launch({"spectral/validate.cuh",
                  fmt::format("spectral::validate<{}>", cuda_type_name(tensor.dtype()))},
                 shape, values, rows, columns, static_cast<arguments::Rule>(op::rule_of(c)),
                 cleared_status(staging));
  return finish(staging);
}

}  // namespace

void add_launchers(Launchers& launchers) {
  launchers.emplace(op::kSignal, launch_beam);
  launchers.emplace(op::kBinCounts, launch_beam);
  launchers.emplace(op::kValidate, launch_validate);
}

}  // namespace adjudge::device::spectral
