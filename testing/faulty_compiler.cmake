# cmake -D FOLDER=device/codegen -D OUTPUT=FILE -P faulty_compiler.cmake
# Writes all of the kernel compiler as one source file, with faults planted in it. Each takes effect
# in the program of its name, such as adjudge-G05.
file(GLOB sources "${FOLDER}/*.cpp")
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
set(text [[
#include <cerrno>
#include <string_view>
static bool planted(std::string_view fault) {
  return std::string_view(program_invocation_short_name).ends_with(fault);
}
]])
foreach(source IN LISTS sources)
  file(READ "${source}" part)
  string(APPEND text "${part}")
endforeach()

function(plant fault before after)
  string(FIND "${text}" "${before}" first)
  string(FIND "${text}" "${before}" last REVERSE)
  if(first EQUAL -1 OR NOT first EQUAL last)
    message(FATAL_ERROR "${fault}: the compiler must have this exactly once: ${before}")
  endif()
  string(REPLACE "${before}" "${after}" text "${text}")
  set(text "${text}" PARENT_SCOPE)
endfunction()

# The store to one component of an element has no adjoint.
plant(G01 "if (base.is_place()) return select_in_place(builder, base, step);" [[
if (base.is_place()) {
  Operand part = select_in_place(builder, base, step);
  if (planted("G01") && base.id >= 0) part.poison = "component";
  return part;
}]])
plant(G01 "if (value.type.is_differentiable())"
  "if (value.type.is_differentiable() && place.poison.empty())")

# A side of a conditional expression loads an element by a route with no adjoint.
plant(G05 "[&] { return value_of(node[1]); }" [[[&] {
  const Operand side = reference_to(node[1]);
  if (!planted("G05") || !side.is_place()) return load(builder_, side);
  return builder_.emit(Op::load, {"load($0)"}, {side}, *side.type.element);
}]])

# The reverse pass does not replay a runtime loop for the code after it.
plant(G07 "    forward(body, part);" [[
  if (planted("G07") && pass_ != Pass::forward) line("break;");
  forward(body, part);]])

# A call runs the first overload that was compiled, whatever the element type of its array.
plant(G08 "  if (functions_.contains(&source)) return functions_.at(&source);" [[
  if (functions_.contains(&source)) return functions_.at(&source);
  for (const auto& [other, lowered] : functions_) {
    if (!planted("G08") || other->name != source.name) continue;
    auto* mixed = new language::Function(*other);
    mixed->variables[0].type = source.variables[0].type;
    mixed->name += "_mixed";
    return lower(*mixed);
  }]])

# The overwrite analysis does not count atomics as writes.
plant(G09 "if (instruction.writes_memory()) note_write("
  [[if (planted("G09") ? instruction.op == Op::store : instruction.writes_memory()) note_write(]])

# A kernel's `return` ends the thread, and with it the grid-stride loop.
plant(L01 "      builder_.return_with(" [[
if (planted("L01") && source_.is_kernel)
  builder_.emit(Op::effect, {"asm volatile(\"exit;\")"}, {}, Type::nothing());
builder_.return_with(]])

file(WRITE "${OUTPUT}" "${text}")
