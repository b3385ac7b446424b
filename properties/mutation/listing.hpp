// A module's PTX, parsed so that one instruction can be changed and traced to its CUDA source.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/model/mutation_record.hpp"
#include "device/emulator/ptx/syntax.hpp"

namespace adjudge::properties::mutation {

namespace ptx = emulator::ptx;
using emulator::Type;
using ptx::Statement;
using ptx::Term;

/// Its statements point into `text`, which must outlive it.
class Listing {
 public:
  explicit Listing(std::string_view text);

  const std::vector<ptx::Function>& functions() const { return unit_.functions; }
  /// The whole text with `code` in place of one instruction. Every line keeps its number.
  std::string with(const Statement& instruction, std::string_view code) const;

  struct Place {
    std::string_view path;  ///< As it was when the PTX was compiled.
    uint32_t line;
  };
  /// Where an instruction was written, then each call that it was inlined through.
  std::vector<Place> places_of(const Statement& instruction) const;

 private:
  std::string_view text_;
  ptx::Unit unit_;
  std::map<uint32_t, std::string_view> paths_;
};

/// The files of a kernels folder, read on first use.
class Sources {
 public:
  explicit Sources(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// The places of an instruction that lie in the folder, innermost first.
  std::vector<SourceLine> lines_of(const Listing& listing, const Statement& instruction);

 private:
  struct File {
    std::string name;  ///< Empty for a header from elsewhere.
    std::vector<std::string> lines;
  };
  const File& file_at(std::string_view path);

  std::filesystem::path folder_;
  std::map<std::string, File, std::less<>> files_;
};

bool has_modifier(const Statement& instruction, std::string_view modifier);
/// The last type among its modifiers, which is that of its sources. `b32` if it names none.
Type type_of(const Statement& instruction);
/// The first, which is that of its result.
Type result_type_of(const Statement& instruction);
/// Whether it is one of the special registers that give a thread's place in its launch.
bool is_launch_register(std::string_view name);

/// Without the semicolon. With `anonymous`, each register and variable is "_".
std::string to_text(const Statement& instruction, bool anonymous = false);
std::string to_text(const Term& term, bool anonymous = false);

}  // namespace adjudge::properties::mutation
