// The layout of C++ types, which PTX has only in its debug information.
#pragma once

#include <string_view>
#include <vector>

namespace adjudge::device {

/// For the type that a kernel's pointer points to, whether each byte belongs to a member. The
/// pointer lies at `offset` in a parameter. `ptx` must be compiled with -G. Empty if it does not
/// tell, as for a void*.
std::vector<bool> member_bytes(std::string_view ptx, std::string_view entry, size_t parameter,
                               size_t offset);

}  // namespace adjudge::device
