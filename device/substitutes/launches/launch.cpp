// Accepts a launch, or refuses it as a GPU's driver would.
#include "device/substitutes/launches/launch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/launches/attributes.hpp"
#include "device/substitutes/launches/clusters.hpp"
#include "device/substitutes/launches/kernel_run.hpp"

namespace adjudge::substitutes {
namespace {

using emulator::Extent;

std::string shape_text(const Extent& shape) { return fmt::format("{}", fmt::join(shape, " x ")); }

[[noreturn]] void refuse_shape(const std::string& why) {
  refuse(is_runtime_call() ? int{cudaErrorInvalidConfiguration} : CUDA_ERROR_INVALID_VALUE, why);
}

/// The limits of y and z follow that of x.
void check_extent(std::string_view what, const Extent& shape, CUdevice_attribute most_x) {
  for (int axis = 0; axis < 3; ++axis) {
    const auto most = unsigned(attribute_of(CUdevice_attribute(most_x + axis)));
    if (shape[axis] > 0 && shape[axis] <= most) continue;
    refuse_shape(fmt::format("a {} of {} needs between 1 and {} in {}", what, shape_text(shape),
                             most, "xyz"[axis]));
  }
}

void check_shape(const KernelRun& run) {
  Function& function = *run.function;
  const emulator::Launch& shape = run.shape;
  check_extent("grid", shape.grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  check_extent("block", shape.block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  const auto threads = int(volume_of(shape.block));
  if (const int most = attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
      threads > most) {
    const std::string why = fmt::format("a block of {} has more than the {} threads that {} allows",
                                        shape_text(shape.block), most, run.name());
    if (threads > attribute_of(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)) refuse_shape(why);
    refuse(CUDA_ERROR_INVALID_VALUE, why);
  }
  if (const auto& only = function.decoded().entry.required_threads; only && *only != shape.block) {
    refuse(CUDA_ERROR_INVALID_VALUE, fmt::format("{} needs a block of {}, not {}", run.name(),
                                                 shape_text(*only), shape_text(shape.block)));
  }
  const size_t room = attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  if (shape.shared_bytes > room) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           fmt::format("{} asks for {} bytes of dynamic shared memory, and may have {} unless "
                       "cudaFuncAttributeMaxDynamicSharedMemorySize is raised",
                       run.name(), shape.shared_bytes, room));
  }
  if (!shape.cooperative) return;
  const uint64_t most = uint64_t(blocks_per_processor(function, threads, shape.shared_bytes)) *
                        attribute_of(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  if (volume_of(shape.grid) > most) {
    refuse(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
           fmt::format("the GPU holds {} blocks of {} at once, not {}", most, run.name(),
                       volume_of(shape.grid)));
  }
}

/// The arguments as the kernel's parameters lie, from a launch's `extra`.
std::span<const std::byte> packed_arguments(void* const* extra) {
  const std::byte* start = nullptr;
  const size_t* bytes = nullptr;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      start = static_cast<const std::byte*>(extra[1]);
    } else {
      require(*extra == CU_LAUNCH_PARAM_BUFFER_SIZE);
      bytes = static_cast<const size_t*>(extra[1]);
    }
  }
  return {start, start != nullptr && bytes != nullptr ? *bytes : 0};
}

void copy_arguments(const CUDA_KERNEL_NODE_PARAMS& launch, KernelRun& run) {
  const std::vector<emulator::Field>& fields = run.function->decoded().entry.parameters;
  require(launch.kernelParams == nullptr || launch.extra == nullptr);
  const auto packed = launch.extra ? packed_arguments(launch.extra) : std::span<const std::byte>{};
  run.arguments.reserve(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    const auto [offset, bytes] = fields[i];
    const std::byte* from = offset + bytes <= packed.size() ? packed.data() + offset : nullptr;
    if (launch.kernelParams) from = static_cast<const std::byte*>(launch.kernelParams[i]);
    if (from == nullptr) {
      refuse(CUDA_ERROR_INVALID_VALUE,
             fmt::format("argument {} of {} is missing", i + 1, run.name()));
    }
    run.argument_pointers.push_back(run.arguments.emplace_back(from, from + bytes).data());
  }
}

void apply(const CUlaunchAttribute& attribute, KernelRun& run) {
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
      run.shape.cooperative = attribute.value.cooperative != 0;
      return;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      run.shape.cluster = cluster_in(attribute);
      return;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
      // Only Hopper starts a kernel early. CUB allows it on every GPU.
      if (attribute.value.programmaticStreamSerializationAllowed == 0 || architecture() < 90)
        return;
      return decline(brief_name(run.function->name),
                     run.name() +
                         " may start before the kernel ahead of it ends, but was run after "
                         "it, so no race between the two was looked for");
    // These change only how fast it runs.
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING:
      return;
    default:
      not_implemented(fmt::format("the launch attribute {}", int{attribute.id}));
  }
}

}  // namespace

std::shared_ptr<KernelRun> make_kernel_run(const CUDA_KERNEL_NODE_PARAMS& launch,
                                           std::span<const CUlaunchAttribute> attributes) {
  Function& function = launch.func || !launch.kern ? function_named_by(launch.func)
                                                   : object<Kernel>(launch.kern).function();
  const auto run = std::make_shared<KernelRun>();
  run->function = share(function);
  run->context = function.context->handle<CUcontext>();
  run->shape = {.grid = {launch.gridDimX, launch.gridDimY, launch.gridDimZ},
                .block = {launch.blockDimX, launch.blockDimY, launch.blockDimZ},
                .shared_bytes = launch.sharedMemBytes,
                .cooperative = false};
  if (const std::string& refusal = function.decoded().refusal; !refusal.empty()) {
    const std::string& lack = object<Module>(function.module).code->lack;
    stop(brief_name(function.name),
         fmt::format("the emulator cannot run {}, launched at {}: {}{}", run->name(),
                     run->site.text(), refusal,
                     lack.empty() ? "" : "; a part of the program " + lack));
  }
  run->asked_attributes.assign(attributes.begin(), attributes.end());
  for (const CUlaunchAttribute& attribute : attributes) apply(attribute, *run);
  check_shape(*run);
  run->shape.cluster = checked_cluster(function, run->shape);
  copy_arguments(launch, *run);
  return run;
}

std::shared_ptr<const Work> make_launch(const CUDA_KERNEL_NODE_PARAMS& launch,
                                        std::span<const CUlaunchAttribute> attributes) {
  return make_kernel_run(launch, attributes);
}

}  // namespace adjudge::substitutes
