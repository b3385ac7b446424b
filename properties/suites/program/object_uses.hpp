// Which of a kernel's arguments are ids of objects. A uint64 does not say, so this follows the
// operand of each builtin that takes an id back to the arguments that it can be a copy of.
#pragma once

#include "core/ops/program/objects.hpp"
#include "reference/program/program.hpp"

namespace adjudge::properties::program {

/// How a kernel uses one uint64 argument, or an array of them, as one kind of object.
struct ObjectUse {
  std::string leaf;
  adjudge::program::Object::Kind kind;
  bool has_groups = false;
  std::set<std::string> roots;  ///< The arguments that are its roots.
  // Of a grid.
  bool asks_for_points = false;  ///< By wp.hash_grid_point_id.
  language::Scalar scalar = language::Scalar::f32;
  std::string points;  ///< The array that it seems to be built over, if any.
};

/// In the order of the arguments.
std::vector<ObjectUse> object_uses(const reference::program::Program& program);

}  // namespace adjudge::properties::program
