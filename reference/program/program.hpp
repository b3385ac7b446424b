// A source file with its host code run, and one of its kernels.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/syntax/tree.hpp"
#include "reference/program/type.hpp"

namespace adjudge::reference::program {

class Thread;
struct Overload;
class Interpreter;

/// A kernel's argument, or a field of one that is a struct: what a case gives as one input.
struct Leaf {
  std::string name;  ///< "s.field"
  /// Numeric, a texture, or an array of something numeric. It may be generic.
  Type type;
  std::string array;  ///< The array of structs that it is a field of, or else its own name.
};

class Program {
 public:
  using Binds = std::map<std::string, std::string>;

  /// Throws InputError.
  Program(std::string_view source, const std::string& file, Binds binds);
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const syntax::Module& module() const { return module_; }
  /// Every function marked as a kernel, in the file's order. One within a factory is
  /// `factory.name`.
  std::vector<std::string> kernels() const;

  /// Chooses the kernel that the rest is about, and runs its factory. Throws InputError.
  void select(const std::string& kernel);
  const syntax::Statement& definition() const;
  std::vector<Leaf> leaves() const;
  /// Throws InputError unless the inputs are the kernel's arguments, in their types.
  void check_inputs(const TensorMap& inputs) const;
  /// Runs the kernel as this thread, on the current tape. Many threads may call this at once.
  void run(Thread& thread) const;

 private:
  syntax::Module module_;
  Binds binds_;
  std::unique_ptr<Interpreter> host_;
  std::shared_ptr<const Overload> kernel_;
  std::vector<Type> parameters_;
};

}  // namespace adjudge::reference::program
