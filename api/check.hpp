// Judging a CUDA kernel of your own. docs/library.md is the manual.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "core/model/accuracy.hpp"
#include "core/model/case.hpp"
#include "core/model/error.hpp"
#include "core/model/profile.hpp"

namespace adjudge {

namespace device {
class Staging;
struct Source;
}  // namespace device

/// A tensor on the device. As an argument of a launch it is the pointer to its first element, and
/// the default is a null pointer.
struct DeviceArray {
  uint64_t address = 0;
  DType dtype = DType::f32;
  Shape shape;
  Shape strides;  ///< In elements.

  /// For an argument struct. Only the device can follow it.
  template <class T>
  T* pointer() const {
    T* result = nullptr;
    std::memcpy(static_cast<void*>(&result), &address, sizeof address);
    return result;
  }
  /// These throw Unsupported for what an int cannot hold.
  int extent(int axis) const;
  int count() const;
};

struct LaunchShape {
  std::array<int, 3> grid{1};  ///< A y or z of 0 counts as 1, so that {4} is a whole shape.
  std::array<int, 3> block{1};
  size_t shared_bytes = 0;
};

/// One case on a device, as a launcher sees it. Asking for a tensor again gives the same memory.
class Call {
 public:
  Call(device::Staging& staging, const device::Source& source)
      : staging_(staging), source_(source) {}

  /// Its params, and its tensors on the host.
  const Case& the_case() const;
  DeviceArray input(const std::string& name);
  /// Contiguous, and poisoned: every element must be written.
  DeviceArray output(const std::string& name);
  /// An output that starts as `initial`, for a kernel that adds to it or updates it in place.
  DeviceArray output(const std::string& name, const Tensor& initial);
  /// The gradient of an output.
  DeviceArray seed(const std::string& output);
  /// The buffer to add an input's gradient to. That of an unwanted gradient is not judged.
  DeviceArray gradient(const std::string& input);
  /// Memory that is not judged: a copy of `tensor`, or uninitialised.
  DeviceArray upload(const Tensor& tensor);
  DeviceArray scratch(DType dtype, const Shape& shape);

  /// `entry` is the kernel's C++ name, with any template arguments. Each argument must have the
  /// size of its parameter.
  template <class... Arguments>
  void launch(const std::string& entry, const LaunchShape& shape, const Arguments&... arguments) {
    launch_with(entry, shape, {bytes_of(arguments)...});
  }
  /// A one-dimensional shape with a thread for each item. Cases vary its block size.
  LaunchShape threads(int64_t items) const;

 private:
  template <class T>
  static Bytes bytes_of(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>, "a kernel's argument must be plain data");
    Bytes bytes(sizeof value);
    std::memcpy(bytes.data(), static_cast<const void*>(&value), sizeof value);
    return bytes;
  }
  static Bytes bytes_of(const DeviceArray& array) { return bytes_of(array.address); }
  void launch_with(const std::string& entry, const LaunchShape& shape,
                   std::vector<Bytes> arguments);
  DeviceArray once(const std::string& label, const std::function<DeviceArray()>& stage);

  device::Staging& staging_;
  const device::Source& source_;
  std::map<std::string, DeviceArray> staged_;
};

/// Many threads call it at once. It may throw Unsupported to decline a case.
using Launcher = std::function<void(Call&)>;

struct CudaKernel {
  std::filesystem::path source;  ///< A .cu or .cuh file, for NVRTC, or a .ptx file.
  Launcher forward;              ///< A direction without one is not judged.
  Launcher adjoint;
  Profile profile;
  /// Searched after the source's own folder. <adjudge/kernels/...> is always found.
  std::vector<std::filesystem::path> include_dirs;
  std::vector<std::string> options;         ///< For NVRTC: "-DTILE=16", "--use_fast_math".
  std::vector<std::string> declined_grads;  ///< The inputs whose gradients it does not offer.
  bool strided = false;                     ///< It follows strides, so it is also given views.
  bool adds_to_gradients = true;            ///< If not, their buffers always start at zero.
  bool deterministic = false;               ///< It promises the same bits under any schedule.
};

struct CheckOptions {
  std::string tier = "quick";  ///< Or "full" or "soak".
  uint64_t seed = 1;
  std::string device = "emulator";  ///< Or "gpu".
  int jobs = 0;                     ///< 0 for one a core.
  /// Case files to judge instead of the suites, such as a saved failure.
  std::vector<std::filesystem::path> cases;
  std::filesystem::path out = "out";  ///< Failures are saved under cases/ in this folder.
  std::filesystem::path waivers;      ///< A file of failures and gaps to let pass, if any.
  bool checks = true;                 ///< With a GPU: the emulator and its checkers run too.
};

struct Failure {
  std::string id;  ///< op/variant/suite/name
  Direction direction = Direction::forward;
  std::string message;  ///< What, where and how far, and how to replay it.
  Case counterexample;  ///< Shrunk.
  std::filesystem::path file;
};

struct CheckResult {
  int64_t passed = 0;  ///< Results, each of one id in one direction.
  std::vector<Failure> failures;
  std::string summary;  ///< For people: the first failures, the account and the totals.
  /// What was asked for and not judged, such as a gradient that no bound constrains, and why.
  std::vector<std::string> not_judged;
  /// By output or gradient ("y", "d x"): how small a relative error would have failed.
  std::map<std::string, Sharpness> sharpness;

  bool ok() const { return failures.empty() && not_judged.empty() && passed > 0; }
};

/// Judges a kernel by the results that `pattern` selects, as in `adjudge check`. A pattern that
/// selects one variant gets every suite, whichever tier has that variant.
/// Throws InputError for a kernel that does not compile or a launch that does not fit it, and
/// CannotRun if nothing matches or the device is missing.
CheckResult check(const CudaKernel& kernel, const std::string& pattern,
                  const CheckOptions& options = {});

struct Results {
  TensorMap outputs;
  TensorMap grads;  ///< By input name, if the case has seeds.
};

/// The reference's results, in f64 unless they are integers. Throws InputError for a bad case.
Results evaluate(Case c);

}  // namespace adjudge
