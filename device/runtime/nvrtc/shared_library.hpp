// A library of NVIDIA's, loaded at run time.
#pragma once

#include <filesystem>
#include <string>

namespace adjudge::device {

/// Never unloaded: these libraries leave threads and exit handlers behind.
class SharedLibrary {
 public:
  /// A name without a slash is searched for. Throws CannotRun: `problem`, then the loader's words.
  SharedLibrary(const std::string& name, std::string problem);

  /// Throws CannotRun likewise if the library lacks the symbol.
  template <class Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }
  std::filesystem::path path() const;

 private:
  void* address_of(const char* symbol) const;

  void* handle_;
  std::string problem_;
};

#define ADJUDGE_QUOTE(name) #name
/// Declares a member that points to the function `name`, found in the member `library`. Headers
/// map names to versioned symbols by macro (cuMemAlloc is cuMemAlloc_v2), and this follows them.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a declaration.
#define ADJUDGE_IMPORT(name) \
  decltype(::name)* name = library.find<decltype(::name)>(ADJUDGE_QUOTE(name))
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace adjudge::device
