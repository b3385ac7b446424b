#include "core/io/tensor_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/io/npy.hpp"
#include "core/io/tensor_file.hpp"
#include "core/ops/op.hpp"

namespace adjudge {
namespace {

/// A view that repeats its data costs its readers memory that its file does not show.
constexpr int64_t kMaxRepeatingView = int64_t{1} << 24;

Tensor flat_tensor(DType dtype, Bytes bytes) {
  const auto count = static_cast<int64_t>(bytes.size() / size_of(dtype));
  return Tensor::from_bytes(dtype, {count}, std::move(bytes));
}

/// No op has tensors of these two types.
DType dtype_in_case(DType dtype) {
  return dtype == DType::boolean ? DType::u8 : dtype == DType::u64 ? DType::i64 : dtype;
}

DType read_dtype(const JsonNode& node) { return dtype_in_case(node.as<DType>()); }

Shape read_shape(const JsonNode& node) {
  if (node.size() > kMaxRank) node.fail(fmt::format("too many axes: the limit is {}", kMaxRank));
  Shape shape = node.integers();
  node.blame([&] { return count_of(shape); });
  return shape;
}

void append_scalar(const JsonNode& node, DType dtype, Bytes& bytes) {
  const size_t width = size_of(scalar_type(dtype));
  bytes.resize(bytes.size() + width);
  std::byte* target = &bytes[bytes.size() - width];
  if (!is_integer(dtype)) {
    const double number = node.number();
    if (const std::string cause = misfit(dtype, number); !cause.empty())
      node.fail("found " + cause);
    return store_scalar(dtype, target, number);
  }
  const int64_t value = node.integer(range_of(dtype).min, range_of(dtype).max);
  std::memcpy(target, &value, width);
}

void flatten(const JsonNode& node, std::span<const int64_t> nesting, DType dtype, Bytes& bytes) {
  if (nesting.empty()) return append_scalar(node, dtype, bytes);
  if (static_cast<int64_t>(node.size()) != nesting[0]) {
    node.fail(fmt::format("has {} items, but the first row has {}", node.size(), nesting[0]));
  }
  for (int64_t i = 0; i < nesting[0]; ++i) flatten(node[i], nesting.subspan(1), dtype, bytes);
}

/// Whole elements from a number or from lists of any depth.
struct Data {
  Bytes bytes;
  Shape nesting;  ///< The lengths of the lists, in elements.
};

Data read_data(const JsonNode& node, DType dtype) {
  Data data;
  for (JsonNode first = node; first.is_list(); first = first[0]) {
    data.nesting.push_back(static_cast<int64_t>(first.size()));
    if (first.size() == 0) break;
  }
  if (data.nesting.size() > kMaxRank) {
    node.fail(fmt::format("too many axes: the limit is {}", kMaxRank));
  }
  flatten(node, data.nesting, dtype, data.bytes);
  if (is_complex(dtype)) {
    if (data.nesting.empty() || data.nesting.back() % 2 != 0) {
      node.fail("complex data come in pairs: real, imaginary");
    }
    data.nesting.back() /= 2;
    if (data.nesting.size() > 1 && data.nesting.back() == 1) data.nesting.pop_back();
  }
  return data;
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// Gives `storage` the shape, and the strides and offset if the node has any.
Tensor lay_out(const JsonNode& node, DType dtype, const Shape& shape, Bytes storage) {
  const std::optional<JsonNode> strides_node = node.find("strides");
  const std::optional<JsonNode> offset_node = node.find("offset");
  if (!strides_node && !offset_node) {
    return node.blame([&] { return Tensor::from_bytes(dtype, shape, std::move(storage)); });
  }
  const auto held = static_cast<int64_t>(storage.size() / size_of(dtype));
  if (count_of(shape) > std::max(held, kMaxRepeatingView)) {
    node.fail(fmt::format(
        "shape {} is too large for {} elements of data: a view that repeats its data is limited "
        "to 2^24 elements; use 'fill' for more",
        to_string(shape), held));
  }
  const Shape strides = strides_node ? strides_node->integers() : row_major_strides(shape);
  const int64_t offset = offset_node ? offset_node->integer() : 0;
  return node.blame(
      [&] { return Tensor::view(dtype, shape, strides, offset, std::move(storage)); });
}

Tensor read_inline(const JsonNode& node) {
  const DType dtype = read_dtype(node.at("dtype"));
  Data data = read_data(node.at("data"), dtype);
  const bool view = node.find("strides") || node.find("offset");
  const Shape shape = node.find("shape") || view ? read_shape(node.at("shape")) : data.nesting;
  // Equal counts are not enough: lists nested 3 by 2 under the shape [2,3] are a transposition.
  if (!view && data.nesting.size() > 1 && !data.bytes.empty() &&
      without_ones(data.nesting) != without_ones(shape)) {
    node.fail(fmt::format("its data are nested as {}, but its shape is {}", to_string(data.nesting),
                          to_string(shape)));
  }
  return lay_out(node, dtype, shape, std::move(data.bytes));
}

Tensor read_from_file(const JsonNode& node, const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / node.at("file").text();
  const std::string member = node.find("member") ? node.at("member").text() : "";
  Tensor tensor = node.blame([&] { return load_tensor(path, member); });
  const DType dtype =
      node.find("dtype") ? read_dtype(node.at("dtype")) : dtype_in_case(tensor.dtype());
  node.blame([&] { convert(tensor, dtype, path.string()); });
  const Shape shape = node.find("shape") ? read_shape(node.at("shape")) : tensor.shape();
  if (node.find("strides") || node.find("offset")) {
    return lay_out(node, dtype, shape, tensor.storage());
  }
  if (count_of(shape) != tensor.count()) {
    node.fail(fmt::format("{} has shape {}, which cannot become {}", path.string(),
                          to_string(tensor.shape()), to_string(shape)));
  }
  return shape == tensor.shape() ? tensor : Tensor::from_bytes(dtype, shape, tensor.storage());
}

int64_t read_position(const JsonNode& node, const Tensor& tensor) {
  if (tensor.count() == 0) node.fail("an empty tensor has no element to patch");
  if (!node.is_list()) return node.integer(0, tensor.count() - 1);
  if (node.size() != tensor.shape().size()) {
    node.fail(fmt::format("a position in shape {} has {} indices, not {}",
                          to_string(tensor.shape()), tensor.rank(), node.size()));
  }
  int64_t flat = 0;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    flat = flat * tensor.extent(axis) + node[axis].integer(0, tensor.extent(axis) - 1);
  }
  return flat;
}

void apply_patch(const JsonNode& patch, Tensor& tensor) {
  patch.allow_keys({"at", "data"});
  const int64_t start = read_position(patch.at("at"), tensor);
  const Tensor data =
      flat_tensor(tensor.dtype(), read_data(patch.at("data"), tensor.dtype()).bytes);
  if (data.count() > tensor.count() - start) {
    patch.fail(fmt::format("{} elements from index {} run past the end of shape {}", data.count(),
                           start, to_string(tensor.shape())));
  }
  for (int64_t i = 0; i < data.count(); ++i) {
    if (tensor.patches().contains(start + i)) {
      patch.fail(fmt::format("overlaps an earlier patch at index {}", start + i));
    }
    tensor.set_element_bytes(start + i, data.element_bytes(i));
  }
}

Tensor read_lazy(const JsonNode& node) {
  const DType dtype = read_dtype(node.at("dtype"));
  const Shape shape = read_shape(node.at("shape"));
  const JsonNode fill = node.at("fill");
  Bytes element = fill.is_list() ? read_data(fill, dtype).bytes : Bytes();
  if (!fill.is_list()) {
    append_scalar(fill, dtype, element);
    element.resize(size_of(dtype));  // A real number fills a complex tensor too.
  }
  Tensor tensor = fill.blame([&] { return Tensor::lazy_from_bytes(dtype, shape, element); });
  if (const std::optional<JsonNode> patches = node.find("patches")) {
    for (const JsonNode& patch : patches->items()) apply_patch(patch, tensor);
  }
  return tensor;
}

Json scalar_json(const Tensor& tensor, int64_t scalar, Digits digits) {
  if (is_integer(tensor.dtype())) return tensor.integer_at(scalar);
  const double value = tensor.at(scalar);
  if (digits == Digits::exact) return Json::real(value);
  if (std::isnan(value) && std::signbit(value)) return "-nan";
  return scalar_type(tensor.dtype()) == DType::f64 ? Json::real(value)
                                                   : Json::real(static_cast<float>(value));
}

/// The elements from `begin` to `end` as a flat list.
Json elements_json(const Tensor& tensor, int64_t begin, int64_t end, Digits digits) {
  const int64_t parts = is_complex(tensor.dtype()) ? 2 : 1;
  Json list = Json::list();
  for (int64_t scalar = begin * parts; scalar < end * parts; ++scalar)
    list.push(scalar_json(tensor, scalar, digits));
  return list;
}

Json patches_json(const Tensor& tensor, Digits digits) {
  Json runs = Json::list();
  for (auto patch = tensor.patches().begin(); patch != tensor.patches().end();) {
    const int64_t begin = patch->first;
    int64_t end = begin;
    for (; patch != tensor.patches().end() && patch->first == end; ++patch) ++end;
    runs.push(Json::object({{"at", begin}, {"data", elements_json(tensor, begin, end, digits)}}));
  }
  return runs;
}

}  // namespace

void read_json(const JsonNode& node, DType& dtype) {
  const std::string& name = node.text();
  dtype = node.blame([&] { return parse_dtype(name); });
}

Tensor tensor_from_json(const JsonNode& node, const std::filesystem::path& folder) {
  node.allow_keys(
      {"dtype", "shape", "data", "file", "member", "fill", "patches", "strides", "offset"});
  if (node.find("file")) {
    node.allow_keys({"file", "member", "dtype", "shape", "strides", "offset"});
    return read_from_file(node, folder);
  }
  if (node.find("fill") || node.find("patches")) {
    node.allow_keys({"dtype", "shape", "fill", "patches"});
    return read_lazy(node);
  }
  if (!node.find("data")) node.fail("a tensor needs 'data', 'file' or 'fill'");
  return read_inline(node);
}

Json layout_to_json(const Tensor& tensor) {
  Json json = Json::object({{"dtype", tensor.dtype()}, {"shape", tensor.shape()}});
  if (!tensor.is_contiguous()) json.add("strides", tensor.strides()).add("offset", tensor.offset());
  return json;
}

Json tensor_to_json(const Tensor& tensor, Digits digits) {
  const Tensor storage = flat_tensor(tensor.dtype(), tensor.storage());
  const Json data = elements_json(storage, 0, storage.count(), digits);
  if (!tensor.is_lazy()) return layout_to_json(tensor).add("data", data);
  return layout_to_json(tensor)
      .add("fill", is_complex(tensor.dtype()) ? data : scalar_json(storage, 0, digits))
      .add("patches", patches_json(tensor, digits));
}

Json tensor_to_json_and_npy(const Tensor& tensor, const std::filesystem::path& npy) {
  save_npy(tensor.is_contiguous() ? tensor : flat_tensor(tensor.dtype(), tensor.storage()), npy);
  return layout_to_json(tensor).add("file", npy.filename());
}

}  // namespace adjudge
