// Each builtin is an op that applies it to every item of its inputs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/math/call.hpp"
#include "core/ops/op.hpp"

namespace adjudge::math {
namespace {

/// A kernel holds its operands in registers.
constexpr int64_t kMostComponents = 64;
/// The reference visits every item, even those of a lazy tensor.
constexpr int64_t kMostItems = int64_t{1} << 24;

bool takes(const Overload& overload, Kind kind) {
  return std::ranges::count(overload.parameters, kind, &Parameter::kind) > 0;
}

/// "[n,R,C]"
std::string form_of(const Parameter& parameter) {
  if (parameter.kind() == Kind::quaternion) return "[n,4]";
  if (parameter.kind() == Kind::transform) return "[n,7]";
  std::string form = "[n";
  for (const char extent : parameter.pattern.substr(1)) form += {',', extent};
  return form + (parameter.kind() == Kind::integer ? "] i32" : "]");
}

/// The type that a tensor has as this parameter, if its rank allows one.
std::optional<Type> type_as(const Parameter& parameter, const Tensor& tensor) {
  Type type{parameter.kind()};
  if (std::cmp_not_equal(type.shape().size() + 1, tensor.rank())) return std::nullopt;
  if (tensor.rank() > 1) type.rows = static_cast<int>(tensor.extent(1));
  if (tensor.rank() > 2) type.columns = static_cast<int>(tensor.extent(2));
  return type;
}

std::optional<Call> try_overload(const Case& c, const Builtin& builtin, const Overload& overload) {
  if (c.inputs.size() != overload.parameters.size()) return std::nullopt;
  Call call{&builtin, &overload};
  for (const Parameter& parameter : overload.parameters) {
    if (!c.has_input(parameter.name)) return std::nullopt;
    const std::optional<Type> type = type_as(parameter, c.input(parameter.name));
    if (!type) return std::nullopt;
    call.arguments.push_back(*type);
  }
  const std::optional<Resolution> resolution = resolve(overload, call.arguments);
  if (!resolution) return std::nullopt;
  call.results = resolution->results;
  const auto first = std::ranges::find_if(
      overload.parameters, [](const Parameter& each) { return each.kind() != Kind::integer; });
  call.dtype = c.input(first->name).dtype();
  return call;
}

[[noreturn]] void refuse_shapes(const Case& c, const Builtin& builtin) {
  std::vector<std::string> given;
  for (const auto& [name, tensor] : c.inputs)
    given.push_back(name + " " + to_string(tensor.shape()));
  std::vector<std::string> forms;
  for (const Overload& overload : builtin.overloads) {
    std::vector<std::string> parts;
    parts.reserve(overload.parameters.size());
    for (const Parameter& each : overload.parameters)
      parts.push_back(each.name + " " + form_of(each));
    forms.push_back(fmt::format("({})", fmt::join(parts, ", ")));
  }
  throw InputError(fmt::format(
      "{} does not take ({}){}; expected one of: {}", c.op, fmt::join(given, ", "),
      c.params.has("type") ? " as a " + c.params.text("type") : "", fmt::join(forms, ", ")));
}

void check_axes(const std::string& name, const Tensor& axes) {
  for (const double axis : axes.scalars()) {
    if (axis < 0 || axis > 2)
      throw InputError(fmt::format("input '{}' holds {}; an axis is 0, 1 or 2", name, axis));
  }
}

Signature signature(const Case& c) {
  const Call call = call_of(c);
  const int64_t count = count_of(c);
  if (count > kMostItems) throw InputError(fmt::format("{} items; the limit is 2^24", count));
  if (!c.launch.windows.empty()) throw InputError(c.op + " takes no launch.windows");
  Signature signature;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const std::string& name = call.overload->parameters[i].name;
    const Type& type = call.arguments[i];
    if (type.kind != Kind::integer) require_dtype(c, name, {DType::f16, DType::f32, DType::f64});
    require_dtype(c, name, {call.dtype_of_argument(i)});
    require_shape(c, name, shape_of(type, count), form_of(call.overload->parameters[i]));
    if (call.overload->parameters[i].domain == Domain::axis) check_axes(name, c.input(name));
    if (call.has_gradient(i)) signature.grads[name] = {call.dtype, shape_of(type, count)};
  }
  for (size_t i = 0; i < call.results.size(); ++i) {
    signature.outputs[call.overload->results[i].name] = {call.dtype_of_result(i),
                                                         shape_of(call.results[i], count)};
  }
  return signature;
}

/// NumPy saves integers as i64, and truth values as bytes.
void narrow_integers(const Builtin& builtin, Case& c) {
  for (const Parameter& parameter : builtin.overloads.front().parameters) {
    const auto input = c.inputs.find(parameter.name);
    if (parameter.kind() == Kind::integer && input != c.inputs.end() &&
        is_integer(input->second.dtype()))
      convert(input->second, DType::i32, "input " + parameter.name);
  }
}

/// One for each name that `side` has in any overload.
std::vector<TensorSpec> specs_of(const Builtin& builtin, std::vector<Parameter> Overload::* side) {
  std::vector<TensorSpec> specs;
  std::map<std::string, size_t> uses;
  for (const Overload& overload : builtin.overloads) {
    for (const Parameter& parameter : overload.*side) {
      auto spec = std::ranges::find(specs, parameter.name, &TensorSpec::name);
      if (spec == specs.end()) {
        spec = specs.insert(spec, {parameter.name, form_of(parameter),
                                   builtin.differentiable && parameter.kind() != Kind::integer});
      } else if (spec->summary.find(form_of(parameter)) == std::string::npos) {
        spec->summary += " or " + form_of(parameter);
      }
      spec->optional = ++uses[parameter.name] < builtin.overloads.size();
    }
  }
  return specs;
}

std::string summary_of(const Builtin& builtin) {
  std::vector<std::string_view> words;
  for (const auto& [flag, word] : {std::pair{kFlat, "flat"}, std::pair{kLinear, "linear"},
                                   std::pair{kExact, "exact"}, std::pair{kKinks, "has kinks"}}) {
    if (builtin.traits().has(flag)) words.emplace_back(word);
  }
  return words.empty() ? builtin.summary
                       : fmt::format("{} ({})", builtin.summary, fmt::join(words, ", "));
}

}  // namespace

bool Call::takes_only_scalars() const {
  return std::ranges::count(arguments, Type{}) == std::ssize(arguments);
}

bool Call::has_gradient(size_t argument) const {
  return builtin->differentiable && arguments[argument].kind != Kind::integer;
}

DType Call::dtype_of_argument(size_t i) const {
  return arguments[i].kind == Kind::integer ? DType::i32 : dtype;
}

DType Call::dtype_of_result(size_t i) const {
  return results[i].kind == Kind::integer ? DType::i32 : builtin->converts_to.value_or(dtype);
}

std::string Call::name() const {
  std::vector<std::string> types;
  for (const Type& type : arguments) {
    if (type.kind != Kind::integer) types.push_back(type.name());
  }
  if (takes_only_scalars() && builtin->overloads.size() == 1) return std::string(name_of(dtype));
  return fmt::format("{}.{}", name_of(dtype), fmt::join(types, "-"));
}

std::string Call::signature() const {
  const auto names = [](const std::vector<Type>& types) {
    std::string text;
    for (const Type& type : types) text += (text.empty() ? "" : "-") + type.name();
    return text;
  };
  return fmt::format("{}.{}.{}.{}", name_of(dtype), names(arguments), name_of(dtype_of_result(0)),
                     names(results));
}

std::vector<Call> calls_taking(const Call& call) {
  std::vector<Call> calls;
  for (const Builtin& builtin : builtins()) {
    if (const std::optional<Resolution> found = resolve(builtin, call.arguments))
      calls.push_back({&builtin, found->overload, call.dtype, call.arguments, found->results});
  }
  return calls;
}

std::vector<Call> calls_like(const Call& call) {
  std::vector<Call> calls = calls_taking(call);
  std::erase_if(calls, [&](const Call& other) {
    return other.results != call.results || other.dtype_of_result(0) != call.dtype_of_result(0);
  });
  return calls;
}

Case Call::blank_case() const {
  Case c{.op = std::string(kPrefix) + builtin->name};
  if (builtin->overloads.size() == 1) return c;
  if (takes(*overload, Kind::quaternion)) c.params.set("type", std::string("quaternion"));
  if (takes(*overload, Kind::transform)) c.params.set("type", std::string("transform"));
  return c;
}

Call call_of(const Case& c) {
  const Builtin& builtin = *find_builtin(std::string_view(c.op).substr(kPrefix.size()));
  for (const auto& [name, tensor] : c.inputs) {
    if (tensor.rank() < 2) continue;
    const int64_t components =
        adjudge::count_of({tensor.shape().begin() + 1, tensor.shape().end()});
    if (components < 1 || components > kMostComponents) {
      throw InputError(fmt::format("input '{}' has shape {}; an item has 1 to {} components", name,
                                   to_string(tensor.shape()), kMostComponents));
    }
  }
  for (const Overload& overload : builtin.overloads) {
    if (c.params.has("type") &&
        !takes(overload,
               c.params.text("type") == "quaternion" ? Kind::quaternion : Kind::transform))
      continue;
    if (const std::optional<Call> call = try_overload(c, builtin, overload)) return *call;
  }
  refuse_shapes(c, builtin);
}

int64_t count_of(const Case& c) { return c.inputs.begin()->second.extent(0); }

Shape shape_of(const Type& type, int64_t count) {
  Shape shape = type.shape();
  shape.insert(shape.begin(), count);
  return shape;
}

void add_ops(std::vector<Op>& ops) {
  for (const Builtin& builtin : builtins()) {
    Op& op = ops.emplace_back(Op{
        .name = std::string(kPrefix) + builtin.name,
        .summary = summary_of(builtin),
        .inputs = specs_of(builtin, &Overload::parameters),
        .outputs = specs_of(builtin, &Overload::results),
        .normalize = [&builtin](Case& c) { narrow_integers(builtin, c); },
        .signature = signature,
        .variant_name = [](const Case& c) { return call_of(c).name(); },
    });
    // By their shapes alone, quaternions and transforms would be vectors.
    ParamSpec type{.name = "type", .optional = true};
    for (const auto& [kind, word] :
         {std::pair{Kind::quaternion, "quaternion"}, std::pair{Kind::transform, "transform"}}) {
      if (std::ranges::any_of(builtin.overloads,
                              [&](const Overload& each) { return takes(each, kind); }))
        type.choices.emplace_back(word);
    }
    if (builtin.overloads.size() > 1 && !type.choices.empty()) op.params.push_back(type);
  }
}

}  // namespace adjudge::math
