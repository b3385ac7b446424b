// Calls of wp.func_native. No value can be foretold, but the launch must still be fit to run under
// the checkers.
#include <array>

#include "reference/program/call.hpp"

namespace adjudge::reference::program {
namespace {

/// By rank: how far each axis of a generated array reaches, since the snippet's indices are
/// unknown.
constexpr std::array<int64_t, 4> kNativeExtents{2048, 64, 32, 12};
/// Those extents are for launches of at most so many threads or blocks.
constexpr int64_t kMostNativeTasks = 128;

void hand_over(const Value& value, const Launch& launch) {
  if (const auto* record = value.as<Record>()) {
    for (const Value& field : record->fields) hand_over(field, launch);
  }
  const auto* array = value.as<Array>();
  if (array == nullptr) return;
  if (launch.demands.every_path && count_of(launch.options.dim) > kMostNativeTasks)
    throw Undetermined("too many threads would call a wp.func_native");
  for (size_t axis = 0; launch.demands.every_path && axis < array->axes.size(); ++axis)
    position_along(*array, axis, kNativeExtents.at(array->axes.size() - 1) - 1);
  for (const auto& input : launch.given.inputs) {
    if (input.first == array->name || input.first.starts_with(array->name + "."))
      launch.given_to_native->insert(input.first);
  }
}

}  // namespace

Value call_native(const Call& call) {
  const Launch& launch = call.thread.launch();
  if (!launch.integers && !launch.demands.only_thread) {
    throw OrderDecides(fmt::format("{} calls a wp.func_native, which runs only under the checkers",
                                   call.node.where.place()));
  }
  if (!launch.given_to_native) launch.given_to_native.emplace();
  for (const Value& argument : call.arguments) hand_over(argument, launch);
  return zero_of(call.node.type);
}

}  // namespace adjudge::reference::program
