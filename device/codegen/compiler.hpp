// Compiles the kernels of a Warp source file to CUDA or C++, with their adjoints. See
// docs/compiler.md.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/codegen/ir.hpp"

namespace adjudge::codegen {

enum class Target : uint8_t { cuda, cpu };

struct Options {
  Target target = Target::cuda;
  /// Python expressions that replace names: a factory's arguments, constants, and the types of a
  /// generic kernel's parameters.
  std::map<std::string, std::string> binds;
  /// The threads that share tiles, from 1 to 1024. On the CPU it is always 1.
  int block_size = 256;
  /// The type of a generic parameter that `binds` leaves open, given its name and annotation.
  TypeGuess guess_type;
  /// Unrolls the loops that Warp does, and no others, for an analysis of what Warp would do.
  bool unrolls_as_warp = false;
};

/// Where an argument lies in a kernel's struct of arguments, which starts with its Tasks.
struct Parameter {
  std::string name;  ///< A struct is one parameter for each field: "body.mass".
  Type type;
  size_t offset;
};

struct Kernel {
  std::shared_ptr<const Function> function;
  std::vector<Parameter> parameters;
  size_t argument_bytes = 0;
  /// Why it has no adjoint, if it has none.
  std::optional<std::string> irreversible;

  std::string forward_entry() const { return function->symbol + "_forward"; }
  std::string adjoint_entry() const { return function->symbol + "_adjoint"; }
};

class Unit;

class Compiler {
 public:
  /// `file` is only for messages. Throws InputError if the source or a bind is not valid Python.
  Compiler(std::string_view source, const std::string& file, const Options& options);
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  ~Compiler();

  /// In the order of the file. One that is in a factory function is "factory.kernel".
  std::vector<std::string> kernel_names() const;
  /// The definitions that a later one of the same name replaces, each as "kernel@LINE".
  std::vector<std::string> replaced_names() const;
  /// A diagnostic for each kernel that is made in a way which the compiler does not follow.
  std::vector<std::string> strays() const;
  /// The factories' names may be left out where that is clear. Throws InputError with a diagnostic.
  Kernel compile(const std::string& name);
  /// Throws InputError for a bind on which none of the kernels compiled so far depends.
  void require_binds_used() const;

 private:
  struct Found;

  std::unique_ptr<Unit> unit_;
  std::vector<Found> found_;
  std::map<std::string, size_t> by_name_;
  std::set<const syntax::Statement*> compiled_;
  Options options_;
};

/// The builtins that kernels may call, without "wp.".
std::vector<std::string> builtin_names();

}  // namespace adjudge::codegen
