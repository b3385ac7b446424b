#include "core/ops/tile/moves/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/tile/batch.hpp"
#include "core/ops/tile/options.hpp"

namespace adjudge::tile {
namespace {

constexpr int64_t kMaxScalars = int64_t{1} << 24;

template <class List>
void require_among(const Case& c, std::string_view input, const List& types) {
  require_dtype(c, input, {types.begin(), types.end()});
}

/// `shape` has the batch axis.
void check_tiles(const Case& c, const Shape& shape) {
  if (!c.launch.windows.empty())
    throw InputError(fmt::format("{} takes no launch.windows: its whole batch is judged", c.op));
  if (std::count(shape.begin() + 1, shape.end(), 0) > 0)
    throw InputError(
        fmt::format("{} has tiles of shape {}, which are empty", c.op, to_string(shape)));
  if (count_of(shape) <= kMaxScalars) return;
  throw InputError(fmt::format("{} has a tensor of shape {}, and the limit is 2^24 elements", c.op,
                               to_string(shape)));
}

Signature with_gradients(const Case& c, TensorTypes outputs) {
  Signature signature{.outputs = std::move(outputs)};
  for (const auto& [name, input] : c.inputs) {
    if (!is_integer(input.dtype()) && !is_integer(signature.outputs.at("out").dtype))
      signature.grads.emplace(name, type_of(input));
  }
  return signature;
}

/// Nothing for an input of a move that holds data.
std::optional<DType> index_type(std::string_view input) {
  if (input == "a" || input == "t") return std::nullopt;
  return input == "mask" ? DType::u8 : DType::i32;
}

Signature move_signature(const Case& c) {
  const Move& move = move_of(c.op);
  const Tensor& a = c.input("a");
  require_among(c, "a", kReductionTypes);
  for (const auto& [name, input] : c.inputs)
    require_dtype(c, name, {index_type(name).value_or(a.dtype())});
  const Geometry geometry = geometry_of(c);
  const Shape parts = geometry.batch_of(geometry.part);
  check_tiles(c, parts);
  // Only a load visits so few elements of its array that a lazy one may be of any size.
  const bool is_visited = !(move.on_array && move.reads() && a.is_lazy());
  if (!move.on_array || (is_visited && a.count() > kMaxScalars)) check_tiles(c, a.shape());
  if (std::ranges::max(geometry.whole) > INT32_MAX)
    throw InputError(
        fmt::format("'a' has shape {}, but indices have 32 bits", to_string(a.shape())));

  const DType dtype = move.map == Map::convert ? parse_dtype(c.params.text("dtype")) : a.dtype();
  TensorTypes outputs{{"out", {dtype, move.reads() ? parts : a.shape()}}};
  if (move.is_atomic()) outputs.emplace("old", TensorType{dtype, parts});
  return with_gradients(c, outputs);
}

/// NumPy saves indices as i64. What depends on their values is checked here, only once.
void normalize_move(Case& c) {
  for (auto& [name, tensor] : c.inputs) {
    const std::optional<DType> dtype = index_type(name);
    if (dtype && is_integer(tensor.dtype())) convert(tensor, *dtype, "input " + name);
  }
  move_signature(c);
  const Move& move = move_of(c.op);
  if (move.map >= Map::broadcast) return;
  const Tensor& a = c.input("a");
  std::vector<bool> written(move.action == Action::write ? a.count() : 0);
  for_each_pair(c, [&](int64_t /*part*/, int64_t whole) {
    if (whole < 0 || written.empty()) return;
    if (written[whole]) {
      throw InputError(fmt::format("{} writes a{} twice, which is a race", c.op,
                                   to_string(unravel(whole, a.shape()))));
    }
    written[whole] = true;
  });
}

Op move_op(const Move& move) {
  Op op{.name = move.op,
        .summary = move.summary,
        .inputs = {{"a",
                    fmt::format("{} in f16, bf16, f32, f64, i32 or i64",
                                move.on_array ? "an array of 1 to 4 axes" : "[B,...]"),
                    true}},
        .outputs = {{"out", move.reads() ? "[B,...]" : "a, as it is afterwards", true}},
        .normalize = normalize_move,
        .signature = move_signature,
        .variant_name = dtype_name};
  const bool points = move.map == Map::points;
  if (move.has_offsets()) op.inputs.push_back({"offsets", "[B,R] i32, for R axes of a"});
  if (move.has_indices()) op.inputs.push_back({"indices", points ? "[B,P,R] i32" : "[B,N] i32"});
  if (!move.reads()) op.inputs.push_back({"t", points ? "[B,P] like a" : "[B,...] like a", true});
  if (move.has_mask()) op.inputs.push_back({"mask", "[B,P] u8; 0 leaves one out", false, true});
  if (move.is_atomic()) op.outputs.push_back({"old", "like t: what each update found"});
  if (move.has_shape()) op.params.push_back({.name = "shape"});
  if (move.map == Map::indexed) op.params.push_back({.name = "axis", .fallback = int64_t{0}});
  if (move.map == Map::squeeze) op.params.push_back({.name = "axis", .optional = true});
  if (move.map != Map::convert) {
    op.params.push_back({.name = "vectors", .fallback = false});
    return op;
  }
  op.params.push_back({.name = "dtype"});
  for (const DType dtype : kReductionTypes) op.params.back().choices.emplace_back(name_of(dtype));
  op.variant_name = [](const Case& c) { return dtype_name(c) + "-" + c.params.text("dtype"); };
  return op;
}

Signature elementwise_signature(const Case& c) {
  const Tensor& a = c.input("a");
  require_among(c, "a", kRealTypes);
  const int rank = a.rank() - (c.params.flag("vectors") ? 2 : 1);
  if (rank < 1 || rank > 4) {
    throw InputError(fmt::format("input 'a' has shape {}, but a tile has 1 to 4 axes after [B]",
                                 to_string(a.shape())));
  }
  check_tiles(c, a.shape());
  const std::string function = function_of(c);
  for (const auto& [name, needed] :
       {std::pair("b", function != "square"), std::pair("alpha", function == "madd")}) {
    if (!needed && c.has_input(name))
      throw InputError(fmt::format("the function '{}' takes no input '{}'", function, name));
    if (needed) require_dtype(c, name, {a.dtype()});
  }
  if (c.has_input("b")) require_shape(c, "b", a.shape(), "like a");
  if (c.has_input("alpha")) require_shape(c, "alpha", {a.extent(0)}, "[B]");
  return with_gradients(c, {{"out", {a.dtype(), c.op == kDot ? Shape{a.extent(0)} : a.shape()}}});
}

Op elementwise_op(std::string_view name, const char* summary) {
  const bool maps = name == kMap;
  Op op{.name = std::string(name),
        .summary = summary,
        .params = {{.name = "vectors", .fallback = false}},
        .inputs = {{"a", "[B,...] in f16, bf16, f32 or f64", true}, {"b", "like a", true, maps}},
        .outputs = {{"out", name == kDot ? "[B]" : "like a", true}},
        .signature = elementwise_signature,
        .variant_name = dtype_name};
  if (name != kDot) op.inputs.push_back({"alpha", "[B]: one for each tile", true, maps});
  if (maps) op.params.push_back({.name = "function", .choices = {"square", "mul", "madd"}});
  return op;
}

Signature ordering_signature(const Case& c) {
  const Tensor& a = c.input("a");
  require_among(c, "a", kOrderingTypes);
  require_shape(c, "a", {-1, -1}, "[B,N]");
  check_tiles(c, a.shape());
  if (c.op == kArgmin || c.op == kArgmax) return {{{"out", {DType::i32, {a.extent(0)}}}}};
  Signature signature{{{"out", {a.dtype(), a.shape()}}}};
  if (c.op == kSort) {
    require_among(c, "values", kOrderingTypes);
    require_shape(c, "values", a.shape(), "like a");
    signature.outputs.emplace("moved", TensorType{c.input("values").dtype(), a.shape()});
  }
  return signature;
}

Op ordering_op(std::string_view name, const char* summary) {
  Op op{.name = std::string(name),
        .summary = summary,
        .inputs = {{"a", "[B,N] in f32, f64, i32, u32 or i64"}},
        .outputs = {{"out", name == kArgmin || name == kArgmax ? "[B] i32" : "like a"}},
        .signature = ordering_signature,
        .variant_name = dtype_name};
  if (name == kSort) {
    op.inputs.push_back({"values", "[B,N] in any such type"});
    op.outputs.push_back({"moved", "the values, each beside its key"});
  }
  return op;
}

}  // namespace

const Move& move_of(std::string_view op) {
  return *std::ranges::find_if(kMoves, [&](const Move& move) { return move.op == op; });
}

std::string function_of(const Case& c) {
  return c.op == kMap ? c.params.text("function") : c.op == kDot ? "mul" : "madd";
}

void add_moves(std::vector<Op>& ops) {
  for (const Move& move : kMoves) ops.push_back(move_op(move));
  ops.push_back(elementwise_op(kAxpy, "alpha a + b"));
  ops.push_back(elementwise_op(kDot, "The sum of a b over each tile"));
  ops.push_back(elementwise_op(kMap, "a a, a b or alpha a + b, element by element"));
  ops.push_back(ordering_op(kScanInclusive, "The sum of each element and those before it"));
  ops.push_back(ordering_op(kScanExclusive, "The sum of the elements before each"));
  ops.push_back(ordering_op(kScanMin, "The least so far, ignoring NaN"));
  ops.push_back(ordering_op(kScanMax, "The greatest so far, ignoring NaN"));
  ops.push_back(ordering_op(kSort, "Sorts each row of keys, with its values"));
  ops.push_back(ordering_op(kArgmin, "Where each row is least"));
  ops.push_back(ordering_op(kArgmax, "Where each row is greatest"));
}

}  // namespace adjudge::tile
