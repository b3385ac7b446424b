// One case's buffers on a device. A launcher asks for tensors by name and launches kernels on
// them; poisoning, layouts, lazy tensors and reading back are done here, once for all families.
#pragma once

#include <bit>
#include <string>
#include <vector>

#include "core/model/implementation.hpp"
#include "core/ops/op.hpp"
#include "device/kernels/common/rows.hpp"
#include "device/launch/kernel_library.hpp"

namespace adjudge::device {

/// A tensor on the device.
struct Buffer {
  Address address = 0;  ///< Of element 0. It is 0 for a gradient that is not wanted.
  DType dtype = DType::f32;
  Shape shape;
  Shape strides;  ///< In elements.

  template <class T>
  T* pointer() const {
    return std::bit_cast<T*>(address);
  }
  /// Whether the last axis is contiguous, and always starts on a multiple of its whole size.
  bool is_packed() const;
  /// Of a tensor of rank 2.
  template <class T>
  kernels::Rows<T> rows() const {
    return {pointer<T>(), strides.at(0), strides.at(1), is_packed()};
  }
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  size_t shared_bytes = 0;
  std::vector<Range> blocks;      ///< The blocks that the case's windows need; empty for all.
  bool work_follows_size = true;  ///< If not, even a small case may run for long.
};

class Staging {
 public:
  Staging(KernelLibrary& library, const Case& c);

  const Case& the_case() const { return case_; }
  const DeviceInfo& device_info() const { return library_.device_info(); }
  /// For memory that is no tensor of the case: scratch, a built grid, a texture.
  Session& session() { return *session_; }
  KernelLibrary& library() { return library_; }

  /// In the case's own layout.
  Buffer input(const std::string& name);
  /// Zeros if the case has none.
  Buffer seed(const std::string& output);
  /// Contiguous and poisoned.
  Buffer output(const std::string& name);
  /// An output that is updated in place, from `initial`, in its layout.
  Buffer output(const std::string& name, const Tensor& initial);
  /// Holds the initial gradient, in its layout, or zeros. Its address is 0 if it is not wanted.
  Buffer gradient(const std::string& input);
  /// A wanted gradient that starts as `initial`, in its layout.
  Buffer gradient(const std::string& input, const Tensor& initial);
  /// Uploads a tensor that is not read back.
  Buffer upload(const Tensor& tensor, const std::string& label);
  /// Reads back only these elements of a lazy result: a GPU runs every block, and writes far more
  /// than the case's windows.
  void read_back_only(const Buffer& result, std::vector<Range> elements);

  /// The shape of a grid-stride kernel over `items`, with the case's block size and grid limit.
  LaunchShape shape_for(int64_t items, int default_block) const;
  /// The same, where each item is the work of a whole block of this size.
  LaunchShape shape_of_blocks(int64_t items, int block) const;

  template <class... Arguments>
  void launch(const Kernel& kernel, const LaunchShape& shape, const Arguments&... arguments) {
    launch_with(kernel, shape, {argument(arguments)...});
  }
  void launch_with(const Kernel& kernel, const LaunchShape& shape, std::vector<Bytes> arguments);
  void launch_loaded(const LoadedKernel& loaded, const LaunchShape& shape,
                     std::vector<Bytes> arguments);

  /// Whether a kernel that was launched from its own source (Kernel::source) adds f32 values
  /// atomically in global memory, which flushes subnormals. Ask after the launches, for the
  /// profile.
  bool uses_flushing_atomics() const { return uses_flushing_atomics_; }

  /// Reads everything back. The launcher then adds its profile.
  Outputs finish();

 private:
  /// A tensor to be read back into one of Outputs' maps.
  struct Staged {
    TensorMap Outputs::* destination;
    std::string name;
    Tensor before;
    Address element_zero;
    std::optional<std::vector<Range>> elements;
  };

  Buffer stage(TensorMap Outputs::* destination, const std::string& name, const Tensor& tensor,
               const std::string& label);
  LaunchShape shape_with(int64_t items, int64_t block, int64_t items_a_block) const;
  Tensor filled(const TensorType& type, const Bytes& element) const;
  Tensor read_back(const Staged& staged);

  KernelLibrary& library_;
  const Case& case_;
  Signature signature_;
  std::unique_ptr<Session> session_;
  std::vector<Staged> staged_;
  std::vector<std::string> findings_;
  bool uses_flushing_atomics_ = false;
};

}  // namespace adjudge::device
