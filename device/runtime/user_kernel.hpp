// A kernel in a user's CUDA or PTX file, and the types of its parameters.
#pragma once

#include <optional>

#include "core/model/dtype.hpp"
#include "device/runtime/compiler.hpp"
#include "device/runtime/ptx_entries.hpp"

namespace adjudge::device {

struct UserKernel {
  std::string ptx;
  PtxEntry entry;
  std::optional<Source> source;  ///< What it was compiled from, unless the file was PTX.
};

/// Whether its name ends in .ptx, so that it needs no compiler.
bool is_ptx(const Source& source);
/// The one that `entries_named` finds. Throws InputError, which names the file and lists its
/// kernels.
PtxEntry pick_entry(std::string_view ptx, const std::string& name, const std::string& file);
/// Compiles CUDA, and instantiates a template if `name` has its arguments. Throws InputError.
UserKernel find_kernel(Source source, const std::string& name);

/// What a parameter points to, if that is a type of numbers. Plain bytes and vectors of integers
/// are not listed, because kernels move all kinds of data as those.
std::optional<DType> pointee_of(const PtxParameter& parameter);
/// Whether a buffer of `dtype` may go where a kernel points to `pointee`. NumPy makes float64 and
/// int64 by default, and a kernel would read their halves without a fault.
bool holds(DType dtype, DType pointee);
/// The type of a parameter that is one number, if its C++ type or PTX tells.
std::optional<DType> scalar_of(const PtxParameter& parameter);

}  // namespace adjudge::device
