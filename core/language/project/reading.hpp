// One kernel of a project, read with all that it depends on.
#pragma once

#include "core/language/project/project.hpp"
#include "core/language/source_file.hpp"

namespace adjudge::language {

class Reading {
 public:
  /// Throws InputError if the main file or a bind is not Python, or there is no such kernel.
  Reading(const std::shared_ptr<Project>& project, const std::string& kernel, const Binds& binds,
          const Binds& arguments);

  const std::shared_ptr<const SourceFile>& file() const { return file_; }
  const Kernel& kernel() const { return file_->find(kernel_); }
  /// Those of the given ones that it depends on.
  const Binds& arguments() const { return arguments_; }
  /// The names of the factory that lack a value, with the inputs from outside it first.
  const std::vector<std::string>& wanted() const { return wanted_; }
  /// How much of the kernel is refused in a way that other arguments might mend.
  int faults() const { return faults_; }

  /// Sets the params that let a case do without the project and its dependencies. Of the other
  /// modules they hold only the statements that are needed, each on its own line.
  void store(Params& params) const;

 private:
  void note(const Refusal& refusal, int weight);
  void note_refusals(const Function& function, std::set<const Function*>& seen);

  std::shared_ptr<Project> project_;
  std::shared_ptr<const SourceFile> file_;
  std::string kernel_;
  Binds arguments_;
  std::vector<std::string> wanted_;
  int faults_ = 0;
};

/// Whether it is a parameter of a function around the kernel, or a part of some name.
bool is_outside_input(const std::string& name, const Scope* scope);

/// Gives a kernel's factory the arguments that it lacks, and with `choose_types` its generic
/// parameters their types: as the project's calls do, or else plain ones. Throws as above.
Reading read_kernel(const std::shared_ptr<Project>& project, const std::string& kernel,
                    const Binds& binds, bool choose_types = true);

}  // namespace adjudge::language
