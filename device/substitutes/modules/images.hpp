// Finds the PTX in what a program loads: text, a fat binary, or what a link has made.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace adjudge::substitutes {

struct DamagedImage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Image {
  /// Each of these throws DamagedImage. The first is for an image that must tell its own size.
  void add(const void* start);
  void add(std::string_view bytes);
  /// An image that `add` takes.
  std::string packed() const;

  std::vector<std::string> texts;
  /// If some code has no PTX for this GPU: "has no PTX", and how to rebuild it.
  std::string lack;
};

/// What Image::lack says of code whose oldest PTX is for `target`, or that has none if that is 0.
std::string lack_of_ptx(int target);

}  // namespace adjudge::substitutes
