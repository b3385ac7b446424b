#include "reference/program/call.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace adjudge::reference::program {

std::optional<Call::Bound> Call::try_bind(const std::vector<std::string_view>& parameters,
                                          size_t required) {
  Bound bound(parameters.size());
  size_t next = 0;
  for (Argument& argument : arguments) {
    const size_t slot = argument.keyword.empty()
                            ? next++
                            : std::ranges::find(parameters, argument.keyword) - parameters.begin();
    if (slot >= bound.size() || bound[slot] != nullptr) return std::nullopt;
    bound[slot] = &argument;
  }
  if (std::count(bound.data(), bound.data() + required, nullptr) > 0) return std::nullopt;
  return bound;
}

Call::Bound Call::bind(const std::vector<std::string_view>& parameters, size_t required) {
  std::optional<Bound> bound = try_bind(parameters, required);
  if (!bound) no_overload();
  return std::move(*bound);
}

std::optional<Value> Call::take(std::string_view keyword) {
  const auto found = std::ranges::find(arguments, keyword, &Argument::keyword);
  if (found == arguments.end()) return std::nullopt;
  Value value = std::move(found->value);
  arguments.erase(found);
  return value;
}

void Call::no_overload() const {
  std::vector<std::string> types;
  types.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    require_known(argument.value);
    types.push_back(argument.keyword + (argument.keyword.empty() ? "" : "=") +
                    describe(argument.value));
  }
  fault("no overload of '{}' takes ({})", name, fmt::join(types, ", "));
}

Thread& Call::device() const {
  if (thread == nullptr) fault("'{}' works only in a kernel", name);
  return *thread;
}

}  // namespace adjudge::reference::program
