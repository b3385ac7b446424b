// Work that a worker does for a case, but that is no part of the case's time: a compile, say.
#pragma once

#include <functional>

namespace adjudge {

/// While one lives in a worker, its parent does not hold it to the timeout of a case. Elsewhere it
/// does nothing. They may nest.
class Untimed {
 public:
  /// A worker says once how to tell its parent that the clock stops, and that it runs again.
  static void tell_with(std::function<void(bool stopped)> tell);

  Untimed();
  ~Untimed();
  Untimed(const Untimed&) = delete;
  Untimed& operator=(const Untimed&) = delete;
};

}  // namespace adjudge
