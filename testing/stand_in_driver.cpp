// The driver for tests of the GPU back end: the substitute of `adjudge run`, which this links, made
// to look like other machines. ADJUDGE_STAND_IN picks one: no-device, mismatch, old-driver, sm_75
// or sm_121.
#include <cuda.h>
#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

namespace {

bool machine_is(std::string_view name) {
  const char* const chosen = std::getenv("ADJUDGE_STAND_IN");
  return chosen != nullptr && chosen == name;
}

template <class Function>
Function* substitutes_own(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace

CUresult cuDriverGetVersion(int* version) {
  *version = machine_is("old-driver") ? 12040 : CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  if (machine_is("no-device")) return CUDA_ERROR_NO_DEVICE;
  if (machine_is("mismatch")) return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
  return substitutes_own<decltype(cuInit)>("cuInit")(flags);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const CUresult result = substitutes_own<decltype(cuDeviceGetAttribute)>("cuDeviceGetAttribute")(
      value, attribute, device);
  const int capability = machine_is("sm_75") ? 75 : machine_is("sm_121") ? 121 : 80;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = capability / 10;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) *value = capability % 10;
  return result;
}
