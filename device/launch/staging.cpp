#include "device/launch/staging.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace adjudge::device {
namespace {

/// In a case with a lazy input, results larger than this are lazy too.
constexpr int64_t kLargestDenseResult = int64_t{1} << 20;
/// Enough blocks to fill any GPU many times over. A grid-stride loop does the rest.
constexpr int64_t kDefaultGridLimit = 65535;
constexpr int64_t kReadChunkBytes = int64_t{1} << 24;

int64_t width_of(const Tensor& tensor) { return static_cast<int64_t>(size_of(tensor.dtype())); }

/// The work after which a block is taken to hang. It grows faster than any op's work does, and lets
/// a small case give up in milliseconds, where the emulator's own limit takes seconds. 0 is that
/// limit.
uint64_t budget_for(const Case& c) {
  constexpr int64_t kLargestSmallCase = 2048;
  int64_t scalars = 0;
  for (const auto& input : c.inputs) scalars += input.second.scalar_count();
  return scalars > kLargestSmallCase ? 0 : (1 << 23) + 64 * scalars * scalars;
}

/// Patches `tensor` wherever the device's copy of these elements is not the fill.
void read_patches(Session& session, Address base, Range elements, Tensor& tensor) {
  const int64_t width = width_of(tensor);
  Bytes chunk;
  for (int64_t first = elements.begin; first < elements.end; first += kReadChunkBytes / width) {
    chunk.resize(std::min(kReadChunkBytes, (elements.end - first) * width));
    session.read(base + first * width, chunk);
    // A chunk that starts with the fill and equals itself shifted by one element is all fill.
    if (std::memcmp(chunk.data(), tensor.storage().data(), width) == 0 &&
        std::memcmp(chunk.data(), chunk.data() + width, chunk.size() - width) == 0) {
      continue;
    }
    for (size_t at = 0; at < chunk.size(); at += width) {
      if (std::memcmp(&chunk[at], tensor.storage().data(), width) == 0) continue;
      tensor.set_element_bytes(first + static_cast<int64_t>(at) / width,
                               std::span(chunk).subspan(at, width));
    }
  }
}

}  // namespace

bool Buffer::is_packed() const {
  const int64_t length = shape.back();
  const auto aligned = [&](int64_t stride) { return stride % length == 0; };
  return length > 0 && strides.back() == 1 && address % (length * size_of(dtype)) == 0 &&
         std::all_of(strides.begin(), strides.end() - 1, aligned);
}

Staging::Staging(KernelLibrary& library, const Case& c)
    : library_(library),
      case_(c),
      signature_(signature_of(c)),
      session_(library.device().open_session()) {}

Buffer Staging::upload(const Tensor& tensor, const std::string& label) {
  const int64_t width = width_of(tensor);
  Address base = 0;
  if (tensor.is_lazy()) {
    base = session_->allocate_filled(tensor.count() * width, tensor.storage(), label);
    for (const auto& [element, bytes] : tensor.patches())
      session_->write(base + element * width, bytes);
  } else {
    base = session_->allocate(tensor.storage().size(), label);
    session_->write(base, tensor.storage());
  }
  return {base + tensor.offset() * width, tensor.dtype(), tensor.shape(), tensor.strides()};
}

Buffer Staging::stage(TensorMap Outputs::* destination, const std::string& name,
                      const Tensor& tensor, const std::string& label) {
  Buffer buffer = upload(tensor, label);
  staged_.push_back({destination, name, tensor, buffer.address});
  return buffer;
}

Tensor Staging::filled(const TensorType& type, const Bytes& element) const {
  const int64_t count = count_of(type.shape);
  const auto is_lazy = [](const auto& input) { return input.second.is_lazy(); };
  if (count > kLargestDenseResult && std::ranges::any_of(case_.inputs, is_lazy)) {
    return Tensor::lazy_from_bytes(type.dtype, type.shape, element);
  }
  Bytes bytes(count * element.size());
  for (size_t at = 0; at < bytes.size(); at += element.size())
    std::ranges::copy(element, &bytes[at]);
  return Tensor::from_bytes(type.dtype, type.shape, std::move(bytes));
}

Buffer Staging::input(const std::string& name) {
  return stage(&Outputs::inputs_after, name, case_.input(name), name);
}

Buffer Staging::seed(const std::string& output) {
  const std::string label = "seed of " + output;
  if (const Tensor* given = case_.seed(output))
    return stage(&Outputs::seeds_after, output, *given, label);
  const TensorType& type = signature_.outputs.at(output);
  return upload(filled(type, Bytes(size_of(type.dtype))), label);
}

Buffer Staging::output(const std::string& name) {
  const TensorType& type = signature_.outputs.at(name);
  return output(name, filled(type, poison(type.dtype)));
}

Buffer Staging::output(const std::string& name, const Tensor& initial) {
  return stage(&Outputs::outputs, name, initial, name);
}

Buffer Staging::gradient(const std::string& input) {
  const TensorType& type = signature_.grads.at(input);
  if (!case_.wants_gradient(input))
    return {0, type.dtype, type.shape, row_major_strides(type.shape)};
  const auto prior = case_.initial_grads.find(input);
  return gradient(input, prior != case_.initial_grads.end()
                             ? prior->second
                             : filled(type, Bytes(size_of(type.dtype))));
}

Buffer Staging::gradient(const std::string& input, const Tensor& initial) {
  return stage(&Outputs::grads, input, initial, "d " + input);
}

void Staging::read_back_only(const Buffer& result, std::vector<Range> elements) {
  const auto found = std::ranges::find(staged_, result.address, &Staged::element_zero);
  if (found != staged_.end()) found->elements = std::move(elements);
}

LaunchShape Staging::shape_for(int64_t items, int default_block) const {
  const int64_t block = case_.launch.block > 0 ? case_.launch.block : default_block;
  return shape_with(items, block, block);
}

LaunchShape Staging::shape_of_blocks(int64_t items, int block) const {
  return shape_with(items, block, 1);
}

LaunchShape Staging::shape_with(int64_t items, int64_t block, int64_t items_a_block) const {
  // With windows, one pass over the items lets a few blocks cover them.
  const int64_t natural_limit = case_.launch.windows.empty() ? kDefaultGridLimit : INT32_MAX;
  const int64_t grid =
      std::clamp<int64_t>((items + items_a_block - 1) / items_a_block, 1,
                          case_.launch.grid > 0 ? case_.launch.grid : natural_limit);
  LaunchShape shape{.grid = {static_cast<uint32_t>(grid)}, .block = {static_cast<uint32_t>(block)}};
  std::set<int64_t> needed;
  for (const Range& window : case_.launch.windows) {
    const int64_t last = (window.end - 1) / items_a_block;
    for (int64_t chunk = window.begin / items_a_block; chunk <= last; ++chunk)
      needed.insert(chunk % grid);
  }
  for (const int64_t index : needed) shape.blocks.push_back({index, index + 1});
  return shape;
}

void Staging::launch_with(const Kernel& kernel, const LaunchShape& shape,
                          std::vector<Bytes> arguments) {
  if (findings_.empty()) launch_loaded(library_.load(kernel), shape, std::move(arguments));
}

void Staging::launch_loaded(const LoadedKernel& loaded, const LaunchShape& shape,
                            std::vector<Bytes> arguments) {
  // After a fault, later kernels would only report its consequences.
  if (!findings_.empty()) return;
  uses_flushing_atomics_ |= loaded.uses_flushing_atomics;
  findings_ =
      session_
          ->launch(*loaded.module, {.entry = loaded.entry,
                                    .grid = shape.grid,
                                    .block = shape.block,
                                    .shared_bytes = shape.shared_bytes,
                                    .arguments = std::move(arguments),
                                    .schedule = case_.launch.schedule,
                                    .fuse = case_.launch.fuse,
                                    .blocks = shape.blocks,
                                    .budget = shape.work_follows_size ? budget_for(case_) : 0})
          .findings;
}

Tensor Staging::read_back(const Staged& staged) {
  const Tensor& before = staged.before;
  const int64_t width = width_of(before);
  const Address base = staged.element_zero - before.offset() * width;
  if (!before.is_lazy()) {
    Bytes storage(before.storage().size());
    session_->read(base, storage);
    return Tensor::view(before.dtype(), before.shape(), before.strides(), before.offset(),
                        std::move(storage));
  }
  Tensor after = Tensor::lazy_from_bytes(before.dtype(), before.shape(), before.storage());
  std::vector<Range> ranges = staged.elements.value_or(std::vector<Range>{});
  if (!staged.elements) {
    for (const Range& bytes : session_->touched(base))
      ranges.push_back({bytes.begin / width, bytes.end / width});
  }
  for (const Range& elements : ranges) read_patches(*session_, base, elements, after);
  return after;
}

Outputs Staging::finish() {
  Outputs outputs{.findings = findings_};
  // A GPU that has faulted gives nothing back.
  if (!findings_.empty() && device_info().kind == "gpu") return outputs;
  for (const Staged& staged : staged_)
    (outputs.*staged.destination)[staged.name] = read_back(staged);
  return outputs;
}

}  // namespace adjudge::device
