// What the names of a module stand for, and its pool of constants.
#pragma once

#include <unordered_map>

#include "device/emulator/program.hpp"

namespace adjudge::emulator {

struct Symbol {
  enum class Kind : uint8_t { reg, variable, function, label, targets };

  Kind kind = Kind::variable;
  Space space = Space::generic;
  Type type = Type::b8;
  bool in_frame = false;  ///< The address counts from the running call's local slot.
  bool skewed = false;    ///< A shared variable whose address only the launch knows.
  bool external = false;  ///< Another module would have to define it.
  bool loaded = false;    ///< A loader has placed it, so it is none of Program::variables.
  uint32_t elements = 1;  ///< A vector register is this many in a row.
  uint64_t address = 0;
  uint32_t bytes = 0;
  uint32_t index = 0;  ///< Of the register, function or label.
  uint32_t range = 0;  ///< How many registers share this name as their prefix.
  const ptx::Statement* targets = nullptr;
};

using Scope = std::unordered_map<std::string_view, Symbol>;

/// The state that the functions of a module share while they are decoded.
class Linker {
 public:
  Linker(Program& into, bool fused, int target)
      : program(into), fuse(fused), architecture(target) {}

  /// Gives a .global, .const or .shared variable its window or slot.
  Symbol place(const ptx::Variable& variable);
  /// Works out the variable's first bytes, once the names that they use are known.
  void initialise(const ptx::Variable& variable, const Symbol& symbol);
  /// Records that `user` names the symbol.
  void note_use(const Symbol& symbol, Function& user);
  /// The address of what the driver gives a cooperative launch.
  uint64_t grid_workspace();
  /// The same bits in every lane.
  Operand constant(uint64_t bits, Width width);

  Program& program;
  const bool fuse;
  const int architecture;
  Scope globals;
  std::unordered_map<std::string_view, std::vector<uint32_t>> parameter_sizes;  ///< Of functions.
  /// Stands for the initialisers, whose function pointers any kernel may follow.
  Function initialisers;

 private:
  std::unordered_map<uint64_t, Operand> constants_[3];
};

}  // namespace adjudge::emulator
