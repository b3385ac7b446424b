// Each builtin is an op that applies it to every item of its inputs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "core/ops/op.hpp"
#include "core/ops/random/builtins.hpp"

namespace adjudge::random {
namespace {

/// The reference visits every item, even those of a lazy tensor.
constexpr int64_t kMostItems = int64_t{1} << 24;

struct Row {
  std::string_view name;
  std::string_view variant;
  /// A parameter is `name:type`, then perhaps `=fallback`. A type is i, u or f, for 32 bits, and
  /// then a vector's length, or [] for a table. `&state` is a state that the call advances.
  std::string_view signature;
  std::string_view summary;  ///< In a builtin's first row.
};

// clang-format off
constexpr Row kRows[] = {
    {"rand_init", "seed", "seed:i -> u", "The state that starts a stream"},
    {"rand_init", "offset", "seed:i offset:i -> u"},
    {"randi", "all", "&state -> i", "A uniform signed integer"},
    {"randi", "range", "&state low:i high:i -> i"},
    {"randu", "all", "&state -> u", "A uniform unsigned integer"},
    {"randu", "range", "&state low:u high:u -> u"},
    {"randf", "unit", "&state -> f", "A uniform float"},
    {"randf", "range", "&state low:f high:f -> f"},
    {"randn", "f32", "&state -> f", "A standard normal float"},
    {"poisson", "f32", "&state lam:f -> u", "A Poisson count with the mean lam"},
    {"sample_cdf", "f32", "&state cdf:f[] -> i", "The bin of a cumulative distribution that a draw falls in"},
    {"sample_triangle", "f32", "&state -> f2", "Uniform barycentric coordinates"},
    {"sample_unit_ring", "f32", "&state -> f2", "A uniform point on the unit circle"},
    {"sample_unit_disk", "f32", "&state -> f2", "A uniform point in the unit disk"},
    {"sample_unit_sphere_surface", "f32", "&state -> f3", "A uniform point on the unit sphere"},
    {"sample_unit_sphere", "f32", "&state -> f3", "A uniform point in the unit ball"},
    {"sample_unit_hemisphere_surface", "f32", "&state -> f3", "A uniform point on the unit sphere, with z >= 0"},
    {"sample_unit_hemisphere", "f32", "&state -> f3", "A uniform point in the unit ball, with z >= 0"},
    {"sample_unit_square", "f32", "&state -> f2", "A uniform point in the unit square about 0"},
    {"sample_unit_cube", "f32", "&state -> f3", "A uniform point in the unit cube about 0"},
    {"noise", "1d", "state:u x:f -> f", "Perlin noise"},
    {"noise", "2d", "state:u xy:f2 -> f"},
    {"noise", "3d", "state:u xyz:f3 -> f"},
    {"noise", "4d", "state:u xyzt:f4 -> f"},
    {"pnoise", "1d", "state:u x:f px:i -> f", "Periodic Perlin noise"},
    {"pnoise", "2d", "state:u xy:f2 px:i py:i -> f"},
    {"pnoise", "3d", "state:u xyz:f3 px:i py:i pz:i -> f"},
    {"pnoise", "4d", "state:u xyzt:f4 px:i py:i pz:i pt:i -> f"},
    {"curlnoise", "2d", "state:u xy:f2 octaves:u=1 lacunarity:f=2 gain:f=0.5 -> f2", "The curl of Perlin noise, summed over octaves"},
    {"curlnoise", "3d", "state:u xyz:f3 octaves:u=1 lacunarity:f=2 gain:f=0.5 -> f3"},
    {"curlnoise", "4d", "state:u xyzt:f4 octaves:u=1 lacunarity:f=2 gain:f=0.5 -> f3"},
};
// clang-format on

Parameter parameter_of(const std::string& name, const std::string& text) {
  const std::vector<std::string> parts = split(text, "=");
  const std::string& type = parts[0];
  Parameter parameter{name, type[0] == 'f' ? DType::f32 : type[0] == 'i' ? DType::i32 : DType::u32};
  parameter.is_table = type.ends_with("[]");
  if (type.size() == 2) parameter.length = type[1] - '0';
  if (parts.size() > 1) parameter.fallback = std::stod(parts[1]);
  return parameter;
}

Overload overload_in(const Row& row) {
  Overload overload{std::string(row.name), std::string(row.variant), std::string(row.summary)};
  const std::vector<std::string> words = split(row.signature, " ");
  overload.advances = words[0] == "&state";
  for (size_t i = 0; words[i] != "->"; ++i) {
    const std::vector<std::string> parts = split(words[i] == "&state" ? "state:u" : words[i], ":");
    overload.parameters.push_back(parameter_of(parts[0], parts[1]));
  }
  overload.result = parameter_of("out", words.back());
  return overload;
}

std::string form_of(const Parameter& parameter) {
  return parameter.is_table      ? "[m]"
         : parameter.length == 0 ? "[n]"
                                 : fmt::format("[n,{}]", parameter.length);
}

/// Fills in defaults, and narrows what NumPy saves as i64 and f64.
void normalize(Case& c) {
  const Overload& overload = overload_of(c);
  const std::string& first = overload.parameters[0].name;
  require_shape(c, first, {-1}, "[n]");
  for (const Parameter& parameter : overload.parameters) {
    if (!c.has_input(parameter.name))
      c.inputs[parameter.name] = Tensor::lazy(parameter.dtype, {count_of(c)}, *parameter.fallback);
    Tensor& input = c.inputs.at(parameter.name);
    if (!parameter.is_real() && is_integer(input.dtype()))
      convert(input, parameter.dtype, "input " + parameter.name);
  }
}

void check_domain(const Case& c, const Overload& overload, const Parameter& parameter) {
  const Tensor& input = c.input(parameter.name);
  const auto require = [&](const auto& holds, std::string_view rule) {
    for (int64_t i = 0; i < input.count(); ++i) {
      if (!holds(input.at(i), i))
        throw InputError(fmt::format("{}[{}] is {}; {}", parameter.name, i, input.at(i), rule));
    }
  };
  if (parameter.name == "high" && !parameter.is_real())
    require([&](double x, int64_t i) { return x > c.input("low").at(i); }, "it must exceed low");
  if (parameter.name == "lam")
    require([](double x, int64_t) { return x >= 0 && x <= kLargestRate; }, "a rate is 0 to 2^22");
  if (parameter.name == "octaves")
    require([](double x, int64_t) { return x <= kMostOctaves; }, "the limit is 32");
  if (overload.name == "pnoise" && parameter.dtype == DType::i32)
    require([](double x, int64_t) { return x > 0; }, "a period is positive");
  if (parameter.is_table && (input.count() == 0 || input.count() > kMostItems))
    throw InputError(fmt::format("'cdf' has {} bins; it may have 1 to 2^24", input.count()));
}

Signature signature(const Case& c) {
  const Overload& overload = overload_of(c);
  const int64_t count = count_of(c);
  if (count > kMostItems) throw InputError(fmt::format("{} items; the limit is 2^24", count));
  if (!c.launch.windows.empty()) throw InputError(c.op + " takes no launch.windows");
  Signature signature;
  for (const Parameter& parameter : overload.parameters) {
    const Shape shape = parameter.shape_for(parameter.is_table ? -1 : count);
    require_dtype(c, parameter.name, {parameter.dtype});
    require_shape(c, parameter.name, shape, form_of(parameter));
    check_domain(c, overload, parameter);
    if (overload.has_gradient(parameter)) signature.grads[parameter.name] = {DType::f32, shape};
  }
  signature.outputs["out"] = {overload.result.dtype, overload.result.shape_for(count)};
  if (overload.advances) signature.outputs["next"] = {DType::u32, {count}};
  return signature;
}

void add_spec(std::vector<TensorSpec>& specs, const Parameter& parameter, bool differentiable) {
  const std::string form = fmt::format("{} {}", form_of(parameter), name_of(parameter.dtype));
  const auto known = std::ranges::find(specs, parameter.name, &TensorSpec::name);
  if (known == specs.end()) {
    // `overload_of` says what is missing.
    specs.push_back(
        {parameter.name, form, differentiable,
         parameter.name != "state" && parameter.name != "seed" && parameter.name != "out"});
  } else if (known->summary.find(form) == std::string::npos) {
    known->summary += " or " + form;
  }
}

}  // namespace

bool Overload::is_differentiable() const {
  return std::ranges::any_of(parameters, [&](const Parameter& each) { return has_gradient(each); });
}

const std::vector<Overload>& overloads() {
  static const std::vector<Overload> kAll = [] {
    std::vector<Overload> all;
    for (const Row& row : kRows) all.push_back(overload_in(row));
    return all;
  }();
  return kAll;
}

const Overload& overload_of(const Case& c) {
  std::vector<std::string> forms;
  for (const Overload& overload : overloads()) {
    if (overload.op() != c.op) continue;
    std::vector<std::string> names;
    size_t given = 0;
    bool is_complete = true;
    for (const Parameter& parameter : overload.parameters) {
      names.push_back(parameter.name);
      given += c.has_input(parameter.name) ? 1 : 0;
      is_complete = is_complete && (c.has_input(parameter.name) || parameter.fallback);
    }
    if (is_complete && given == c.inputs.size()) return overload;
    forms.push_back(fmt::format("({})", fmt::join(names, ", ")));
  }
  throw InputError(fmt::format("{} takes the inputs {}", c.op, fmt::join(forms, " or ")));
}

int64_t count_of(const Case& c) {
  return c.input(c.has_input("state") ? "state" : "seed").extent(0);
}

void add_ops(std::vector<Op>& ops) {
  for (const Overload& overload : overloads()) {
    if (!overload.summary.empty()) {
      ops.push_back({.name = overload.op(),
                     .summary = overload.summary,
                     .normalize = normalize,
                     .signature = signature,
                     .variant_name = [](const Case& c) { return overload_of(c).variant; }});
      if (overload.advances) ops.back().outputs = {{"next", "[n] u32, the state afterwards"}};
    }
    for (const Parameter& parameter : overload.parameters)
      add_spec(ops.back().inputs, parameter, overload.has_gradient(parameter));
    add_spec(ops.back().outputs, overload.result, overload.result.is_real());
  }
}

}  // namespace adjudge::random
