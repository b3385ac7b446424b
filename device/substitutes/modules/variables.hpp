// The memory of a module's variables. Each is an allocation, as if the program had made it.
#pragma once

#include <map>

#include "device/ptx/library.hpp"

namespace adjudge::substitutes {

struct Variable {
  uint64_t address = 0;
  uint64_t bytes = 0;
};

class Variables {
 public:
  Variables() = default;
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;
  ~Variables();

  /// The first use allocates it. `address_of` places what its initialiser names.
  Variable of(const ptx::Library& code, const ptx::Library::Symbol& symbol,
              const ptx::Library::Addresses& address_of);
  /// Gives the managed ones their first values again.
  void restore_managed();

 private:
  struct Placed : Variable {
    const void* allocation = nullptr;
    std::vector<std::byte> initial;  ///< Of a managed one.
  };

  std::map<const ptx::Library::Symbol*, Placed> placed_;
};

}  // namespace adjudge::substitutes
