// The indented lines of one generated function, each tied to the source line that it comes from.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>

#include "device/codegen/ir.hpp"

namespace adjudge::codegen {

/// Comments are for people. #line directives are for the findings of checkers.
enum class Citing : uint8_t { comments, directives };

class Listing {
 public:
  Listing(const Function& function, Citing citing);

  template <class... Parts>
  void line(fmt::format_string<Parts...> format, Parts&&... parts) {
    add(fmt::format(format, std::forward<Parts>(parts)...));
  }

  /// A line that opens a block.
  template <class... Parts>
  void open(fmt::format_string<Parts...> format, Parts&&... parts) {
    add(fmt::format(format, std::forward<Parts>(parts)...) + " {");
    ++depth_;
  }
  void close();

  /// Writes `if`, with body(0) for true and body(1) for false. An empty side is left out.
  void two_sides(const std::string& condition, const std::function<void(size_t)>& body);

  /// What follows comes from this instruction.
  void cite(const Instruction& instruction);
  /// The next statement is cited even if it is the same as the last.
  void cite_anew() { cited_ = UINT32_MAX; }

  const std::string& text() const { return text_; }

 private:
  void add(const std::string& line);

  const syntax::Module& module_;
  Citing citing_;
  int source_line_;
  uint32_t cited_ = UINT32_MAX;
  size_t depth_ = 0;
  std::string text_;
};

}  // namespace adjudge::codegen
