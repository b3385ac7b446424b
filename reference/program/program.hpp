// One kernel of a source file.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/language/source_file.hpp"
#include "core/ops/program/options.hpp"
#include "reference/program/fault.hpp"
#include "reference/program/trace.hpp"

namespace adjudge::reference::program {

class Thread;
struct Launch;

/// By the params that hold a case's sources and binds. The last few files are kept. Throws
/// InputError.
std::shared_ptr<const language::SourceFile> source_of(const Params& params);

/// A kernel's argument, or a field of one that is a struct: what a case gives as one input.
struct Leaf {
  std::string name;  ///< "s.field"
  /// A number, a texture, or an array of numbers. It may be generic.
  Type type;
  std::string array;  ///< The array of structs that it is a field of, or else its own name.
};

class Program {
 public:
  /// These throw a Fault, or RuledOut.
  static std::shared_ptr<const Program> of(const Params& params);
  Program(std::shared_ptr<const language::SourceFile> file, const std::string& kernel);

  const language::SourceFile& file() const { return *file_; }
  const syntax::Module& module() const { return file_->module(); }
  const language::Kernel& kernel() const { return *kernel_; }
  const syntax::Statement& definition() const { return kernel_->definition(); }
  std::vector<Leaf> leaves() const;

  /// Throws a Fault unless the inputs are the kernel's arguments, in their types.
  Instance instance_for(const TensorMap& inputs, const adjudge::program::Options& options) const;
  /// For a launch that is not known.
  Instance example() const;
  const language::Function& typed(const Instance& instance) const;

 private:
  std::shared_ptr<const language::SourceFile> file_;
  const language::Kernel* kernel_;
  std::vector<Type> parameters_;
};

/// Runs its launch's kernel as this thread, on the current tape.
void run_kernel(Thread& thread);
/// Whether it is written for threads that each do their own part within a block.
bool tells_lanes_apart(const language::Function& kernel);
/// Otherwise all threads of a block do the same, and one run stands for them all.
bool has_distinct_lanes(const Launch& launch);

}  // namespace adjudge::reference::program
