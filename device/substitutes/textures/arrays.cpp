// Arrays and mipmapped arrays.
#include "device/substitutes/textures/array.hpp"

namespace adjudge::substitutes {

Array::~Array() = default;

Array& array_of(const void* handle) { return object<Array>(handle); }

}  // namespace adjudge::substitutes
