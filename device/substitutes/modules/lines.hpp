// Coverage: which lines of the program's own source each kernel has, and which have run.
#pragma once

#include "device/substitutes/modules/modules.hpp"

namespace adjudge::substitutes {

void tell_lines(const std::string& kernel, const ptx::Unit& unit);
/// After a launch. It costs nothing unless an instruction has run for the first time.
void tell_reached(const std::string& kernel, DecodedKernel& decoded);
/// For a kernel that may never be decoded. Its lines are told too while that stays cheap, and
/// `code` is not asked for otherwise. It may give null.
void tell_kernel(std::string_view kernel, const std::function<const Code*()>& code);

}  // namespace adjudge::substitutes
