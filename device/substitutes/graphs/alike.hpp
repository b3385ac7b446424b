#pragma once

namespace adjudge::substitutes {

/// Passes a pointer to the runtime's form of a struct or enum as one to the driver's, which has the
/// same layout.
template <class Runtime>
struct Alike {
  template <class Driver>
  operator Driver*() const {  // NOLINT(google-explicit-constructor)
    return reinterpret_cast<Driver*>(pointer);
  }
  Runtime* pointer;
};

}  // namespace adjudge::substitutes
