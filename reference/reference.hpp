// The way in to the references. Each `reference/NAME/family.cpp` adds those of its ops.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "reference/expected.hpp"

namespace adjudge::reference {

/// A family's reference gives the outputs of a forward case, and the gradients of an adjoint one
/// (with any output that the adjoint itself sets). It may skip unwanted gradients, and takes
/// gradient buffers to start at zero.
using Reference = std::function<Expected(const Case&, const Profile&)>;
using References = std::map<std::string, Reference, std::less<>>;

/// What an implementation of this precision must give for a validated case. Unwanted gradients
/// are left out, and what the buffers held is added in.
Expected expect(const Case& c, const Profile& profile = {});

}  // namespace adjudge::reference
