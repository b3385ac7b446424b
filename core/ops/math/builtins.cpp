#include "core/ops/math/builtins.hpp"

#include <algorithm>
#include <map>

#include "core/io/text.hpp"
#include "core/ops/math/rows.hpp"

namespace adjudge::math {
namespace {

/// "delta:s/0.5..3=1", or for the only result just "s".
Parameter parse_parameter(std::string text, const std::string& generic) {
  static const std::map<std::string, Domain> domains{
      {"positive", Domain::positive}, {"angle", Domain::angle},
      {"unit", Domain::unit},         {"symmetric", Domain::symmetric},
      {"rotation", Domain::rotation}, {"scaled_rotation", Domain::scaled_rotation},
      {"axis", Domain::axis},         {"truth", Domain::truth}};
  const auto take_after = [&](char mark) {
    const size_t at = text.find(mark);
    const std::string rest = at == std::string::npos ? "" : text.substr(at + 1);
    text = text.substr(0, at);
    return rest;
  };
  Parameter parameter;
  if (const std::string fallback = take_after('='); !fallback.empty())
    parameter.fallback = std::stod(fallback);
  const std::string domain = take_after('/');
  if (const size_t dots = domain.find(".."); dots != std::string::npos) {
    parameter.domain = Domain::interval;
    parameter.low = std::stod(domain.substr(0, dots));
    parameter.high = std::stod(domain.substr(dots + 2));
  } else if (!domain.empty()) {
    parameter.domain = domains.at(domain);
  }
  const std::vector<std::string> parts = split(text, ":");
  parameter.name = parts.size() == 1 ? "out" : parts[0];
  parameter.pattern = parts.back() == "T" ? generic : parts.back();
  return parameter;
}

std::vector<Overload> overloads_of(const Row& row) {
  const size_t end = row.signatures.find(" for ");
  std::vector<Overload> overloads;
  for (const std::string& signature : split(row.signatures.substr(0, end), "|")) {
    const bool is_generic = signature.find(":T") != std::string::npos;
    for (const std::string& generic :
         split(is_generic ? row.signatures.substr(end + 5) : "T", " ")) {
      Overload& overload = overloads.emplace_back(
          Overload{.header = "math/" + std::string(row.header) + ".cuh", .traits = row.traits});
      std::vector<Parameter>* side = &overload.parameters;
      for (const std::string& word : split(signature, " ")) {
        if (word == "->") side = &overload.results;
        if (word != "->" && !word.empty()) side->push_back(parse_parameter(word, generic));
      }
    }
  }
  return overloads;
}

void add_row(std::vector<Builtin>& table, const Row& row) {
  const std::vector<Overload> overloads = overloads_of(row);
  const Kind result = overloads.front().results.front().kind();
  const std::vector<std::string> names = split(row.names, " ");
  const std::vector<std::string> torch =
      row.traits.torch == "*" ? names : split(row.traits.torch, " ");
  for (size_t i = 0; i < names.size(); ++i) {
    auto builtin = std::ranges::find(table, names[i], &Builtin::name);
    if (builtin == table.end())
      builtin = table.insert(builtin, {names[i], std::string(row.summary)});
    builtin->overloads.insert(builtin->overloads.end(), overloads.begin(), overloads.end());
    builtin->differentiable = result != Kind::integer;
    if (!row.traits.torch.empty()) builtin->torch = torch.at(i);
    if (row.traits.has(kConstructs) && result == Kind::scalar)
      builtin->converts_to = parse_dtype("f" + names[i].substr(std::string_view("float").size()));
  }
}

using Extents = std::map<char, int>;

Type type_of(const Parameter& parameter, const Extents& extents) {
  const auto extent = [&](size_t axis) {
    const char letter = parameter.pattern.at(axis + 1);
    return letter <= '9' ? letter - '0' : extents.at(letter);
  };
  switch (parameter.kind()) {
    case Kind::vector:
      return vector_type(extent(0));
    case Kind::matrix:
      return matrix_type(extent(0), extent(1));
    case Kind::quaternion:
      return kQuaternion;
    case Kind::transform:
      return kTransform;
    default:
      return {parameter.kind()};
  }
}

}  // namespace

Shape Type::shape() const {
  if (kind == Kind::scalar || kind == Kind::integer) return {};
  return kind == Kind::matrix ? Shape{rows, columns} : Shape{rows};
}

std::string Type::name() const {
  constexpr const char* kNames[] = {"scalar", "int", "vec", "mat", "quat", "transform"};
  std::string text = kNames[static_cast<int>(kind)];
  if (kind == Kind::vector || kind == Kind::matrix) text += std::to_string(rows);
  if (kind == Kind::matrix) text += "x" + std::to_string(columns);
  return text;
}

Kind Parameter::kind() const {
  return static_cast<Kind>(std::string_view("sivmqx").find(pattern.front()));
}

const std::vector<Builtin>& builtins() {
  static const std::vector<Builtin> all = [] {
    std::vector<Builtin> table;
    for (const Row& row : kRows) add_row(table, row);
    return table;
  }();
  return all;
}

const Builtin* find_builtin(std::string_view name) {
  const auto found = std::ranges::find(builtins(), name, &Builtin::name);
  return found == builtins().end() ? nullptr : &*found;
}

std::optional<Resolution> resolve(const Overload& overload, std::span<const Type> arguments) {
  if (!std::ranges::equal(arguments, overload.parameters, {}, &Type::kind, &Parameter::kind))
    return std::nullopt;
  Extents extents;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = overload.parameters[i];
    for (size_t axis = 1; axis < parameter.pattern.size(); ++axis)
      extents.emplace(parameter.pattern[axis],
                      axis == 1 ? arguments[i].rows : arguments[i].columns);
    if (type_of(parameter, extents) != arguments[i]) return std::nullopt;
  }
  Resolution resolution{&overload};
  for (const Parameter& result : overload.results)
    resolution.results.push_back(type_of(result, extents));
  return resolution;
}

std::optional<Resolution> resolve(const Builtin& builtin, std::span<const Type> arguments) {
  for (const Overload& overload : builtin.overloads) {
    if (std::optional<Resolution> resolution = resolve(overload, arguments)) return resolution;
  }
  return std::nullopt;
}

Type instance_of(const Parameter& parameter, int n, int r, int c, int k) {
  return type_of(parameter, {{'N', n}, {'R', r}, {'C', c}, {'K', k}});
}

}  // namespace adjudge::math
