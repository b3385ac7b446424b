#include "core/model/case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"

namespace adjudge {
namespace {

template <class T>
const T& param_as(const Params::Map& values, std::string_view name, std::string_view expected) {
  const auto found = values.find(name);
  if (found == values.end()) throw InputError(fmt::format("param '{}' is missing", name));
  const T* value = std::get_if<T>(&found->second);
  if (value == nullptr) throw InputError(fmt::format("param '{}' must be {}", name, expected));
  return *value;
}

}  // namespace

std::string_view name_of(Direction direction) {
  return direction == Direction::forward ? "forward" : "adjoint";
}

bool Params::flag(std::string_view name) const {
  return param_as<bool>(values_, name, "true or false");
}

int64_t Params::integer(std::string_view name) const {
  return param_as<int64_t>(values_, name, "an integer");
}

const std::string& Params::text(std::string_view name) const {
  return param_as<std::string>(values_, name, "a string");
}

const Params::Words& Params::words(std::string_view name) const {
  return param_as<Words>(values_, name, "a list of strings");
}

const Tensor& Case::input(std::string_view name) const {
  const auto found = inputs.find(name);
  if (found == inputs.end()) throw InputError(fmt::format("{} needs the input '{}'", op, name));
  return found->second;
}

const Tensor* Case::seed(std::string_view output) const {
  if (!seeds) return nullptr;
  const auto found = seeds->find(output);
  return found == seeds->end() ? nullptr : &found->second;
}

bool Case::has_zero_seeds() const {
  const auto is_zero = [](const auto& seed) {
    const Tensor& tensor = seed.second;
    if (tensor.is_lazy())
      return tensor.patches().empty() && tensor.storage() == Bytes(tensor.storage().size());
    for (int64_t scalar = 0; scalar < tensor.scalar_count(); ++scalar) {
      if (tensor.at(scalar) != 0) return false;
    }
    return true;
  };
  return seeds && std::ranges::all_of(*seeds, is_zero);
}

bool Case::wants_gradient(std::string_view input) const {
  return seeds && (!wants || wants->contains(input));
}

Case Case::forward() const {
  return {.op = op, .variant = variant, .params = params, .inputs = inputs, .launch = launch};
}

}  // namespace adjudge
