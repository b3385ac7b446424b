#include "reference/math/table.hpp"

#include <algorithm>

#include "core/model/error.hpp"
#include "reference/bounds/formulas.hpp"

namespace adjudge::reference::math {

const Definitions& definitions() {
  static const Definitions all = [] {
    Table table;
    add_scalars(table);
    add_linear_algebra(table);
    add_rotations(table);
    return table.definitions;
  }();
  return all;
}

const Definition& definition_of(std::string_view name) {
  const auto found = definitions().find(name);
  if (found == definitions().end()) throw CannotRun(std::string(name) + " has no formula");
  return found->second;
}

void Table::each(const std::string& name, Number (*forward)(Number), Screen screen) {
  definitions[name] = {[=](const Values& all) { return Values{map(all[0], forward)}; }, {}, screen};
}

void Table::each(const std::string& name, Number (*forward)(Number, Number)) {
  definitions[name] = {[=](const Values& all) { return Values{zip(all[0], all[1], forward)}; }};
}

std::vector<Value> call(std::string_view name, const std::vector<Value>& arguments) {
  const adjudge::math::Builtin* builtin = adjudge::math::find_builtin(name);
  if (builtin == nullptr) throw InputError("there is no builtin " + std::string(name));
  std::vector<Type> types;
  std::optional<DType> dtype;
  for (In argument : arguments) {
    types.push_back(argument.type);
    for (const Number x : argument.at) {
      if (!dtype && argument.type.kind != Kind::integer && !x.is_literal()) dtype = x.dtype();
    }
  }
  const auto resolution = resolve(*builtin, types);
  if (!resolution) {
    std::string listed;
    for (const Type& type : types) listed += (listed.empty() ? "" : ", ") + type.name();
    throw InputError(builtin->name + " does not take (" + listed + ")");
  }
  Values results = definition_of(name).forward(arguments);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].type = resolution->results[i];
    if (!dtype || results[i].type.kind == Kind::integer) continue;
    for (Number& x : results[i].at) {
      if (x.is_literal()) x = convert(x, *dtype);
    }
  }
  return results;
}

Value vec(std::vector<Number> components) {
  return {adjudge::math::vector_type(static_cast<int>(components.size())), std::move(components)};
}

Value mat(int rows, int columns, const std::function<Number(int, int)>& entry) {
  Value result{adjudge::math::matrix_type(rows, columns)};
  for (int i = 0; i < rows * columns; ++i) result.at.push_back(entry(i / columns, i % columns));
  return result;
}

Value slice(In a, int first, int count) {
  return vec({a.at.begin() + first, a.at.begin() + first + count});
}

Value join(In a, In b) {
  std::vector<Number> both = a.at;
  both.insert(both.end(), b.at.begin(), b.at.end());
  return vec(both);
}

Value map(In a, const std::function<Number(Number)>& function) {
  Value result = a;
  for (Number& x : result.at) x = function(x);
  return result;
}

Value zip(In a, In b, const std::function<Number(Number, Number)>& function) {
  Value result = a.type.kind == Kind::scalar ? b : a;
  for (size_t i = 0; i < result.at.size(); ++i)
    result.at[i] = function(a.at[i % a.at.size()], b.at[i % b.at.size()]);
  return result;
}

Value operator+(In a, In b) { return zip(a, b, std::plus()); }
Value operator-(In a, In b) { return zip(a, b, std::minus()); }
Value operator*(In a, Number scale) {
  return map(a, [=](Number x) { return x * scale; });
}

bool is_exactly(Number x, double value) {
  const traced::Comparison comparison = compare(x, value);
  return comparison.certain && std::is_eq(comparison.order);
}

bool is_finite(In a) { return std::ranges::all_of(a.at, &Number::is_finite); }

Value unspecified(In result, In a) {
  Number taint;
  for (const Number x : a.at) taint += change_of(x);
  return map(result, [=](Number x) { return traced::unspecified(x + taint); });
}

}  // namespace adjudge::reference::math
