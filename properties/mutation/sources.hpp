// Traces an instruction to the lines of source that it came from.
#pragma once

#include <filesystem>

#include "core/model/mutation_record.hpp"
#include "device/ptx/syntax.hpp"

namespace adjudge::properties::mutation {

/// Source files, read on first use.
class Sources {
 public:
  /// Those that the PTX names, but for the headers of CUDA and Triton.
  Sources() = default;
  /// Those of a kernels folder.
  explicit Sources(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Where it was written, then each call that it was inlined through, as far as in these files.
  std::vector<SourceLine> lines_of(const ptx::SourceMap& map, const ptx::Statement& instruction);

 private:
  struct File {
    std::string name;  ///< Empty for a header from elsewhere.
    std::vector<std::string> lines;
  };
  const File& file_at(const std::string& path);

  std::filesystem::path folder_;
  std::map<std::string, File> files_;
};

}  // namespace adjudge::properties::mutation
