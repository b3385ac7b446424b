// A case's tensors as the arguments of a generated kernel. docs/programs.md has the conventions.
#pragma once

#include "core/ops/program/options.hpp"
#include "device/codegen/compiler.hpp"
#include "device/launch/program/objects.hpp"

namespace adjudge::device::program {

struct StagedArguments {
  Bytes bytes;
  StagedObjects objects;
};

/// Stages the inputs and returns the kernel's struct of arguments. Throws InputError for an input
/// that is missing, or does not fit its parameter, or has none.
StagedArguments stage_arguments(const codegen::Kernel& kernel,
                                const adjudge::program::Options& options, Staging& staging);

}  // namespace adjudge::device::program
