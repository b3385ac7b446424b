// Makes up the meshes, BVHs, hash grids and volumes that a kernel's ids stand for.
#pragma once

#include "core/model/case.hpp"
#include "properties/suites/program/object_uses.hpp"

namespace adjudge::properties::program {

struct Given;

class ObjectMaker {
 public:
  /// What `given` says of an argument stays as it is.
  ObjectMaker(const Given& given, const std::vector<reference::program::Leaf>& leaves)
      : given_(given), leaves_(leaves) {}

  /// Takes over the objects of another case.
  void start_from(const Case& c);
  /// Whether it was an object that the kernel wanted otherwise, and that can be changed.
  bool supply(const reference::program::Need& need);
  /// To a case that has its `dim`, and numbers for all arguments. Those that are ids change.
  void add_to(Case& c, uint64_t seed);

 private:
  void declare(const Case& c);
  void make(const adjudge::program::Object& object, const Case& c, uint64_t seed);
  void settle_ids(Case& c, const adjudge::program::Objects& objects) const;

  const Given& given_;
  const std::vector<reference::program::Leaf>& leaves_;
  std::optional<Params> params_;  ///< `objects`, `ids` and `roots`.
  TensorMap kept_;                ///< Of the case that it started from, and what it has made.
  std::map<std::string, ObjectUse> uses_;                ///< By object, if it is made here.
  std::map<std::string, std::vector<int64_t>> choices_;  ///< By input: its ids, or its groups.
  std::map<std::string, language::Type> voxels_;
};

}  // namespace adjudge::properties::program
