// One kernel of a source file.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/language/syntax/tree.hpp"
#include "core/model/case.hpp"
#include "reference/program/type.hpp"

namespace adjudge::reference::program {

class Thread;
struct Overload;
class SourceFile;

/// A kernel's argument, or a field of one that is a struct: what a case gives as one input.
struct Leaf {
  std::string name;  ///< "s.field"
  /// Numeric, a texture, or an array of something numeric. It may be generic.
  Type type;
  std::string array;  ///< The array of structs that it is a field of, or else its own name.
};

class Program {
 public:
  /// The kernel that these params name. Throws InputError.
  static std::shared_ptr<const Program> of(const Params& params);

  Program(const SourceFile& file, std::shared_ptr<const Overload> kernel,
          std::vector<Type> parameters)
      : file_(file), kernel_(std::move(kernel)), parameters_(std::move(parameters)) {}

  const SourceFile& file() const { return file_; }
  const syntax::Module& module() const;
  const Overload& kernel() const { return *kernel_; }
  const syntax::Statement& definition() const;
  std::vector<Leaf> leaves() const;
  /// Throws InputError unless the inputs are the kernel's arguments, in their types.
  void check_inputs(const TensorMap& inputs) const;
  /// Runs the kernel as this thread, on the current tape. Many threads may call this at once.
  void run(Thread& thread) const;

 private:
  const SourceFile& file_;
  std::shared_ptr<const Overload> kernel_;
  std::vector<Type> parameters_;
};

}  // namespace adjudge::reference::program
