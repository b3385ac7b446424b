#include "core/ops/texture/mipmap.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/model/error.hpp"

namespace adjudge::texture {
namespace {

constexpr int64_t kMostLevels = 16;
constexpr int64_t kMostMipmapScalars = int64_t{1} << 26;

Tensor next_level(const Tensor& level) {
  Shape shape = level.shape();
  std::vector<double> values = level.scalars();
  int64_t step = shape.back();
  for (int axis = level.rank() - 2; axis >= 0; step *= shape[axis--]) {
    const int64_t size = shape[axis];
    if (size == 1) continue;
    shape[axis] /= 2;
    std::vector<double> means(count_of(shape));
    for (int64_t at = 0; at < std::ssize(means); ++at) {
      const int64_t line = at / step;
      const int64_t from = (line / shape[axis] * size + line % shape[axis] * 2) * step + at % step;
      means[at] = (values[from] + values[from + step]) / 2;
    }
    values = std::move(means);
  }
  for (double& value : values) value = is_integer(level.dtype()) ? std::rint(value) : value;
  return Tensor::of(level.dtype(), shape, values);
}

}  // namespace

Mipmap mipmap_of(const Case& c) {
  return {count_levels(c.input("texels"),
                       static_cast<int>(std::clamp<int64_t>(c.params.integer("levels"), -1, 99))),
          c.params.text("mip_filter") == "linear"};
}

int count_levels(const Tensor& texels, int asked) {
  if (asked == 1) return 1;
  if (texels.rank() < 2 || texels.count() == 0 || texels.count() > kMostMipmapScalars) {
    throw InputError(
        fmt::format("texels of shape {} cannot have levels, which take 1 to 2^26 numbers",
                    to_string(texels.shape())));
  }
  const int64_t longest = std::ranges::max(std::span(texels.shape()).first(texels.rank() - 1));
  const int64_t whole = std::bit_width(static_cast<uint64_t>(longest));
  const int64_t count = asked == 0 ? whole : asked;
  if (count < 1 || count > std::min(whole, kMostLevels)) {
    throw InputError(fmt::format("texels of shape {} may have 1 to {} levels, not {}",
                                 to_string(texels.shape()), std::min(whole, kMostLevels), count));
  }
  return static_cast<int>(count);
}

std::vector<Tensor> mip_chain(const Tensor& texels, int asked) {
  std::vector<Tensor> chain{texels};
  for (int level = count_levels(texels, asked); level > 1; --level)
    chain.push_back(next_level(chain.back()));
  return chain;
}

Tensor joined(const std::vector<Tensor>& chain) {
  Bytes bytes;
  for (const Tensor& level : chain) {
    const Tensor dense = level.contiguous();
    bytes.insert(bytes.end(), dense.storage().begin(), dense.storage().end());
  }
  const DType dtype = chain.front().dtype();
  const auto count = static_cast<int64_t>(bytes.size() / size_of(dtype));
  return Tensor::from_bytes(dtype, {count}, std::move(bytes));
}

}  // namespace adjudge::texture
