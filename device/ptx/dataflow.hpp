// The flow of control and of values through PTX functions.
#pragma once

#include "device/ptx/graph.hpp"
#include "device/ptx/syntax.hpp"

namespace adjudge::ptx {

/// Of one function, whose statements go by their indices.
class Dataflow {
 public:
  using Registers = std::vector<std::string_view>;

  explicit Dataflow(const Function& function);

  /// False if it has an indirect branch, or one name with two meanings. Nothing else then holds.
  bool understood() const { return understood_; }
  const Function& function() const { return function_; }
  const Graph& graph() const { return graph_; }
  const Statement& statement(int index) const { return function_.body[index]; }
  /// With its guard.
  const Registers& reads(int index) const { return reads_[index]; }
  const Registers& writes(int index) const { return writes_[index]; }
  /// All that write a register, anywhere, in order.
  const std::vector<int>& writers(std::string_view name) const;
  /// Those that may read the value that `writer` gives to a register.
  std::vector<int> readers(int writer, std::string_view name) const;

 private:
  Graph link();

  const Function& function_;
  bool understood_;
  Graph graph_;
  std::vector<Registers> reads_, writes_;
  std::map<std::string_view, std::vector<int>> writers_;
};

/// Whether an instruction only computes registers from registers of its own thread.
bool is_pure(const Statement& instruction);

/// A function's name, and every name that it leads to: in a call, as an address, or in a variable's
/// table.
std::set<std::string_view> names_reached(const Unit& unit, std::string_view function);

/// Whether a kernel, or a function that it can reach, may add f32 values atomically in global
/// memory, which flushes subnormals. In shared memory, and in other types, an atomic keeps them.
/// Give it the text of a module and the kernel's PTX name. What cannot be parsed counts as
/// flushing.
bool uses_flushing_atomics(std::string_view text, std::string_view entry);

}  // namespace adjudge::ptx
