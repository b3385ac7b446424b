// Copies and fills, in one form for every function and graph node that asks for one.
#pragma once

#include <optional>
#include <span>

#include "device/substitutes/memory/ranges.hpp"
#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes {

/// They check their ranges now, and report and refuse what is out of bounds or freed.
std::shared_ptr<const Work> make_copy(const CUDA_MEMCPY3D& copy, Caller caller = {});
std::shared_ptr<const Work> make_copy(const cudaMemcpy3DParms& copy);
std::shared_ptr<const Work> make_copy(void* to, const void* from, size_t bytes,
                                      cudaMemcpyKind kind);
std::shared_ptr<const Work> make_fill(const CUDA_MEMSET_NODE_PARAMS& fill, Caller caller = {});

/// The driver's form of a copy.
CUDA_MEMCPY3D driver_form(const cudaMemcpy3DParms& copy);
CUDA_MEMCPY3D driver_form(void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
/// And of a fill, which may take one for each slice.
std::vector<CUDA_MEMSET_NODE_PARAMS> driver_form(const cudaPitchedPtr& to, int value,
                                                 cudaExtent extent);

/// For a function with no Async in its name, in the place of a stream.
constexpr std::nullopt_t kSynchronous = std::nullopt;
/// They wait as CUDA documents it for the kinds of memory.
void submit_copy(const CUDA_MEMCPY3D& copy, std::optional<CUstream> stream);
void submit_fill(const CUDA_MEMSET_NODE_PARAMS& fill, std::optional<CUstream> stream);

struct Caller;
/// For work that the host does in a kernel's place. Each reports a bad range, and gives false.
/// Unwritten bytes are reported too, and then read.
bool read_device(const Caller& caller, uint64_t from, std::span<std::byte> bytes,
                 Footprint& footprint);
bool write_device(const Caller& caller, uint64_t to, std::span<const std::byte> bytes,
                  Footprint& footprint);

}  // namespace adjudge::substitutes
