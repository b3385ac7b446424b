// The ranges of memory that a copy or a fill names, and what can be wrong with them.
#pragma once

#include "device/substitutes/memory/allocations.hpp"

namespace adjudge::substitutes {

enum class Where : uint8_t {
  pageable,
  pinned,  ///< Or registered.
  managed,
  device,
};
/// An address that holds nothing is the device's if no host could have it.
Where where_is(uint64_t address);

/// The call of the program's that asked for some work.
struct Caller {
  std::string name = call_name();
  Site site = call_site();
  bool is_kernel = false;  ///< Then it may use the heap, and cannot use pageable memory.

  /// "main.cu:9: `title`: cudaMemcpy `what`"
  Finding finding(const std::string& kind, const std::string& title, const std::string& what) const;
};

struct Shape {
  uint64_t width = 0;  ///< In bytes.
  uint64_t height = 1;
  uint64_t depth = 1;

  bool is_empty() const { return width == 0 || height == 0 || depth == 0; }
};

/// Where the rows of a shape lie.
struct Rows {
  uint64_t address = 0;
  uint64_t pitch = 0;
  uint64_t slice_pitch = 0;

  uint64_t row(uint64_t y, uint64_t z) const { return address + y * pitch + z * slice_pitch; }
  /// From the first byte to the last, or UINT64_MAX.
  uint64_t span(const Shape& shape) const;
};

enum class Doing : uint8_t { reads, writes };
enum class Moment : uint8_t {
  call,  ///< A graph's memory need not be alive yet.
  run,
};

/// Reports a range that is freed or out of bounds, and gives false. Of pageable memory only the
/// first page is known.
bool check_range(const Caller& caller, Doing doing, uint64_t address, uint64_t bytes,
                 Moment moment);
/// The same, and pageable memory is at fault too.
bool check_device_range(const Caller& caller, Doing doing, uint64_t address, uint64_t bytes,
                        Moment moment);
/// How many of a checked range's bytes lie in its first buffer. Mappings may follow one another.
uint64_t first_piece(uint64_t address, uint64_t bytes);

/// Reports unwritten bytes among those that a copy brings to the host, unless they are harmless.
void check_written(const Caller& caller, const Rows& from, const Shape& shape);

}  // namespace adjudge::substitutes
