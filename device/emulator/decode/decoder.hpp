// Turns the statements of one function into steps. Each opcode has a function in instructions/
// that takes its modifiers and operands from the Decoder, and emits steps in return.
#pragma once

#include <deque>
#include <initializer_list>

#include "device/emulator/decode/draft.hpp"
#include "device/emulator/decode/fusion.hpp"
#include "device/emulator/decode/symbols.hpp"

namespace adjudge::emulator {

/// A register or constant plus an offset, in a state space.
struct AddressOperand {
  Operand base;
  int64_t offset = 0;
  Space space = Space::generic;
};

class Decoder {
 public:
  using Names = ptx::Names;
  using Operands = std::vector<Operand>;

  Decoder(Linker& linker, const ptx::Function& source, Function& function);
  Draft decode() &&;

  // Modifiers. Each is taken once, and one that is left over is an error.

  const ptx::Statement& statement() const { return *statement_; }
  int architecture() const { return linker.architecture; }
  std::string_view opcode() const { return statement_->name; }
  bool has_modifiers() const { return !modifiers_.empty(); }
  bool accept(std::string_view modifier);
  void require(std::string_view modifier);
  /// Takes the first modifier that is among `names` and gives its index there, or -1.
  int choose(Names names);
  int require(Names names);
  /// The first type among the modifiers, without taking it.
  Type peek_type() const;
  Type type();
  Type type(std::initializer_list<Type> allowed);
  Space space();

  // Operands.

  size_t operand_count() const { return statement_->operands.size(); }
  /// Operands that the opcode's function never asks for are an error.
  const ptx::Term& term(size_t i);
  /// The parts of a {vector} of `count`. One alone may go without braces.
  std::span<const ptx::Term> elements(const ptx::Term& term, size_t count);
  /// How many parts a {vector} or a vector register has; 0 for anything else.
  size_t count_of(const ptx::Term& term) const;
  /// With `loose`, as in ld, st and cvt, the register may be wider than the type.
  Operand source(const ptx::Term& term, Type type, bool loose = false);
  Operand dest(const ptx::Term& term, Type type, bool loose = false);
  Operand source(size_t i, Type type) { return source(term(i), type); }
  Operand dest(size_t i, Type type) { return dest(term(i), type); }
  /// Operands 1 to `arity`.
  Operands all_sources(size_t arity, Type type);
  /// The elements of a vector.
  Operands sources(size_t i, size_t count, Type type, bool loose = false);
  Operands dests(size_t i, size_t count, Type type, bool loose = false);
  uint64_t integer(size_t i);
  AddressOperand address(size_t i, Space space);
  /// Of what stands between the brackets.
  AddressOperand address(const ptx::Term& inner, Space space);
  const Symbol& symbol(const ptx::Term& term, Symbol::Kind kind);
  std::optional<Symbol> find(std::string_view name) const;

  Operand temporary(Width width);
  Operand constant(uint64_t bits, Width width = Width::word) {
    return linker.constant(bits, width);
  }
  void note_index(const Operand& value, uint32_t varies) {
    draft_.indices.emplace_back(value.offset, varies);
  }
  /// The flag that add.cc sets and addc reads.
  Operand carry();
  /// The local address at which the running call's variables start.
  Operand frame_base();

  /// Where a field lies among the running call's .param variables.
  AddressOperand in_frame(const Field& field);
  /// Room there for a value that a call passes in registers.
  Field reserve_argument(uint32_t bytes);
  /// Copies registers to such a field, or back.
  void pass(const ptx::Term& value, const Field& field, bool to_field);
  /// Before a return: passes the results that are declared as registers.
  void pass_results();

  // Steps.

  /// It adds the guard and the place of the statement. The reference lasts until the next step.
  Instruction& emit(Instruction in, const Operands& dests, const Operands& sources);
  Instruction& emit(Handler run, const Operands& dests, const Operands& sources,
                    Flow flow = Flow::mixes) {
    return emit({.run = run, .flow = flow}, dests, sources);
  }
  /// Emits a step into a new register.
  Operand compute(const Instruction& in, Width width, const Operands& sources);
  Operand compute(Handler run, Width width, const Operands& sources, Flow flow = Flow::mixes) {
    return compute({.run = run, .flow = flow}, width, sources);
  }
  /// Decodes the usual form, d, a, b...: `arity` sources, and one type for all.
  Instruction& simple(Handler run, Type type, size_t arity, Flow flow = Flow::mixes);

  /// Refuses the instruction if the module's `.target` is older.
  void require_architecture(int least) const;
  [[noreturn]] void fail(const std::string& why) const;

  Linker& linker;
  Function& function;
  std::optional<Fusion> fusion;  ///< Only for the fused program.

 private:
  void open_scope(size_t first_statement);
  void declare(const ptx::Variable& variable);
  void define(std::string_view name, const Symbol& symbol, uint32_t line);
  Field reserve(const ptx::Variable& variable, uint32_t& used);
  void instruction();
  Operand register_operand(const Symbol& symbol, const ptx::Term& term, Type type,
                           bool loose) const;
  Operand shared_address(const Symbol& symbol, uint64_t offset);
  Operand address_of(const Symbol& symbol, uint64_t offset, Width width);

  struct OpenScope {
    Scope names;
    uint32_t param_bytes = 0;  ///< In use when it opened.
  };
  struct Extension {
    Operand to, from;
    bool is_signed = false;
  };

  const ptx::Function& source_;
  Draft draft_;
  std::vector<OpenScope> scopes_;
  std::vector<int64_t> labels_;  ///< The step at which each stands.
  uint32_t param_bytes_ = 0;
  uint32_t most_param_bytes_ = 0;
  uint32_t kernel_param_bytes_ = 0;
  std::optional<Operand> carry_, frame_base_;

  // The current statement.
  const ptx::Statement* statement_ = nullptr;
  std::vector<std::string_view> modifiers_;
  size_t operands_used_ = 0;
  std::optional<Operand> guard_;
  std::vector<Extension> extensions_;
  Symbol found_;
  std::deque<std::string> part_names_;
  std::deque<std::vector<ptx::Term>> parts_;
};

}  // namespace adjudge::emulator
