// The LibTorch oracle, in this process. Only the worker program links it.
#pragma once

#include <memory>

#include "core/model/implementation.hpp"

namespace adjudge::oracles::torch {

std::unique_ptr<Implementation> open_here();

}  // namespace adjudge::oracles::torch
