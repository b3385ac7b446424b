// What a user's launcher calls.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "api/check.hpp"
#include "device/launch/staging.hpp"

namespace adjudge {
namespace {

constexpr int64_t kDefaultBlock = 128;

DeviceArray array_of(const device::Buffer& buffer) {
  return {buffer.address, buffer.dtype, buffer.shape, buffer.strides};
}

int as_int(int64_t size) {
  if (size > INT32_MAX) throw Unsupported(fmt::format("a size of {} does not fit an int", size));
  return static_cast<int>(size);
}

template <class Map>
const auto& named(const Map& tensors, const std::string& name, std::string_view kind) {
  const auto found = tensors.find(name);
  if (found != tensors.end()) return found->second;
  throw InputError(fmt::format("the launcher asks for the {} '{}', but this case has only: {}",
                               kind, name, fmt::join(std::views::keys(tensors), ", ")));
}

void require_adjoint(const Case& c, const std::string& what) {
  if (c.direction() == Direction::forward)
    throw InputError(
        fmt::format("the forward launcher asks for {}; only an adjoint has that", what));
}

device::Dim3 dim3_of(const std::array<int, 3>& extents) {
  if (std::ranges::min(extents) < 0)
    throw InputError(fmt::format("a launch has the extents {}", fmt::join(extents, ",")));
  return {static_cast<uint32_t>(extents[0]), static_cast<uint32_t>(std::max(extents[1], 1)),
          static_cast<uint32_t>(std::max(extents[2], 1))};
}

}  // namespace

int DeviceArray::extent(int axis) const {
  if (axis < 0 || axis >= std::ssize(shape))
    throw InputError(fmt::format("an array of shape {} has no axis {}", to_string(shape), axis));
  return as_int(shape[axis]);
}

int DeviceArray::count() const { return as_int(count_of(shape)); }

const Case& Call::the_case() const { return staging_.the_case(); }

DeviceArray Call::once(const std::string& label, const std::function<DeviceArray()>& stage) {
  if (!staged_.contains(label)) staged_.emplace(label, stage());
  return staged_.at(label);
}

DeviceArray Call::input(const std::string& name) {
  named(the_case().inputs, name, "input");
  return once("input " + name, [&] { return array_of(staging_.input(name)); });
}

DeviceArray Call::output(const std::string& name) {
  return once("output " + name, [&] {
    named(signature_of(the_case()).outputs, name, "output");
    return array_of(staging_.output(name));
  });
}

DeviceArray Call::output(const std::string& name, const Tensor& initial) {
  return once("output " + name, [&] {
    named(signature_of(the_case()).outputs, name, "output");
    return array_of(staging_.output(name, initial.contiguous()));
  });
}

DeviceArray Call::seed(const std::string& output) {
  require_adjoint(the_case(), "the seed of " + output);
  return once("seed " + output, [&] {
    named(signature_of(the_case()).outputs, output, "seed of");
    return array_of(staging_.seed(output));
  });
}

DeviceArray Call::gradient(const std::string& input) {
  require_adjoint(the_case(), "the gradient of " + input);
  return once("gradient " + input, [&] {
    const TensorType type = named(signature_of(the_case()).grads, input, "gradient of");
    return array_of(the_case().wants_gradient(input)
                        ? staging_.gradient(input)
                        : staging_.upload(Tensor::lazy(type.dtype, type.shape), "d " + input));
  });
}

DeviceArray Call::upload(const Tensor& tensor) {
  return array_of(staging_.upload(tensor, "an uploaded tensor"));
}

DeviceArray Call::scratch(DType dtype, const Shape& shape) {
  return {staging_.session().allocate(count_of(shape) * size_of(dtype), "scratch"), dtype, shape,
          row_major_strides(shape)};
}

LaunchShape Call::threads(int64_t items) const {
  const int64_t block = the_case().launch.block > 0 ? the_case().launch.block : kDefaultBlock;
  return {.grid = {as_int((items + block - 1) / block)}, .block = {as_int(block)}};
}

void Call::launch_with(const std::string& entry, const LaunchShape& shape,
                       std::vector<Bytes> arguments) {
  // Cases may be empty, and no launcher should have to test for that.
  if (shape.grid[0] == 0) return;
  staging_.launch_with({.entry = entry, .source = &source_},
                       {dim3_of(shape.grid), dim3_of(shape.block), shape.shared_bytes},
                       std::move(arguments));
}

}  // namespace adjudge
