// The meshes, BVHs, hash grids and volumes of a launch, and the inputs that refer to them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/case.hpp"

namespace adjudge::program {

/// What a uint64 id stands for. Its tensors are the inputs NAME.PART.
struct Object {
  enum class Kind : uint8_t { mesh, bvh, grid, volume };

  std::string name;
  Kind kind;
  std::string points;  ///< The input with the points of a mesh or a grid.

  std::string part(std::string_view which) const { return name + "." + std::string(which); }
};

/// As in the param `objects`.
std::string_view name_of(Object::Kind kind);

struct Objects {
  std::vector<Object> all;       ///< Their ids count from 1.
  std::vector<std::string> ids;  ///< The inputs that hold ids.
  /// The inputs that hold groups, which stand for their roots, each with its object's name.
  std::map<std::string, std::string> roots;

  /// 0 if no object has this name.
  int64_t id_of(std::string_view name) const;
  /// Whether the input is a part of an object.
  bool owns(std::string_view input) const;
};

/// By the params `objects`, `ids` and `roots`. These two throw InputError.
Objects objects_of(const Case& c);
/// The inputs must be what the objects need, and the ids and roots must name something.
void check_objects(const Case& c, const Objects& objects);

}  // namespace adjudge::program
