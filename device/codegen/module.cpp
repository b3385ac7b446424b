#include "device/codegen/module.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "device/codegen/overwrites.hpp"
#include "device/codegen/writer.hpp"

namespace adjudge::codegen {
namespace {

constexpr const char* kNamespace = "namespace adjudge::kernels::program";

/// The functions that kernels need, each once and after those that it calls, and their entries.
class Definitions {
 public:
  Definitions(Target target, Citing citing) : target_(target), citing_(citing) {}

  void add(const Kernel& kernel) {
    const Function& function = *kernel.function;
    add(function, Pass::forward);
    if (!kernel.irreversible) add(function, Pass::reverse);
    text_ += fmt::format("struct {}_arguments {{\n  Tasks tasks;\n", function.symbol);
    for (const ValueId id : function.block.parameters)
      text_ += fmt::format("  {} {};\n", spelling_of(function[id].type), variable_of(function, id));
    text_ += fmt::format("}};\nstatic_assert(sizeof({}_arguments) == {});\n\n", function.symbol,
                         kernel.argument_bytes);
    add_entry(function, kernel.forward_entry(), Pass::forward);
    if (kernel.irreversible) {
      text_ += fmt::format("// No adjoint: {}\n\n", as_comment(*kernel.irreversible));
    } else {
      add_entry(function, kernel.adjoint_entry(), Pass::reverse);
    }
  }

  const std::string& text() const { return text_; }

 private:
  void add(const Function& function, Pass pass) {
    if (!done_.insert(symbol_of(function, pass)).second) return;
    const Written written = write(function, pass, reversals_, citing_);
    for (const auto& [callee, its_pass] : written.callees) add(*callee, its_pass);
    text_ += written.text + "\n";
  }

  void add_entry(const Function& function, const std::string& entry, Pass pass) {
    std::string call = symbol_of(function, pass) + "(task";
    for (const ValueId id : function.block.parameters) call += ", in." + variable_of(function, id);
    if (target_ == Target::cpu) {
      text_ += fmt::format(
          "extern \"C\" void {}(const {}_arguments& in, long long index) {{\n"
          "  const Task task{{in.tasks, index}};\n"
          "  {});\n}}\n\n",
          entry, function.symbol, call);
      return;
    }
    if (function.block_size > 0) {
      text_ += fmt::format(
          "// Launch with blocks of {} threads and {} bytes of dynamic shared memory.\n",
          function.block_size, function.shared_bytes);
    }
    text_ += fmt::format(
        "extern \"C\" __global__ void {}{}(const {}_arguments in) {{\n"
        "  for_each_task(in.tasks, [&](const Task& task) {{ {}); }});\n}}\n\n",
        function.block_size > 0 ? "__launch_bounds__(kBlock) " : "", entry, function.symbol, call);
  }

  Target target_;
  Citing citing_;
  Reversals reversals_;
  std::set<std::string> done_;
  std::string text_;
};

/// The initialiser of a kernel's Footprint, for the tape.
std::string footprint_of(const Kernel& kernel) {
  const auto use = [&](size_t index, const Access& access) {
    const Parameter& array = kernel.parameters[index];
    return fmt::format("{{{}, {}, {}, {}, {}}}", as_literal(array.name), as_literal(access.place()),
                       array.offset, array.type.rank, bytes_of(*array.type.element));
  };
  const auto list = [](const char* name, const std::vector<std::string>& items) {
    return fmt::format("\n     // {}\n     {{{}}}", name, fmt::join(items, ",\n      "));
  };
  const Accesses accesses = accesses_of(*kernel.function);
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  std::vector<std::string> sequences;
  reads.reserve(accesses.reads.size());
  writes.reserve(accesses.writes.size());
  sequences.reserve(accesses.sequences.size());
  for (const auto& [index, access] : accesses.reads) reads.push_back(use(index, access));
  for (const auto& [index, access] : accesses.writes) writes.push_back(use(index, access));
  for (const Sequence& pair : accesses.sequences) {
    sequences.push_back(fmt::format("{{{}, {}}}", use(pair.read_parameter, pair.read),
                                    use(pair.written_parameter, pair.write)));
  }
  return fmt::format("{{{},{},{},{}}}", as_literal(kernel.function->name), list("Reads.", reads),
                     list("Writes.", writes), list("Reads that a write may follow.", sequences));
}

std::string launcher_of(const Kernel& kernel) {
  const Function& function = *kernel.function;
  std::string types = function.symbol + "_arguments";
  std::string names;
  for (const Parameter& parameter : kernel.parameters) {
    types += ", " + spelling_of(parameter.type);
    names += ", " + identifier_of(parameter.name);
  }
  const bool is_blocked = kernel.irreversible && function.wants_adjoint;
  return fmt::format(
      "// {0}_kernel.launch([tape,] dim{1})\n"
      "const Kernel<{2}> {0}_kernel{{\n    {3}, {4}, {5}, {6}, {7},\n    {8}}};\n\n",
      function.symbol, names, types, kernel.forward_entry(),
      kernel.irreversible ? "nullptr" : kernel.adjoint_entry(),
      is_blocked ? as_literal(*kernel.irreversible) : "nullptr", function.block_size,
      function.shared_bytes, footprint_of(kernel));
}

/// All passes of a function take the same parameters, and few use them all.
std::string without_unused_warnings(Target target, const std::string& code) {
  if (target == Target::cuda) {
    return "#pragma nv_diagnostic push\n#pragma nv_diag_suppress 177, 550  // Unused names.\n\n" +
           code + "#pragma nv_diagnostic pop\n\n";
  }
  return "#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n"
         "#pragma GCC diagnostic ignored \"-Wunused-variable\"\n"
         "#pragma GCC diagnostic ignored \"-Wunused-but-set-variable\"\n\n" +
         code + "#pragma GCC diagnostic pop\n\n";
}

/// Code that NVRTC, which has no host side, must pass over.
std::string for_host(Target target, const std::string& code) {
  return target == Target::cuda ? "#ifndef __CUDACC_RTC__\n" + code + "#endif\n" : code;
}

}  // namespace

std::string write_module(const std::vector<Kernel>& kernels, Target target, Launching launching) {
  const bool by_user = launching == Launching::by_user;
  Definitions definitions(target, by_user ? Citing::comments : Citing::directives);
  std::set<std::string> headers{"program/task.cuh"};
  std::string launchers;
  int block_size = 0;
  for (const Kernel& kernel : kernels) {
    definitions.add(kernel);
    if (by_user) launchers += launcher_of(kernel);
    headers.insert(kernel.function->headers.begin(), kernel.function->headers.end());
    block_size = std::max(block_size, kernel.function->block_size);
  }
  const std::string file = as_comment(kernels.at(0).function->module->file);
  std::string text = fmt::format(
      "// Generated by adjudge compile from {}.\n// It needs {}.\n"
      "// The library comes first. Search for \"The kernels\" to skip it.\n",
      file, target == Target::cuda ? "C++17, and nvcc or NVRTC with -default-device" : "C++17");
  for (const std::string& header : headers) text += fmt::format("#include \"{}\"\n", header);
  if (by_user) text += for_host(target, "#include \"program/launch.hpp\"\n");
  text += fmt::format("\n// The kernels of {}.\n{} {{\n\n", file, kNamespace);
  if (block_size > 0) text += fmt::format("constexpr int kBlock = {};\n\n", block_size);
  text += by_user ? without_unused_warnings(target, definitions.text()) : definitions.text();
  if (by_user) text += for_host(target, launchers);
  return text + fmt::format("}}  // {}\n", kNamespace);
}

}  // namespace adjudge::codegen
