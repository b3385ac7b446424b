#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/op.hpp"
#include "core/ops/texture/mipmap.hpp"

namespace adjudge::texture {
namespace {

/// The kernels hold twice an axis's size, the period of `mirror`, in 32 bits.
constexpr int64_t kMaxAxis = int64_t{1} << 29;
/// The reference visits every sample, even those of a lazy tensor.
constexpr int64_t kMaxSamples = int64_t{1} << 25;

void check_texels(const Tensor& texels) {
  const std::string shape = to_string(texels.shape());
  const int64_t channels = texels.rank() == 0 ? 0 : texels.shape().back();
  if (texels.rank() < 2 || texels.rank() > 4 || (channels != 1 && channels != 2 && channels != 4)) {
    throw InputError(fmt::format(
        "input 'texels' has shape {}, but must be [W,C], [H,W,C] or [D,H,W,C] with C of 1, 2 or 4",
        shape));
  }
  if (std::ranges::max(texels.shape()) > kMaxAxis) {
    throw InputError(
        fmt::format("input 'texels' has shape {}; the limit is 2^29 texels an axis", shape));
  }
}

Signature signature(const Case& c) {
  const Tensor& texels = c.input("texels");
  const Tensor& coords = c.input("coords");
  require_dtype(c, "texels", {kTexelTypes.begin(), kTexelTypes.end()});
  require_dtype(c, "coords", {DType::f32});
  check_texels(texels);
  const int dims = texels.rank() - 1;
  require_shape(c, "coords", {-1, dims}, "[n,dims]");
  if (options_of(c).dims() != dims) {
    throw InputError(
        fmt::format("param 'address' lists {} modes, but texels of shape {} need {}, one an axis",
                    options_of(c).dims(), to_string(texels.shape()), dims));
  }
  if (texels.count() == 0 && coords.count() > 0) {
    throw InputError(fmt::format("input 'texels' has shape {}: there is no texel to sample",
                                 to_string(texels.shape())));
  }
  if (coords.extent(0) > kMaxSamples) {
    throw InputError(
        fmt::format("input 'coords' has {} rows; the limit is 2^25 samples", coords.extent(0)));
  }
  if (!c.launch.windows.empty()) throw InputError(c.op + " takes no launch.windows");
  return {.outputs = {{"out", {DType::f32, {coords.extent(0), texels.shape().back()}}}},
          .grads = {{"coords", {DType::f32, coords.shape()}},
                    {"texels", {DType::f32, texels.shape()}}}};
}

Signature lod_signature(const Case& c) {
  Signature types = signature(c);
  const Tensor& texels = c.input("texels");
  if (texels.is_lazy() || texels.count() == 0)
    throw InputError("input 'texels' of texture.sample_lod may be neither lazy nor empty");
  mipmap_of(c);
  require_dtype(c, "lod", {DType::f32});
  require_shape(c, "lod", {c.input("coords").extent(0)}, "[n]");
  types.grads.erase("texels");
  types.grads["lod"] = {DType::f32, c.input("lod").shape()};
  return types;
}

/// texture.sample, on a mipmap.
Op with_lod(Op op) {
  op.name = kSampleLod;
  op.summary = "Samples a mipmap at a level of detail, and at normalized coordinates";
  op.params.back() = {.name = "mip_filter", .choices = {"closest", "linear"}};
  op.params.push_back({.name = "levels", .fallback = int64_t{0}});
  op.inputs.front().differentiable = false;
  op.inputs.push_back({"lod", "[n] f32", true});
  op.signature = lod_signature;
  op.variant_name = [](const Case& c) {
    const Options options = options_of(c);
    return fmt::format("{}d.{}x{}.{}{}", options.dims(), name_of(options.dtype), options.channels,
                       c.params.text("filter"), options.hardware ? ".hardware" : "");
  };
  return op;
}

/// An image saved from NumPy often has no channel axis. The address list says how many axes are
/// spatial.
void add_channel_axis(Case& c) {
  const auto dims = static_cast<int>(c.params.words("address").size());
  const auto widen = [](Tensor& tensor) {
    Shape shape = tensor.shape();
    shape.push_back(1);
    if (!tensor.is_lazy())
      tensor = Tensor::from_bytes(tensor.dtype(), shape, tensor.contiguous().storage());
  };
  Tensor& coords = c.inputs.at("coords");
  if (dims == 1 && coords.rank() == 1) widen(coords);
  Tensor& texels = c.inputs.at("texels");
  if (texels.rank() == dims && coords.rank() == 2 && coords.extent(1) == dims) widen(texels);
  if (c.seed("out") != nullptr && c.seed("out")->rank() == 1) widen(c.seeds->at("out"));
}

}  // namespace

std::string Options::name() const {
  const bool uniform = std::ranges::count(address, address.front()) == dims();
  std::string modes;
  for (int axis = 0; axis < (uniform ? 1 : dims()); ++axis) {
    modes += fmt::format("{}{}", axis == 0 ? "" : "-",
                         kAddressNames.at(static_cast<size_t>(address[axis])));
  }
  return fmt::format("{}d.{}x{}.{}.{}{}{}", dims(), name_of(dtype), channels,
                     linear ? "linear" : "closest", modes, normalized ? ".normalized" : "",
                     hardware ? ".hardware" : "");
}

Case Options::blank_case() const {
  Params::Words modes;
  for (const Address mode : address)
    modes.emplace_back(kAddressNames.at(static_cast<size_t>(mode)));
  return {.op = std::string(kSample),
          .variant = hardware ? "hardware" : "precise",
          .params = {{"filter", std::string(linear ? "linear" : "closest")},
                     {"address", modes},
                     {"normalized", normalized}}};
}

Options options_of(const Tensor& texels, std::string_view filter, const Params::Words& address,
                   bool normalized) {
  Options options{.dtype = texels.dtype(),
                  .channels = static_cast<int>(texels.shape().back()),
                  .linear = filter == "linear",
                  .normalized = normalized};
  for (const std::string& mode : address) {
    options.address.push_back(
        static_cast<Address>(std::ranges::find(kAddressNames, mode) - kAddressNames.begin()));
  }
  return options;
}

Options options_of(const Case& c) {
  Options options =
      options_of(c.input("texels"), c.params.text("filter"), c.params.words("address"),
                 c.op == kSampleLod || c.params.flag("normalized"));
  options.hardware = c.variant == "hardware";
  return options;
}

void add_ops(std::vector<Op>& ops) {
  ops.push_back({
      .name = std::string(kSample),
      .summary = "Samples a 1D, 2D or 3D texture",
      .params = {{.name = "filter", .choices = {"closest", "linear"}},
                 {.name = "address", .choices = {kAddressNames.begin(), kAddressNames.end()}},
                 {.name = "normalized", .fallback = false}},
      .inputs = {{"texels",
                  "[W,C], [H,W,C] or [D,H,W,C] in u8, i8, u16, i16, f16 or f32; C is 1, 2 or 4",
                  true},
                 {"coords", "[n,dims] f32, ordered u, v, w", true}},
      .outputs = {{"out", "[n,C] f32", true}},
      .kernel_variants = {"precise", "hardware"},
      .normalize = add_channel_axis,
      .signature = signature,
      .variant_name = [](const Case& c) { return options_of(c).name(); },
  });
  ops.push_back(with_lod(ops.back()));
}

}  // namespace adjudge::texture
