// Casts, and the constructors of vectors, matrices, quaternions, transforms and structs.
#include <algorithm>

#include "reference/program/call.hpp"
#include "reference/program/operators.hpp"

namespace adjudge::reference::program {
namespace {

constexpr int64_t kMaxComponents = 1 << 16;

Value construct_record(const Type& type, Call& call) {
  Value record = zero_of(type);
  std::vector<std::string_view> names;
  for (const auto& field : type.layout->fields) names.emplace_back(field.first);
  const Call::Bound given = call.bind(names, 0);
  for (size_t i = 0; i < names.size(); ++i) {
    if (given[i] == nullptr) continue;
    const Type& wanted = type.layout->fields[i].second;
    Value value = given[i]->value;
    if (value.is<Literal>() && wanted.kind == Kind::scalar) {
      value = value.as<Literal>()->as(wanted.scalar);
    }
    if (type_of(value) != wanted) call.no_overload();
    record.as<Record>()->fields[i] = std::move(value);
  }
  return record;
}

/// A named type implies `dtype`, `length` and `shape`. They may be repeated, but not contradicted.
Type with_type_arguments(Type type, Call& call) {
  const Type implied = type;
  if (const std::optional<Value> dtype = call.take("dtype")) {
    const Type given = type_named_by(*dtype, "'dtype'");
    if (given.kind != Kind::scalar) fault("'dtype' is {}, which is no scalar", given.name());
    type.scalar = given.scalar;
  }
  if (const std::optional<Value> size = call.take(type.kind == Kind::matrix ? "shape" : "length")) {
    const Shape extents = extents_of(*size, "a size");
    if (extents.size() != type.axes().size() || std::ranges::min(extents) < 1 ||
        count_of(extents) > kMaxComponents) {
      fault("'{}' cannot have the size {}", call.name, to_string(extents));
    }
    type.rows = static_cast<int>(extents[0]);
    type.columns = static_cast<int>(count_of(extents) / extents[0]);
  }
  if (!implied.admits(type)) fault("the arguments make {} of {}", type.name(), implied.name());
  return type;
}

void flatten(const Value& value, std::vector<Value>& into) {
  if (!value.is<Tuple>()) return into.push_back(value);
  for (const Value& item : value.as<Tuple>()->items) flatten(item, into);
}

/// The arguments in the order of the components that they give.
std::vector<Value> pieces_of(const Type& type, Call& call) {
  std::vector<Value> pieces;
  const auto positional = [](const Argument& argument) { return argument.keyword.empty(); };
  if (std::ranges::all_of(call.arguments, positional)) {
    for (const Argument& argument : call.arguments) {
      if (call.thread != nullptr && argument.value.is<Tuple>()) call.no_overload();
      flatten(argument.value, pieces);
    }
    return pieces;
  }
  using Names = std::vector<std::string_view>;
  const std::vector<Names> forms =
      type.kind == Kind::quaternion
          ? std::vector<Names>{{"x", "y", "z", "w"}, {"ijk", "real"}, {"quat"}}
      : type.kind == Kind::transform ? std::vector<Names>{{"p", "q"}, {"p"}}
                                     : std::vector<Names>{{"w", "v"}, {"a"}};
  for (const Names& names : forms) {
    const std::optional<Call::Bound> bound = call.try_bind(names, names.size());
    if (!bound) continue;
    for (const Argument* argument : *bound) flatten(argument->value, pieces);
    return pieces;
  }
  call.no_overload();
}

Scalar inferred_scalar(const std::vector<Value>& pieces) {
  const auto typed = std::ranges::find_if(pieces, [](const Value& v) { return v.is<Data>(); });
  if (typed != pieces.end()) return typed->as<Data>()->type.scalar;
  return pieces.empty() ? Scalar::f32 : data_of(pieces[0], "a component").type.scalar;
}

Value construct_numeric(const Type& named, Call& call) {
  Type type = with_type_arguments(named, call);
  const std::vector<Value> pieces = pieces_of(type, call);
  if (type.scalar >= Scalar::any) type.scalar = inferred_scalar(pieces);

  std::vector<Word> words;
  for (const Value& piece : pieces) {
    if (!piece.is<Data>() && !piece.is<Literal>()) call.no_overload();
    const Data data = piece.is<Data>() ? *piece.as<Data>() : piece.as<Literal>()->as(type.scalar);
    Type converted = data.type;
    converted.scalar = type.scalar;
    if (pieces.size() == 1 && type.admits(converted)) return cast(data, type.scalar);
    const bool foreign = is_float(data.type.scalar) && data.type.scalar != type.scalar;
    if ((foreign && !data.literal) || data.type.kind == Kind::matrix ||
        (type.kind == Kind::matrix && data.type.kind != Kind::scalar)) {
      call.no_overload();
    }
    for (const Word& word : cast(data, type.scalar).words) words.push_back(word);
  }
  if (type.kind == Kind::vector && type.rows == 0) type.rows = static_cast<int>(words.size());
  if (type.count() == 0) fault("'{}' needs to be told its size", call.name);

  Data result = Data::zeros(type);
  if (type.kind == Kind::transform && pieces.size() <= 1 && words.size() == 3 * pieces.size()) {
    std::ranges::copy(words, result.words.begin());
    if (!words.empty()) result.words[6] = Literal::of(1).as(type.scalar).words[0];
  } else if (words.size() == 1) {
    std::ranges::fill(result.words, words[0]);
  } else if (words.size() == result.words.size()) {
    result.words = words;
  } else if (!words.empty()) {
    call.no_overload();
  }
  return result;
}

Scalar dtype_or_float(const Argument* dtype) {
  return dtype == nullptr ? Scalar::f32 : type_named_by(dtype->value, "'dtype'").scalar;
}

Data identity(const Type& type) {
  if (type.is_generic() || type.count() > kMaxComponents) fault("no identity is {}", type.name());
  Data result = Data::zeros(type);
  const Word one = Literal::of(1).as(type.scalar).words[0];
  result.words.back() = one;
  for (int i = 0; type.kind == Kind::matrix && i < type.rows; ++i) {
    result.words[i * type.columns + i] = one;
  }
  return result;
}

Data matrix_from_vectors(Call& call, bool as_rows) {
  std::vector<Data> vectors;
  for (const Argument& argument : call.arguments) {
    vectors.push_back(data_of(argument.value, "a row or column"));
    if (vectors[0].type.kind != Kind::vector || vectors.back().type != vectors[0].type) {
      call.no_overload();
    }
  }
  if (vectors.empty()) call.no_overload();
  const int count = static_cast<int>(vectors.size());
  const int length = vectors[0].type.rows;
  Data result = Data::zeros(
      Type::matrix(vectors[0].type.scalar, as_rows ? count : length, as_rows ? length : count));
  for (int v = 0; v < count; ++v) {
    for (int i = 0; i < length; ++i) {
      result.words[as_rows ? v * length + i : i * count + v] = vectors[v].words[i];
    }
  }
  return result;
}

}  // namespace

Value construct(const Type& type, Call& call) {
  if (type.kind == Kind::structure) return construct_record(type, call);
  if (!type.is_numeric()) fault("{} cannot be made in a kernel", type.name());
  return construct_numeric(type, call);
}

std::optional<Value> call_constructor(Call& call) {
  const std::string& name = call.name;
  if (name == "vector") return construct(Type::vector(Scalar::any, 0), call);
  if (name == "matrix") return construct(Type::matrix(Scalar::any, 0, 0), call);
  if (name == "quaternion") return construct(Type::quaternion(Scalar::any_float), call);
  if (name == "transformation") return construct(Type::transform(Scalar::any_float), call);
  if (name == "matrix_from_rows" || name == "matrix_from_cols") {
    return matrix_from_vectors(call, name == "matrix_from_rows");
  }
  if (name == "identity") {
    const Call::Bound given = call.bind({"n", "dtype"}, 1);
    const auto n =
        static_cast<int>(std::clamp<int64_t>(integer_of(given[0]->value, "'n'"), 0, 999));
    return identity(Type::matrix(dtype_or_float(given[1]), n, n));
  }
  if (name == "quat_identity" || name == "transform_identity") {
    const Scalar scalar = dtype_or_float(call.bind({"dtype"}, 0)[0]);
    return identity(name == "quat_identity" ? Type::quaternion(scalar) : Type::transform(scalar));
  }
  return std::nullopt;
}

}  // namespace adjudge::reference::program
