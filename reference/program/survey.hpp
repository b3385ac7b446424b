// The code that a kernel may run: all of it and of the functions that it calls, less what constants
// and wp.static rule out.
#pragma once

#include "reference/program/program.hpp"
#include "reference/program/trace.hpp"

namespace adjudge::reference::program {

struct Survey {
  /// A statement that has an effect, or a part of one that may be passed over.
  struct Point {
    syntax::Span span;
    const syntax::Statement* function;
  };
  std::map<Site, Point> points;
  /// The turns that depend on the inputs, each with the points that lie directly behind it.
  std::map<Turn, std::set<Site>> turns;
  std::set<Site> conditions;  ///< Those that depend on the inputs, with their operands.
  std::set<const syntax::Statement*> functions;  ///< The kernel is one of them.
};

/// A generic kernel is taken with the types that it had in `seen`.
Survey survey(const Program& program, const Trace& seen);

}  // namespace adjudge::reference::program
