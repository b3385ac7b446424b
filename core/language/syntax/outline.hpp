// What the spelling of a Warp file tells, with nothing evaluated.
#pragma once

#include <set>

#include "core/language/syntax/tree.hpp"

namespace adjudge::syntax {

using Definitions = std::set<const Statement*>;

/// A kernel that is made in a way that is not followed.
struct StrayKernel {
  std::string name;  ///< Of its variable or function, or else "line-12".
  Span span;
  std::string why;  ///< How it shows, and how to write it instead.
};

/// Each use of `wp.kernel`, `wp.Kernel` or `wp.tid` that the `found` kernels do not account for.
/// `makers` are the expressions that make kernels of them.
std::vector<StrayKernel> stray_kernels(const Module& module, const Definitions& found,
                                       const std::vector<Span>& makers);

/// What these kernels take from host code: the module's names that they depend on, however
/// indirectly, and the parameters of the functions around them.
std::set<std::string> names_behind(const Module& module, const Definitions& kernels);

/// The line on which a statement ends, with all its blocks.
int last_line_of(const Module& module, const Statement& statement);
int last_line_of(const Module& module, const Span& span);

}  // namespace adjudge::syntax
