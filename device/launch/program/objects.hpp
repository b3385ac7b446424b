// Builds a case's meshes, BVHs, hash grids and volumes on a device.
#pragma once

#include <functional>

#include "core/language/type.hpp"
#include "core/ops/program/objects.hpp"
#include "device/kernels/program/arguments.hpp"
#include "device/launch/staging.hpp"

namespace adjudge::device::program {

/// Between the ids and roots of a case and those on the device.
class StagedObjects {
 public:
  /// Stages an input as an array of this element, with its gradient.
  using StageArray = std::function<kernels::program::Layout(const std::string& name,
                                                            const language::Type& element)>;

  StagedObjects() = default;
  StagedObjects(const adjudge::program::Objects& objects, Staging& staging,
                const StageArray& stage);

  Address address_of(int64_t id) const { return ids_.at(id); }
  /// Nothing if the input holds neither ids nor roots.
  std::optional<Tensor> on_device(const std::string& name, const Tensor& input) const;
  /// Turns those in the outputs back.
  void restore(Outputs& outputs) const;
  /// Adds the values of the volumes that are results.
  void read_volumes(Staging& staging, Outputs& outputs) const;

 private:
  using Numbering = std::map<int64_t, int64_t>;

  struct Stored {
    Address address;
    std::vector<int64_t> offsets;  ///< Of each row of its values.
  };

  std::map<std::string, Stored> stored_;
  Numbering ids_{{0, 0}};
  std::map<std::string, Numbering> by_input_;
};

}  // namespace adjudge::device::program
