// The options of `adjudge check` that judge the kernels of a user's source file.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "properties/suites/catalogue.hpp"

namespace adjudge::cli {

struct UserKernels {
  std::string file;
  std::vector<std::string> binds;
  std::string dim;
  uint64_t tile_block = 0;
  std::vector<std::string> shapes;
  std::vector<std::string> ranges;
  std::string imports;  ///< After `select`: the text of the other files that were read.

  std::vector<Option> options();
  /// Throws InputError for one of these options without --kernel.
  bool are_chosen() const;
  /// On the inputs of the case files, or on generated ones if there are none.
  std::vector<properties::Property> select(const std::vector<std::string>& cases,
                                           const std::vector<std::string>& patterns,
                                           const std::string& python);
};

}  // namespace adjudge::cli
