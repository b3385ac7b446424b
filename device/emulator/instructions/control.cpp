// Branches, calls and barriers. The executor carries these out; here they are only decoded.
#include "device/emulator/addresses.hpp"
#include "device/emulator/checks/checkers.hpp"
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

using Term = ptx::Term;

void trap(Warp& warp, const Instruction& in, Mask lanes) {
  fault(warp, in, first_of(lanes),
        in.mode == 0 ? "trap" : "branch index beyond its list of targets");
}

void sleep(Warp& warp, const Instruction& /*in*/, Mask /*lanes*/) { note_sleep(warp); }

void synchronise_lanes(Warp& warp, const Instruction& in, Mask lanes) {
  Checkers* checkers = warp.block->checkers;
  if (!checkers) return;
  checkers->races.order.on_lane_barrier(warp.index, warp.as<Mask>(in.source(0)), lanes, ~warp.live);
}

Instruction& emit_control(Decoder& d, Control control, int64_t immediate = 0,
                          const Decoder::Operands& sources = {}) {
  return d.emit({.control = control, .immediate = immediate, .flow = Flow::decides}, {}, sources);
}

Instruction& emit_branch(Decoder& d, const Term& label) {
  return emit_control(d, Control::branch, d.symbol(label, Symbol::Kind::label).index);
}

void emit_trap(Decoder& d, uint32_t mode) {
  d.emit(trap, {}, {}).mode = mode;
  emit_control(d, Control::exit);
}

void decode_bra(Decoder& d) {
  d.accept("uni");
  emit_branch(d, d.term(0));
}

void decode_brx(Decoder& d) {
  d.require("idx");
  d.accept("uni");
  const Operand index = d.source(0, Type::u32);
  const ptx::Statement& list = *d.symbol(d.term(1), Symbol::Kind::targets).targets;
  for (size_t i = 0; i < list.operands.size(); ++i) {
    // A lane that the instruction's own guard leaves out keeps the false from here.
    const Operand chosen = d.temporary(Width::predicate);
    d.emit(copy_handler(Width::predicate), {chosen}, {d.constant(0, Width::predicate)}).guarded =
        false;
    d.emit(copy_handler(Width::predicate), {chosen}, {emit_equal(d, index, d.constant(i))});
    Instruction& in = emit_branch(d, list.operands[i]);
    in.guarded = true;
    in.guard = chosen;
    in.guard_flip = 0;
  }
  emit_trap(d, 1);
}

void decode_ret(Decoder& d) {
  d.accept("uni");
  d.pass_results();
  emit_control(d, Control::ret);
}

bool is_in_registers(const Decoder& d, const Term& value) {
  const auto found = d.find(value.name);
  return !found || found->kind == Symbol::Kind::reg;
}

/// `declared` are the callee's own, if it is known. They give a literal its size.
std::vector<Field> call_fields(Decoder& d, std::span<const Term> values,
                               std::span<const uint32_t> declared) {
  std::vector<Field> fields;
  for (const Term& value : values) {
    if (is_in_registers(d, value)) {
      const auto found = d.find(value.name);
      if (!found && fields.size() >= declared.size()) d.fail("an argument has no size");
      fields.push_back(d.reserve_argument(found ? size_of(found->type) * found->elements
                                                : declared[fields.size()]));
      continue;
    }
    const Symbol& variable = d.symbol(value, Symbol::Kind::variable);
    if (variable.space != Space::param || !variable.in_frame) {
      d.fail("a call passes only registers, literals and .param variables");
    }
    fields.push_back({uint32_t(variable.address - slot_base(1)), variable.bytes});
  }
  return fields;
}

/// `next` is the operand after the arguments.
void emit_call(Decoder& d, const Term& target, Call site, size_t next) {
  Decoder::Operands pointer;
  const auto found = d.find(target.name);
  if (found && found->kind == Symbol::Kind::function) {
    if (d.linker.program.functions[found->index].size == 0) {
      if (decode_system_call(d, target.name, site)) return;
      if (decode_runtime_call(d, found->index, site)) return;
      d.fail("'" + std::string(target.name) + "' is not defined in this module");
    }
    d.linker.note_use(*found, d.function);
    site.callee = int32_t(found->index);
  } else {
    pointer.push_back(d.source(target, Type::u64));
    d.term(next);  // The prototype.
  }
  emit_control(d, Control::call, std::ssize(d.linker.program.calls), pointer).work =
      2 * kMemoryWork;
  d.linker.program.calls.push_back(std::move(site));
}

void decode_call(Decoder& d) {
  d.accept("uni");
  size_t next = 0;
  const auto list = [&] {
    const bool there = next < d.operand_count() && d.term(next).kind == Term::Kind::list;
    return there ? std::span(d.term(next++).parts) : std::span<const Term>{};
  };
  const std::span results = list();
  const Term& target = d.term(next++);
  const std::span arguments = list();
  const Call site{.arguments = call_fields(d, arguments, d.linker.parameter_sizes[target.name]),
                  .results = call_fields(d, results, {})};
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (is_in_registers(d, arguments[i])) d.pass(arguments[i], site.arguments[i], true);
  }
  emit_call(d, target, site, next);
  for (size_t i = 0; i < results.size(); ++i) {
    if (is_in_registers(d, results[i])) d.pass(results[i], site.results[i], false);
  }
}

void emit_lane_barrier(Decoder& d, const Operand& members) {
  d.emit(synchronise_lanes, {}, {members}, Flow::decides).control = Control::collective;
}

void decode_barrier(Decoder& d) {
  if (d.opcode() == "bar" && d.accept("warp")) {
    d.require("sync");
    return emit_lane_barrier(d, d.source(0, Type::b32));
  }
  if (d.accept("cluster")) return decode_cluster_barrier(d);
  d.accept("cta");
  const bool aligned = d.opcode() == "bar" || d.accept("aligned");
  int kind = d.require({"sync", "arrive", "red"});
  Decoder::Operands result;
  Operand vote = d.constant(0, Width::predicate);
  if (kind == 2) {
    kind += d.require({"popc", "and", "or"});
    const Type type = d.type({BarrierKind(kind) == BarrierKind::count ? Type::u32 : Type::pred});
    result.push_back(d.dest(0, type));
    vote = d.source(std::clamp<size_t>(d.operand_count(), 3, 4) - 1, Type::pred);
  }
  const size_t first = result.size();
  const bool counts = BarrierKind(kind) == BarrierKind::arrive || d.operand_count() > 2 * first + 1;
  const Operand count = counts ? d.source(first + 1, Type::u32) : d.constant(0);
  const uint32_t mode = kind | (aligned ? kAligned : 0);
  d.emit({.control = Control::barrier, .work = 24, .mode = mode, .flow = Flow::decides}, result,
         {d.source(first, Type::u32), count, vote});
}

void decode_nanosleep(Decoder& d) { d.emit(sleep, {}, {d.source(0, d.type({Type::u32}))}); }

/// Registers are not modelled, so it only waits for its warp.
void decode_setmaxnreg(Decoder& d) {
  d.require_architecture(90);
  d.require({"inc", "dec"});
  d.require("sync");
  d.require("aligned");
  d.type({Type::u32});
  const uint64_t count = d.integer(0);
  if (count < 24 || count > 256 || count % 8 != 0) d.fail("it takes a multiple of 8, 24 to 256");
  d.emit(do_nothing, {}, {d.constant(kAllLanes)}).control = Control::collective;
}

/// A launch starts only when those that it depends on have ended.
void decode_griddepcontrol(Decoder& d) {
  d.require_architecture(90);
  d.require({"launch_dependents", "wait"});
  d.emit(do_nothing, {}, {});
}

}  // namespace

void emit_warp_barrier(Decoder& d) { emit_lane_barrier(d, d.constant(kAllLanes)); }

Opcodes control_opcodes() {
  return {{"bra", decode_bra},
          {"brx", decode_brx},
          {"call", decode_call},
          {"ret", decode_ret},
          {"exit", [](Decoder& d) { emit_control(d, Control::exit); }},
          {"trap brkpt", [](Decoder& d) { emit_trap(d, 0); }},
          {"bar barrier", decode_barrier},
          {"setmaxnreg", decode_setmaxnreg},
          {"griddepcontrol", decode_griddepcontrol},
          {"nanosleep", decode_nanosleep}};
}

}  // namespace adjudge::emulator
