// CUDA arrays, as copies see them: an emulator buffer of rows, with no gaps between them.
#pragma once

#include <algorithm>

#include "device/substitutes/base/objects.hpp"

namespace adjudge::substitutes {

/// Both a CUarray and a cudaArray_t. Each level of a mipmapped array is one too. Its buffer is
/// freed with its handle, so work that runs later should keep the address, and not the array.
struct Array : Object {
  ~Array() override;
  std::string leak() const override { return is_level ? "" : "an array"; }

  uint64_t row_bytes() const { return element_bytes * shape.Width; }
  uint64_t rows() const { return std::max<uint64_t>(shape.Height, 1); }
  /// Its depth, its layers, or the faces of its cubes.
  uint64_t slices() const { return std::max<uint64_t>(shape.Depth, 1); }
  uint64_t bytes() const { return row_bytes() * rows() * slices(); }

  CUDA_ARRAY3D_DESCRIPTOR shape{.Format = CU_AD_FORMAT_FLOAT};
  uint64_t element_bytes = 0;
  uint64_t address = 0;  ///< Of the first row of the first slice.
  bool is_level = false;
};

struct MipmappedArray : Object {
  ~MipmappedArray() override;
  std::string leak() const override { return "a mipmapped array"; }

  std::vector<std::shared_ptr<Array>> levels;
};

/// Each reports and refuses an array that was freed, and refuses any other handle of another kind.
Array& array_of(const void* handle);
MipmappedArray& mipmapped_array_of(const void* handle);

}  // namespace adjudge::substitutes
