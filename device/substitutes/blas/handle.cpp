// Handles, their settings, statuses and versions.
#include "device/substitutes/blas/handle.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace adjudge::substitutes::blas {
namespace {

struct Status {
  cublasStatus_t value;
  const char* name;
  const char* meaning;
};

#define STATUS(name, meaning) \
  Status { CUBLAS_STATUS_##name, "CUBLAS_STATUS_" #name, meaning }
constexpr std::array kStatuses{
    STATUS(SUCCESS, "success"),
    STATUS(NOT_INITIALIZED, "the handle is not initialized"),
    STATUS(ALLOC_FAILED, "an allocation failed"),
    STATUS(INVALID_VALUE, "an argument is invalid"),
    STATUS(ARCH_MISMATCH, "the device lacks a feature"),
    STATUS(MAPPING_ERROR, "an access to the device's memory failed"),
    STATUS(EXECUTION_FAILED, "the work failed to run"),
    STATUS(INTERNAL_ERROR, "an internal error"),
    STATUS(NOT_SUPPORTED, "the operation is not supported"),
    STATUS(LICENSE_ERROR, "a license is missing"),
};
#undef STATUS

Status status_of(cublasStatus_t value) {
  const auto* const found = std::ranges::find(kStatuses, value, &Status::value);
  return found == kStatuses.end() ? Status{value, "<unknown>", "<unknown>"} : *found;
}

/// As the program spells it: the header adds the "_v2".
std::string spelled_call_name() {
  std::string name = call_name();
  if (const size_t at = name.find("_v2"); at != std::string::npos) name.erase(at, 3);
  return name;
}

struct Routine : Work {
  explicit Routine(std::function<void(Operands&)> its_body) : body(std::move(its_body)) {}

  void run(Footprint& footprint) const override {
    Operands operands(*this, footprint);
    try {
      body(operands);
    } catch (const Operands::OutOfReach&) {
      return;
    }
  }
  std::string name() const override { return called; }
  CUgraphNodeType node_type() const override { return CU_GRAPH_NODE_TYPE_KERNEL; }

  std::function<void(Operands&)> body;
  std::string called = spelled_call_name();
};

template <class T>
cublasStatus_t get_setting(const char* name, cublasHandle_t handle, T Handle::* setting, T* value) {
  return blas_call(name, handle, [&](Handle& found) {
    insist(value != nullptr);
    *value = found.*setting;
  });
}

template <class T>
cublasStatus_t set_setting(const char* name, cublasHandle_t handle, T Handle::* setting, T value,
                           bool is_valid) {
  return blas_call(name, handle, [&](Handle& found) {
    insist(is_valid);
    found.*setting = value;
  });
}

template <class Opaque>
cublasStatus_t create_handle(const char* name, Opaque* handle) {
  return blas_call(name, Needs::context, [&] {
    insist(handle != nullptr);
    *handle = create<Handle>().handle<Opaque>();
  });
}

/// cublasDestroy waits for the device.
cublasStatus_t destroy_handle(const char* name, const void* handle) {
  return blas_call(name, handle, [](Handle& found) {
    destroy(found);
    wait_for_device();
  });
}

}  // namespace

cublasStatus_t blas_call(const char* name, Needs needs, const std::function<void()>& body) {
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  const cudaError_t error = runtime_call(name, needs, [&] {
    try {
      return body();
    } catch (const Failure& failure) {
      status = failure.status;
    } catch (const Refusal&) {
      status = CUBLAS_STATUS_EXECUTION_FAILED;
    }
    const std::string place = call_site().text();
    note({.kind = "error",
          .place = place,
          .text = fmt::format("{}: error: {} returns {}", place, spelled_call_name(),
                              status_of(status).name)});
  });
  if (error == cudaSuccess) return status;
  const bool has_device = error != cudaErrorNoDevice && error != cudaErrorInitializationError;
  return has_device ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t blas_call(const char* name, const void* handle,
                         const std::function<void(Handle&)>& body) {
  return blas_call(name, Needs::context, [&] {
    auto* const found = dynamic_cast<Handle*>(find_object(handle));
    if (found == nullptr) throw Failure{CUBLAS_STATUS_NOT_INITIALIZED};
    body(*found);
  });
}

void compute(cudaStream_t stream, std::function<void(Operands&)> body, Waiting waiting) {
  const auto routine = std::make_shared<Routine>(std::move(body));
  decline(routine->called,
          "the host computed it, in double precision, and no kernel of cuBLAS ran");
  submit(stream, routine, waiting);
}

Factor::Factor(const char* name, const void* pointer, cudaDataType type, bool is_on_device) {
  insist(pointer != nullptr);
  if (is_on_device) {
    on_device = Matrix{name, address_of(pointer), type};
  } else {
    value = read_number(pointer, type);
  }
}

Values Factor::load(Operands& operands, int64_t member) const {
  if (on_device) return operands.load(*on_device, member);
  Values one(1, 1, true);
  one.set(0, value);
  return one;
}

}  // namespace adjudge::substitutes::blas

using namespace adjudge::substitutes;
using namespace adjudge::substitutes::blas;

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) { return create_handle(__func__, handle); }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create_handle(__func__, handle); }
cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) { return destroy_handle(__func__, handle); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy_handle(__func__, handle); }

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return set_setting(__func__, handle, &Handle::stream, stream, true);
}
cublasStatus_t cublasGetStream_v2(cublasHandle_t handle, cudaStream_t* stream) {
  return get_setting(__func__, handle, &Handle::stream, stream);
}

cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t mode) {
  return set_setting(__func__, handle, &Handle::pointer_mode, mode,
                     unsigned(mode) <= CUBLAS_POINTER_MODE_DEVICE);
}
cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t* mode) {
  return get_setting(__func__, handle, &Handle::pointer_mode, mode);
}

cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode) {
  return set_setting(__func__, handle, &Handle::atomics_mode, mode,
                     unsigned(mode) <= CUBLAS_ATOMICS_ALLOWED);
}
cublasStatus_t cublasGetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t* mode) {
  return get_setting(__func__, handle, &Handle::atomics_mode, mode);
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return set_setting(__func__, handle, &Handle::math_mode, mode,
                     unsigned(mode) < 2 * CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
}
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode) {
  return get_setting(__func__, handle, &Handle::math_mode, mode);
}

cublasStatus_t cublasSetEmulationStrategy(cublasHandle_t handle,
                                          cublasEmulationStrategy_t strategy) {
  return set_setting(__func__, handle, &Handle::emulation_strategy, strategy,
                     unsigned(strategy) <= CUBLAS_EMULATION_STRATEGY_EAGER);
}
cublasStatus_t cublasGetEmulationStrategy(cublasHandle_t handle,
                                          cublasEmulationStrategy_t* strategy) {
  return get_setting(__func__, handle, &Handle::emulation_strategy, strategy);
}

cublasStatus_t cublasSetSmCountTarget(cublasHandle_t handle, int count) {
  return set_setting(__func__, handle, &Handle::sm_count_target, count, count >= 0);
}
cublasStatus_t cublasGetSmCountTarget(cublasHandle_t handle, int* count) {
  return get_setting(__func__, handle, &Handle::sm_count_target, count);
}

/// The host needs none.
cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, size_t /*bytes*/) {
  return blas_call(__func__, handle, [&](Handle&) { insist(address_of(workspace) % 256 == 0); });
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t /*handle*/, int* version) {
  return blas_call(__func__, Needs::nothing, [&] {
    insist(version != nullptr);
    *version = CUBLAS_VERSION;
  });
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) {
  return blas_call(__func__, Needs::nothing, [&] {
    insist(value != nullptr && unsigned(type) <= PATCH_LEVEL);
    *value = std::array{CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH}[type];
  });
}
cublasStatus_t cublasLtGetProperty(libraryPropertyType type, int* value) {
  return cublasGetProperty(type, value);
}

size_t cublasLtGetVersion() { return CUBLAS_VERSION; }
size_t cublasGetCudartVersion() { return CUDART_VERSION; }
size_t cublasLtGetCudartVersion() { return CUDART_VERSION; }

const char* cublasGetStatusName(cublasStatus_t status) { return status_of(status).name; }
const char* cublasLtGetStatusName(cublasStatus_t status) { return status_of(status).name; }
const char* cublasGetStatusString(cublasStatus_t status) { return status_of(status).meaning; }
const char* cublasLtGetStatusString(cublasStatus_t status) { return status_of(status).meaning; }
