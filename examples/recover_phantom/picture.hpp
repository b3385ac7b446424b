// The example's picture: radiographs and their errors side by side, as a PNG file.
#pragma once

#include <filesystem>

#include "examples/recover_phantom/scanner.hpp"

namespace adjudge::example {

/// A row for each view. From the left: the measured image, the first guess, its error, the
/// recovered image and its error. Both errors have one scale: red is too dense, and blue too thin.
void save_picture(const std::filesystem::path& file, int side, const Images& measured,
                  const Images& guess, const Images& recovered);

}  // namespace adjudge::example
