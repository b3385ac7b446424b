// The last error, and the names and meanings of errors.
#include <cctype>
#include <map>
#include <string>

#include "device/substitutes/base/process.hpp"

namespace adjudge::substitutes {
namespace {

/// "cudaErrorInvalidPitchValue" gives "invalid pitch value".
std::string words_of(std::string_view name) {
  std::string words;
  for (const char letter : name.substr(std::string_view("cudaError").size())) {
    if (std::isupper(letter) != 0 && !words.empty()) words += ' ';
    words += static_cast<char>(std::tolower(letter));
  }
  return words;
}

struct Errors {
  const std::map<int, const char*> runtime{
#define RUNTIME_ERROR(name) {name, #name},
#include "device/substitutes/names.inc"
  };
  const std::map<int, const char*> driver{
#define DRIVER_ERROR(name) {name, #name},
#include "device/substitutes/names.inc"
  };
  /// Those that programs look for, as CUDA words them.
  std::map<int, std::string> meanings{
      {cudaSuccess, "no error"},
      {cudaErrorInvalidValue, "invalid argument"},
      {cudaErrorMemoryAllocation, "out of memory"},
      {cudaErrorInvalidConfiguration, "invalid configuration argument"},
      {cudaErrorInvalidSymbol, "invalid device symbol"},
      {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
      {cudaErrorNoDevice, "no CUDA-capable device is detected"},
      {cudaErrorInvalidDevice, "invalid device ordinal"},
      {cudaErrorNotReady, "device not ready"},
      {cudaErrorIllegalAddress, "an illegal memory access was encountered"},
      {cudaErrorLaunchOutOfResources, "too many resources requested for launch"},
      {cudaErrorAssert, "device-side assert triggered"},
      {cudaErrorLaunchFailure, "unspecified launch failure"},
      {cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"},
      {cudaErrorNotSupported, "operation not supported"}};

  Errors() {
    for (const auto& [error, name] : runtime) {
      if (!meanings.contains(error)) meanings[error] = words_of(name);
    }
    for (const auto& [error, name] : driver) meanings.try_emplace(error, name);
  }
};

constexpr const char* kUnknownError = "unrecognized error code";

cudaError_t last_error() {
  int sticky = CUDA_SUCCESS;
  locked([&] {
    const Context* context = current_context();
    if (context != nullptr && context->sticky_error_shows) sticky = context->sticky_error;
  });
  return sticky != CUDA_SUCCESS ? static_cast<cudaError_t>(sticky) : this_thread().last_error;
}

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

cudaError_t cudaPeekAtLastError() { return last_error(); }

cudaError_t cudaGetLastError() {
  const cudaError_t error = last_error();
  this_thread().last_error = cudaSuccess;
  return error;
}

const char* cudaGetErrorName(cudaError_t error) {
  const auto& names = the<Errors>().runtime;
  return names.contains(error) ? names.at(error) : kUnknownError;
}

const char* cudaGetErrorString(cudaError_t error) {
  const Errors& errors = the<Errors>();
  return errors.runtime.contains(error) ? errors.meanings.at(error).c_str() : kUnknownError;
}

CUresult cuGetErrorName(CUresult error, const char** text) {
  const auto& names = the<Errors>().driver;
  *text = names.contains(error) ? names.at(error) : nullptr;
  return *text != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  const CUresult result = cuGetErrorName(error, text);
  if (result == CUDA_SUCCESS) *text = the<Errors>().meanings.at(error).c_str();
  return result;
}
