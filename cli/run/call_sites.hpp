// From the frames of a stack to the line of the user's own code that called CUDA.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Dwfl;

namespace adjudge::cli {

struct StackFrame {
  std::string file;
  uint64_t address = 0;  ///< As the file has it.
};

struct Stack {
  std::string python_line;         ///< Empty outside Python.
  std::vector<StackFrame> frames;  ///< Innermost first.
};

class CallSites {
 public:
  /// "main.cu:12", or without debug information "solve+0x1a".
  std::string name(const Stack& stack);
  bool lacked_lines() const { return lacked_lines_; }

 private:
  Dwfl& opened(const std::string& file);

  std::map<std::string, std::shared_ptr<Dwfl>> files_;
  bool lacked_lines_ = false;
};

}  // namespace adjudge::cli
