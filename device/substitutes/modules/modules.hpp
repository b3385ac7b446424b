// Modules, libraries and their kernels. Nothing is decoded or allocated before its first use.
#pragma once

#include <map>
#include <optional>

#include "device/emulator/program.hpp"
#include "device/ptx/library.hpp"
#include "device/substitutes/base/objects.hpp"
#include "device/substitutes/modules/images.hpp"
#include "device/substitutes/modules/variables.hpp"

namespace adjudge::substitutes {

/// An image that has been linked. Throws ptx::Error.
struct Code {
  explicit Code(Image image) : ptx(std::move(image.texts)), lack(std::move(image.lack)) {}

  /// Refuses a name that it does not define. If PTX is lacking, it stops the run instead.
  const ptx::Library::Symbol& symbol(std::string_view name, ptx::Declaration::Kind kind,
                                     int otherwise = CUDA_ERROR_NOT_FOUND) const;
  std::vector<std::string_view> kernels() const;
  uint64_t constant_bytes() const;

  ptx::Library ptx;
  std::string lack;

 private:
  mutable std::optional<uint64_t> constant_bytes_;
};

/// What cuFuncSetAttribute has set.
using Settings = std::map<CUfunction_attribute, int>;

struct DecodedKernel {
  DecodedKernel(const ptx::Unit& unit, std::string_view name);

  const emulator::Module module;
  const emulator::Program& program;
  const emulator::Function& entry;
  const int target;
  const std::string refusal;  ///< Why the emulator cannot run it, if so, and at which line.
  emulator::Coverage coverage;
};

/// A kernel in one context.
struct Function : Object {
  /// Stops the run if its PTX is for a newer GPU, or cannot be read.
  DecodedKernel& decoded();

  std::string name;
  CUmodule module = nullptr;
  Settings settings;
  std::shared_ptr<Settings> kernels_settings;  ///< Of its CUkernel, if any. Its own come first.
  std::optional<DecodedKernel> decoded_kernel;
};

struct SharedVariables : Variables {
  int modules = 0;
};

/// Code in one context, with its own variables.
class Module : public Object {
 public:
  explicit Module(std::shared_ptr<const Code> its_code) : code(std::move(its_code)) {}
  ~Module() override;

  Function& function(std::string_view name);
  Variable variable(const ptx::Library::Symbol& symbol);
  /// Of a function or a variable.
  uint64_t address_of(const ptx::Library::Symbol& symbol);

  const std::shared_ptr<const Code> code;
  /// Set if it is a library's, whose managed variables all contexts share.
  std::weak_ptr<SharedVariables> shared;

 private:
  std::map<std::string, CUfunction, std::less<>> functions_;
  Variables variables_;
  std::map<const ptx::Library::Symbol*, uint64_t> function_addresses_;
};

/// A kernel in whichever context is current.
struct Kernel : Object {
  Function& function() const;

  std::string name;
  CUlibrary library = nullptr;
  std::shared_ptr<Settings> settings = std::make_shared<Settings>();
};

/// Code that is loaded into each context that uses it.
class Library : public Object {
 public:
  ~Library() override;

  virtual const std::shared_ptr<const Code>& code() = 0;
  /// In the current context.
  Module& module();
  /// It does not look whether there is one.
  Kernel& kernel(std::string_view name);

 protected:
  virtual void on_load(Module& /*module*/) {}

 private:
  std::map<std::string, CUkernel, std::less<>> kernels_;
  std::map<uintptr_t, CUmodule> modules_;  ///< By context.
  std::shared_ptr<SharedVariables> managed_ = std::make_shared<SharedVariables>();
};

/// As `create`, for what belongs to no context.
template <class Kind, class... Arguments>
Kind& create_for_all_contexts(Arguments&&... arguments) {
  Kind& made = create<Kind>(std::forward<Arguments>(arguments)...);
  made.context = nullptr;
  return made;
}

/// A kernel's name for a message. The template arguments of CUB's and CUTLASS's run to pages.
std::string brief_name(const std::string& kernel);

/// The driver takes a CUkernel wherever it takes a CUfunction.
Function& function_named_by(CUfunction handle);

/// Refuses, with a note that says why.
[[noreturn]] void refuse(int error, const std::string& why);

}  // namespace adjudge::substitutes
