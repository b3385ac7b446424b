// Walks a function's statements: scopes, declarations, modifiers and emitted steps.
#include "device/emulator/decode/decoder.hpp"

#include <ranges>

#include "device/emulator/addresses.hpp"
#include "device/emulator/instructions/instructions.hpp"

namespace adjudge::emulator {
namespace {

using Kind = ptx::Statement::Kind;

constexpr uint32_t kMaxKernelParameterBytes = 32764;
constexpr size_t kMaxRegisters = size_t{1} << 22;

const auto& opcodes() {
  static const auto table = [] {
    std::unordered_map<std::string_view, void (*)(Decoder&)> all;
    for (const auto family :
         {arithmetic_opcodes, float_function_opcodes, bit_opcodes, video_opcodes,
          comparison_opcodes, conversion_opcodes, move_opcodes, memory_opcodes, stack_opcodes,
          atomic_opcodes, collective_opcodes, control_opcodes, texture_opcodes, matrix_opcodes,
          async_copy_opcodes, mbarrier_opcodes, tensor_map_opcodes, cluster_opcodes}) {
      for (const auto& [names, decode] : family()) {
        for (const auto name : std::views::split(names, ' '))
          all[{name.begin(), name.end()}] = decode;
      }
    }
    return all;
  }();
  return table;
}

}  // namespace

Decoder::Decoder(Linker& module, const ptx::Function& source, Function& into)
    : linker(module), function(into), source_(source) {
  if (linker.fuse) fusion.emplace(source);
  function.max_threads = source.max_threads;
  function.required_threads = source.required_threads;
  function.cluster = source.cluster;
}

Draft Decoder::decode() && {
  open_scope(0);
  const auto declare_all = [&](const auto& variables, std::vector<Field>& fields) {
    for (const ptx::Variable& variable : variables) {
      const Field field = reserve(variable, source_.entry ? kernel_param_bytes_ : param_bytes_);
      fields.push_back(field);
      if (variable.space == Space::reg) {
        if (source_.entry) reject(variable.line, "a kernel's parameters must be .param");
        declare(variable);
        continue;
      }
      const uint64_t base = source_.entry ? window_base(kParameterWindow) : slot_base(1);
      define(variable.name,
             {.space = Space::param,
              .in_frame = !source_.entry,
              .address = base + field.offset,
              .bytes = field.bytes},
             variable.line);
    }
  };
  declare_all(source_.parameters, function.parameters);
  declare_all(source_.results, function.results);
  if (kernel_param_bytes_ > kMaxKernelParameterBytes) {
    reject(source_.line, "a kernel's parameters may take at most 32764 bytes");
  }

  // Registers are passed through the frame, like any other parameter.
  const ptx::Statement outside{.line = source_.line, .name = source_.name};
  statement_ = &outside;
  for (size_t i = 0; i < source_.parameters.size(); ++i) {
    const ptx::Variable& parameter = source_.parameters[i];
    if (parameter.space != Space::reg) continue;
    pass({.kind = ptx::Term::Kind::name, .name = parameter.name}, function.parameters[i], false);
  }

  for (size_t i = 0; i < source_.body.size(); ++i) {
    statement_ = &source_.body[i];
    if (statement_->kind == Kind::instruction) {
      instruction();
    } else if (statement_->kind == Kind::declaration) {
      declare(source_.variables[statement_->variable]);
    } else if (statement_->kind == Kind::label) {
      labels_[scopes_.back().names.at(statement_->name).index] = draft_.steps.size();
      if (fusion) fusion->forget_all();
    } else if (statement_->kind == Kind::open) {
      open_scope(i + 1);
    } else if (statement_->kind == Kind::close) {
      param_bytes_ = scopes_.back().param_bytes;
      scopes_.pop_back();
    }
  }
  statement_ = &outside;
  guard_.reset();
  pass_results();
  draft_.steps.push_back({{.control = Control::ret, .line = source_.line}});
  for (int64_t at = 0; auto& [in, operands] : draft_.steps) {
    if (in.control == Control::branch) in.immediate = labels_[in.immediate] - at;
    ++at;
  }
  if (frame_base_) {
    draft_.steps.insert(
        draft_.steps.begin(),
        {{.run = read_frame_base, .dests = 1, .line = source_.line}, {*frame_base_}});
  }
  function.param_offset = round_up(function.local_bytes, 16);
  function.frame_bytes = function.param_offset + round_up(most_param_bytes_, 16);
  return std::move(draft_);
}

/// Labels can be used before they appear, so a scope starts by finding its own.
void Decoder::open_scope(size_t first_statement) {
  if (scopes_.size() > 256) reject(statement_->line, "scopes are nested too deeply");
  scopes_.push_back({{}, param_bytes_});
  int depth = 0;
  for (size_t i = first_statement; i < source_.body.size() && depth >= 0; ++i) {
    const ptx::Statement& statement = source_.body[i];
    depth += (statement.kind == Kind::open) - (statement.kind == Kind::close);
    if (depth == 0 && statement.kind == Kind::label) {
      define(statement.name, {.kind = Symbol::Kind::label, .index = uint32_t(labels_.size())},
             statement.line);
      labels_.push_back(0);
    } else if (depth == 0 && statement.kind == Kind::targets) {
      define(statement.name, {.kind = Symbol::Kind::targets, .targets = &statement},
             statement.line);
    }
  }
}

void Decoder::define(std::string_view name, const Symbol& symbol, uint32_t line) {
  if (!scopes_.back().names.emplace(name, symbol).second) {
    reject(line, "'" + std::string(name) + "' is declared twice");
  }
}

Field Decoder::reserve(const ptx::Variable& variable, uint32_t& used) {
  const Field field{uint32_t(round_up(used, variable.alignment)), uint32_t(variable.bytes)};
  used = field.offset + field.bytes;
  if (used > kMaxFrameBytes) reject(variable.line, "a thread has at most 512 KiB of local memory");
  most_param_bytes_ = std::max(most_param_bytes_, param_bytes_);
  return field;
}

Field Decoder::reserve_argument(uint32_t bytes) {
  return reserve({.line = statement_->line, .alignment = kMaxAccessBytes, .bytes = bytes},
                 param_bytes_);
}

AddressOperand Decoder::in_frame(const Field& field) {
  return {frame_base(), int64_t(slot_base(1) + field.offset), Space::local};
}

void Decoder::pass(const ptx::Term& value, const Field& field, bool to_field) {
  const size_t count = std::max<size_t>(count_of(value), 1);
  const size_t bytes = field.bytes / count;
  if (!std::has_single_bit(bytes) || bytes > 8 || field.bytes > kMaxAccessBytes) {
    fail("a register that is passed must have 1 to 16 bytes");
  }
  const auto type = Type(int(Type::b8) + std::countr_zero(bytes));
  Operands operands;
  for (const ptx::Term& part : elements(value, count)) {
    operands.push_back(to_field ? source(part, type) : dest(part, type));
  }
  to_field ? emit_store(*this, in_frame(field), operands, type)
           : emit_load(*this, operands, in_frame(field), type);
}

void Decoder::pass_results() {
  for (size_t i = 0; i < source_.results.size(); ++i) {
    const ptx::Variable& result = source_.results[i];
    if (result.space != Space::reg) continue;
    pass({.kind = ptx::Term::Kind::name, .name = result.name}, function.results[i], true);
  }
}

void Decoder::declare(const ptx::Variable& variable) {
  Symbol symbol{.space = variable.space, .type = variable.type};
  if (variable.space == Space::reg) {
    symbol.kind = Symbol::Kind::reg;
    symbol.index = draft_.registers.size();
    symbol.range = variable.range.value_or(0);
    symbol.elements = variable.elements;
    draft_.declarations[symbol.index] = &variable;
    const size_t total =
        draft_.registers.size() + size_t{std::max(symbol.range, 1U)} * variable.elements;
    if (total > kMaxRegisters) reject(variable.line, "the function has too many registers");
    draft_.registers.resize(total, width_of(variable.type));
  } else if (variable.space == Space::local || variable.space == Space::param) {
    const bool local = variable.space == Space::local;
    const Field field = reserve(variable, local ? function.local_bytes : param_bytes_);
    symbol.in_frame = true;
    symbol.address = slot_base(local ? 0 : 1) + field.offset;
    symbol.bytes = field.bytes;
  } else {
    symbol = linker.place(variable);
    linker.initialise(variable, symbol);
  }
  define(variable.name, symbol, variable.line);
}

void Decoder::instruction() {
  const auto known = opcodes().find(opcode());
  if (known == opcodes().end()) fail("the emulator does not know this instruction");
  modifiers_ = statement_->modifiers;
  operands_used_ = 0;
  guard_.reset();
  if (!statement_->guard.empty()) {
    Operand guard = source({.kind = ptx::Term::Kind::name, .name = statement_->guard}, Type::pred);
    // One that writes its own guard must not switch off its later steps.
    if (operand_count() > 0 && statement_->operands[0].kind == ptx::Term::Kind::pair) {
      guard = copy_of(*this, guard);
    }
    guard_ = guard;
  }
  const size_t first = draft_.steps.size();
  known->second(*this);
  if (!modifiers_.empty()) {
    fail("the emulator does not know the modifier ." + std::string(modifiers_[0]) + " here");
  }
  if (operands_used_ < operand_count()) fail("too many operands");
  for (const auto& [to, from, is_signed] : extensions_) {
    emit(widen_handler(is_signed), {to}, {from}, Flow::moves);
  }
  extensions_.clear();
  if (draft_.steps.size() > first) draft_.steps[first].instruction.counted = true;
}

void Decoder::fail(const std::string& why) const {
  std::string name(opcode());
  for (const std::string_view modifier : statement_->modifiers) name.append(".").append(modifier);
  reject(statement_->line, name + ": " + why);
}

void Decoder::require_architecture(int least) const {
  if (architecture() < least) fail("it needs a .target of sm_" + std::to_string(least));
}

bool Decoder::accept(std::string_view modifier) { return choose({modifier}) == 0; }

void Decoder::require(std::string_view modifier) { require(Names{modifier}); }

int Decoder::choose(Names names) {
  const auto found = std::ranges::find_first_of(modifiers_, names);
  if (found == modifiers_.end()) return -1;
  const auto index = std::ranges::find(names, *found) - names.begin();
  modifiers_.erase(found);
  return int(index);
}

int Decoder::require(Names names) {
  const int index = choose(names);
  if (index >= 0) return index;
  std::string list;
  for (const std::string_view name : names) list.append(" .").append(name);
  fail((names.size() == 1 ? "the emulator needs" : "the emulator needs one of") + list);
}

Type Decoder::peek_type() const {
  for (const std::string_view modifier : modifiers_) {
    if (const auto type = ptx::type_named(modifier)) return *type;
  }
  fail("a type is missing, or the emulator does not know it");
}

Type Decoder::type() {
  const Type type = peek_type();
  accept(name_of(type));
  return type;
}

Type Decoder::type(std::initializer_list<Type> allowed) {
  const Type found = type();
  if (std::ranges::find(allowed, found) == allowed.end()) {
    fail("the type ." + std::string(name_of(found)) + " is not supported here");
  }
  return found;
}

Space Decoder::space() {
  constexpr Space kSpaces[] = {Space::generic, Space::global, Space::constant, Space::local,
                               Space::shared,  Space::shared, Space::shared,   Space::param,
                               Space::param,   Space::param};
  return kSpaces[1 + choose({"global", "const", "local", "shared", "shared::cta", "shared::cluster",
                             "param", "param::entry", "param::func"})];
}

Operand Decoder::temporary(Width width) {
  draft_.registers.push_back(width);
  return {.offset = uint32_t(draft_.registers.size() - 1), .width = width};
}

Operand Decoder::carry() {
  if (!carry_) carry_ = temporary(Width::word);
  return *carry_;
}

Operand Decoder::frame_base() {
  if (!frame_base_) frame_base_ = temporary(Width::wide);
  return *frame_base_;
}

Instruction& Decoder::emit(Instruction in, const Operands& dests, const Operands& sources) {
  for (const Operand& dest : dests) {
    if (fusion) fusion->overwrite(dest);
  }
  in.guarded = guard_.has_value();
  in.guard = guard_.value_or(Operand{});
  in.guard_flip = statement_->guard_negated ? kAllLanes : 0;
  in.dests = dests.size();
  in.sources = sources.size();
  in.line = statement_->line;
  in.location = statement_->location;
  in.names_cluster = linker.program.knows_clusters && statement_->has("shared::cluster");
  Step& step = draft_.steps.emplace_back(in);
  step.operands.reserve(dests.size() + sources.size());
  step.operands.insert(step.operands.end(), dests.begin(), dests.end());
  step.operands.insert(step.operands.end(), sources.begin(), sources.end());
  return step.instruction;
}

Operand Decoder::compute(const Instruction& in, Width width, const Operands& sources) {
  const Operand result = temporary(width);
  emit(in, {result}, sources);
  return result;
}

Instruction& Decoder::simple(Handler run, Type type, size_t arity, Flow flow) {
  const Operands operands = all_sources(arity, type);
  return emit({.run = run, .type = type, .flow = flow}, {dest(0, type)}, operands);
}

}  // namespace adjudge::emulator
