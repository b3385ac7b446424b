// What every tile launch needs: tiles laid out in shared memory, a block for each matrix, and
// buffers as the kernels take them.
#pragma once

#include "device/kernels/tile/arguments.hpp"
#include "device/launch/staging.hpp"

namespace adjudge::device::tile {

namespace arguments = kernels::tile;

/// How far apart the rows of a tile lie.
enum class Pitch : uint8_t {
  odd_chunks,    ///< An odd multiple of 16 bytes: for products, and for asynchronous copies.
  odd_elements,  ///< For walking down a column.
};

class Plan {
 public:
  /// The batch is that of the op's first input, unless `batches` is given.
  explicit Plan(Staging& staging, std::optional<int64_t> batches = std::nullopt)
      : staging_(staging), batches_(batches) {}

  int64_t batches() const;
  arguments::Slot place(int64_t rows, int64_t columns, DType dtype, Pitch pitch);
  /// `threads` is how many the work can keep busy. Throws Unsupported if the tiles do not fit in
  /// shared memory, or the case asks for a launch that these kernels cannot take.
  LaunchShape shape(int64_t threads) const;

  /// Null if the case has no such input.
  arguments::Batch input(const std::string& name) const;
  arguments::Batch seed(const std::string& output) const;
  arguments::Batch output(const std::string& name) const;
  /// Null if the case has no such input, or does not want its gradient.
  arguments::Batch gradient(const std::string& input) const;
  /// The same, of any rank.
  Buffer gradient_buffer(const std::string& input) const;

 private:
  arguments::Batch result(const Buffer& buffer) const;

  Staging& staging_;
  std::optional<int64_t> batches_;
  int64_t bytes_ = 0;
};

/// Of a tensor of rank 1 to 3. Missing axes are the last ones.
arguments::Batch batch_of(const Buffer& buffer);

/// Whether two elements of a view are one in memory, as under a stride of 0.
bool overlaps_itself(const Tensor& tensor);

/// Any dtype as the kernels spell it.
std::string type_name(DType dtype);

}  // namespace adjudge::device::tile
