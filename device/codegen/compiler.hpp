// Compiles the kernels of a Warp source file to CUDA or C++, with their adjoints. See
// docs/compiler.md.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/language/source_file.hpp"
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
  std::function<Type(const std::string&, const Type&)> guess_type;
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
  /// The file has its binds already.
  Compiler(std::shared_ptr<const language::SourceFile> file, const Options& options);
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  ~Compiler();

  const language::SourceFile& file() const { return *file_; }
  /// These throw InputError with a diagnostic.
  Kernel compile(const language::Kernel& kernel);
  Kernel compile(const std::string& name) { return compile(file_->find(name)); }
  /// Throws InputError for a bind on which none of the kernels compiled so far depends.
  void require_binds_used() const;

 private:
  /// The type that a bind or a guess gives a generic parameter.
  Type instance_of(const std::string& parameter, const Type& annotation) const;

  Options options_;
  std::shared_ptr<const language::SourceFile> file_;
  std::unique_ptr<Unit> unit_;
  syntax::Definitions compiled_;
};

}  // namespace adjudge::codegen
