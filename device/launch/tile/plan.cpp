#include "device/launch/tile/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/tile/options.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "device/launch/output_layout.hpp"

namespace adjudge::device::tile {
namespace {

constexpr int64_t kChunkBytes = 16;
constexpr int64_t kWarp = 32;
constexpr int64_t kMaxBlock = 256;
/// The static shared memory of the block reductions: 32 partial results of up to 16 bytes, twice.
constexpr int64_t kReservedBytes = 1024;

int64_t round_up(int64_t value, int64_t step) { return (value + step - 1) / step * step; }

arguments::Format format_tag(DType dtype) {
  switch (scalar_type(dtype)) {
    case DType::f16:
      return arguments::Format::f16;
    case DType::bf16:
      return arguments::Format::bf16;
    case DType::f32:
      return arguments::Format::f32;
    default:
      return arguments::Format::f64;
  }
}

}  // namespace

bool overlaps_itself(const Tensor& tensor) {
  if (tensor.is_contiguous()) return false;
  std::vector<bool> taken(tensor.storage().size() / size_of(tensor.dtype()));
  for (int64_t element = 0; element < tensor.count(); ++element) {
    const int64_t at = tensor.storage_index(element);
    if (taken[at]) return true;
    taken[at] = true;
  }
  return false;
}

int64_t Plan::batches() const {
  const Case& c = staging_.the_case();
  return batches_ ? *batches_ : c.input(adjudge::tile::matrix_name(c.op)).extent(0);
}

arguments::Slot Plan::place(int64_t rows, int64_t columns, DType dtype, Pitch pitch) {
  const auto width = static_cast<int64_t>(size_of(dtype));
  const int64_t unit = pitch == Pitch::odd_chunks ? kChunkBytes / width : 1;
  const int64_t elements = (round_up(columns, unit) / unit | 1) * unit;
  const arguments::Slot slot{static_cast<int>(bytes_), static_cast<int>(rows),
                             static_cast<int>(columns), static_cast<int>(elements)};
  bytes_ += round_up(rows * elements * width, kChunkBytes);
  return slot;
}

LaunchShape Plan::shape(int64_t threads) const {
  const Case& c = staging_.the_case();
  const auto available =
      static_cast<int64_t>(staging_.device_info().max_shared_bytes) - kReservedBytes;
  if (bytes_ > available) {
    throw Unsupported(fmt::format(
        "the tiles of this {} need {} bytes of shared memory, and a block has {} for them{}", c.op,
        bytes_, available,
        c.op == adjudge::tile::kCholesky ? "; tile.block_cholesky takes larger matrices" : ""));
  }
  const int64_t block =
      c.launch.block > 0 ? c.launch.block : std::clamp(round_up(threads, kWarp), kWarp, kMaxBlock);
  if (block < kWarp || block > kMaxBlock) {
    throw Unsupported(
        fmt::format("launch.block is {}, but tile kernels take 32 to 256 threads", block));
  }
  const int64_t grid =
      std::clamp<int64_t>(batches(), 1, c.launch.grid > 0 ? c.launch.grid : INT32_MAX);
  if (!c.launch.windows.empty() && grid < batches()) {
    throw Unsupported(
        fmt::format("launch.windows need a block for each of the {} matrices, and the grid has {}",
                    batches(), grid));
  }
  return {.grid = {static_cast<uint32_t>(grid)},
          .block = {static_cast<uint32_t>(block)},
          .shared_bytes = static_cast<size_t>(bytes_),
          .blocks = c.launch.windows};
}

arguments::Batch Plan::input(const std::string& name) const {
  return staging_.the_case().has_input(name) ? batch_of(staging_.input(name)) : arguments::Batch{};
}

arguments::Batch Plan::seed(const std::string& output) const {
  return batch_of(staging_.seed(output));
}

arguments::Batch Plan::output(const std::string& name) const {
  return result(output_like(staging_, name, adjudge::tile::matrix_name(staging_.the_case().op)));
}

arguments::Batch Plan::gradient(const std::string& input) const {
  const Buffer buffer = gradient_buffer(input);
  return buffer.shape.empty() ? arguments::Batch{} : result(buffer);
}

Buffer Plan::gradient_buffer(const std::string& input) const {
  const Case& c = staging_.the_case();
  if (!c.has_input(input) || !c.wants_gradient(input)) return {};
  if (c.initial_grads.contains(input) && overlaps_itself(c.initial_grads.at(input))) {
    throw Unsupported(fmt::format(
        "the initial gradient of '{}' is a view that overlaps itself, so it cannot be an output",
        input));
  }
  return staging_.gradient(input);
}

arguments::Batch Plan::result(const Buffer& buffer) const {
  return batch_of(buffer.shape.front() == batches() ? in_windows(staging_, buffer) : buffer);
}

arguments::Batch batch_of(const Buffer& buffer) {
  Shape strides = buffer.strides;
  strides.resize(3);
  return {buffer.pointer<void>(), strides[0], strides[1], strides[2], format_tag(buffer.dtype)};
}

std::string type_name(DType dtype) {
  const std::string_view part = cuda_type_name(scalar_type(dtype));
  return is_complex(dtype) ? fmt::format("Complex<{}>", part) : std::string(part);
}

}  // namespace adjudge::device::tile
