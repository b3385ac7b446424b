#include "device/substitutes/memory/copies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/ranges.hpp"
#include "device/substitutes/textures/array.hpp"

namespace adjudge::substitutes {
namespace {

/// One side of a CUDA_MEMCPY3D.
struct CopySide {
  Doing doing;
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  CUarray array;
  uint64_t x, y, z;
  uint64_t pitch, height;
};

Rows rows_in_array(const Caller& caller, const CopySide& side, const Shape& shape) {
  const Array& array = array_of(side.array);
  const auto fits = [](uint64_t start, uint64_t count, uint64_t size) {
    return start <= size && count <= size - start;
  };
  if (!fits(side.x, shape.width, array.row_bytes()) || !fits(side.y, shape.height, array.rows()) ||
      !fits(side.z, shape.depth, array.slices())) {
    report(caller.finding(
        "out-of-bounds", "out of bounds",
        fmt::format("{} {} bytes x {} x {} from ({}, {}, {}) on, in an array of {} bytes x {} x {} "
                    "that was made at {}",
                    side.doing == Doing::reads ? "reads" : "writes", shape.width, shape.height,
                    shape.depth, side.x, side.y, side.z, array.row_bytes(), array.rows(),
                    array.slices(), array.made_at.text())));
    throw Refusal{};
  }
  return {array.address, array.row_bytes(), array.row_bytes() * array.rows()};
}

/// With unified addresses CUDA sees where memory is, and refuses only what the device cannot reach.
void check_direction(const Caller& caller, const CopySide& side, uint64_t address) {
  const char* const role = side.doing == Doing::reads ? "source" : "destination";
  const Where where = where_is(address);
  if (side.type == CU_MEMORYTYPE_DEVICE && where == Where::pageable) {
    report(caller.finding("direction", "wrong direction",
                          fmt::format("is told that its {} is on the device, but that is the "
                                      "host's pageable memory; check the order of the arguments",
                                      role)));
    throw Refusal{};
  }
  if (side.type == CU_MEMORYTYPE_HOST && where == Where::device) {
    note(caller.finding(
        "direction", "wrong direction",
        fmt::format("is told that its {} is on the host, but that is device memory", role)));
  }
}

Rows checked_rows(const Caller& caller, const CopySide& side, const Shape& shape) {
  require(side.type >= CU_MEMORYTYPE_HOST && side.type <= CU_MEMORYTYPE_UNIFIED);
  Rows rows{side.type == CU_MEMORYTYPE_HOST ? address_of(side.host) : side.device, side.pitch,
            side.pitch * side.height};
  if (side.type == CU_MEMORYTYPE_ARRAY) {
    rows = rows_in_array(caller, side, shape);
  } else {
    const bool one_row = shape.height == 1 && shape.depth == 1;
    require(one_row || shape.width <= side.pitch, cudaErrorInvalidPitchValue);
    require(shape.depth == 1 || shape.height <= side.height);
  }
  rows.address = rows.row(side.y, side.z) + side.x;
  require(check_range(caller, side.doing, rows.address, rows.span(shape), Moment::call));
  check_direction(caller, side, rows.address);
  return rows;
}

void copy_bytes(uint64_t to, uint64_t from, uint64_t bytes) {
  const bool to_device = where_is(to) == Where::device;
  const bool from_device = where_is(from) == Where::device;
  while (bytes != 0) {
    const uint64_t piece = first_piece(to, first_piece(from, bytes));
    if (to_device && from_device) {
      machine().copy(to, from, piece);
    } else if (to_device) {
      machine().write(to, {pointer_to(from), piece});
    } else if (from_device) {
      machine().read(from, {pointer_to(to), piece});
    } else {
      std::memmove(pointer_to(to), pointer_to(from), piece);
    }
    to += piece;
    from += piece;
    bytes -= piece;
  }
}

bool is_synchronous_memory(uint64_t address) {
  const Allocation* const found = allocation_at(address);
  return found && (found->is_on_host() || found->synchronous);
}

class Copy : public Work {
 public:
  explicit Copy(const CUDA_MEMCPY3D& c, Caller caller = {})
      : caller_(std::move(caller)), asked_(c), shape_{c.WidthInBytes, c.Height, c.Depth} {
    if (shape_.is_empty()) return;
    to_ = checked_rows(caller_,
                       {Doing::writes, c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray,
                        c.dstXInBytes, c.dstY, c.dstZ, c.dstPitch, c.dstHeight},
                       shape_);
    from_ = checked_rows(caller_,
                         {Doing::reads, c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray,
                          c.srcXInBytes, c.srcY, c.srcZ, c.srcPitch, c.srcHeight},
                         shape_);
    join_rows();
    if (overlaps()) {
      report(caller_.finding("overlap", "overlapping copy",
                             "writes bytes that it also reads, so its result is undefined; copy "
                             "through another buffer"));
    }
  }

  void run(Footprint& footprint) const override {
    if (shape_.is_empty() ||
        !check_range(caller_, Doing::writes, to_.address, to_.span(shape_), Moment::run) ||
        !check_range(caller_, Doing::reads, from_.address, from_.span(shape_), Moment::run)) {
      return;
    }
    if (where_is(from_.address) == Where::device && where_is(to_.address) != Where::device) {
      check_written(caller_, from_, shape_);
    }
    for (uint64_t z = 0; z < shape_.depth; ++z) {
      for (uint64_t y = 0; y < shape_.height; ++y) {
        footprint.reads(from_.row(y, z), shape_.width);
        footprint.writes(to_.row(y, z), shape_.width);
        copy_bytes(to_.row(y, z), from_.row(y, z), shape_.width);
      }
    }
  }

  std::string name() const override { return caller_.name; }
  CUgraphNodeType node_type() const override { return CU_GRAPH_NODE_TYPE_MEMCPY; }
  void describe(CUgraphNodeParams& node) const override { node.memcpy.copyParams = asked_; }

  Waiting waiting(bool synchronous) const {
    if (shape_.is_empty()) return Waiting::none;
    const Where to = where_is(to_.address);
    const Where from = where_is(from_.address);
    if (to == Where::pageable || (to == Where::pinned && from <= Where::pinned))
      return Waiting::for_it;
    if (synchronous && (from == Where::pageable || is_synchronous_memory(to_.address) ||
                        is_synchronous_memory(from_.address))) {
      return Waiting::for_it;
    }
    return from == Where::pageable ? Waiting::until_it_has_run : Waiting::none;
  }

  void stage_source() {
    staged_.assign(pointer_to(from_.address), pointer_to(from_.address + from_.span(shape_)));
    from_.address = address_of(staged_.data());
  }

 private:
  /// Makes one of the rows that follow each other on both sides.
  void join_rows() {
    for (int axis = 0; axis < 2; ++axis) {
      if (shape_.height > 1 && (to_.pitch != shape_.width || from_.pitch != shape_.width)) return;
      shape_ = {shape_.width * shape_.height, shape_.depth};
      to_ = {to_.address, to_.slice_pitch};
      from_ = {from_.address, from_.slice_pitch};
    }
  }

  /// A copy of bytes onto themselves changes nothing.
  bool overlaps() const {
    if (to_.address >= from_.address + from_.span(shape_) ||
        from_.address >= to_.address + to_.span(shape_)) {
      return false;
    }
    const auto row = [&](const Rows& rows, uint64_t i) {
      return rows.row(i % shape_.height, i / shape_.height);
    };
    const uint64_t count = shape_.height * shape_.depth;
    for (uint64_t written = 0, read = 0; written < count && read < count;) {
      const uint64_t to = row(to_, written);
      const uint64_t from = row(from_, read);
      const bool in_place = to == from && written == read;
      if (!in_place && to < from + shape_.width && from < to + shape_.width) return true;
      ++(to < from ? written : read);
    }
    return false;
  }

  Caller caller_;
  CUDA_MEMCPY3D asked_;
  Shape shape_;
  Rows to_;
  Rows from_;
  std::vector<std::byte> staged_;
};

class Fill : public Work {
 public:
  Fill(const CUDA_MEMSET_NODE_PARAMS& fill, Caller caller)
      : caller_(std::move(caller)), asked_(fill), rows_{fill.dst, fill.pitch} {
    const unsigned element = fill.elementSize;
    require(element == 1 || element == 2 || element == 4);
    shape_ = {std::min<uint64_t>(fill.width, UINT64_MAX / element) * element, fill.height};
    if (shape_.is_empty()) return;
    require(fill.dst % element == 0);
    require(fill.height == 1 || (shape_.width <= fill.pitch && fill.pitch % element == 0));
    require(check(Moment::call));
    if (fill.pitch == shape_.width) shape_ = {shape_.width * fill.height};
  }

  void run(Footprint& footprint) const override {
    if (shape_.is_empty() || !check(Moment::run)) return;
    const auto pattern = std::as_bytes(std::span(&asked_.value, 1)).first(asked_.elementSize);
    for (uint64_t y = 0; y < shape_.height; ++y) {
      footprint.writes(rows_.row(y, 0), shape_.width);
      for (uint64_t done = 0, piece = 0; done < shape_.width; done += piece) {
        piece = first_piece(rows_.row(y, 0) + done, shape_.width - done);
        machine().fill(rows_.row(y, 0) + done, piece, pattern);
      }
    }
  }

  std::string name() const override { return caller_.name; }
  CUgraphNodeType node_type() const override { return CU_GRAPH_NODE_TYPE_MEMSET; }
  void describe(CUgraphNodeParams& node) const override {
    const auto& [to, pitch, value, element, width, height] = asked_;
    node.memset = {to, pitch, value, element, width, height};
  }

 private:
  bool check(Moment moment) const {
    return check_device_range(caller_, Doing::writes, rows_.address, rows_.span(shape_), moment);
  }

  Caller caller_;
  CUDA_MEMSET_NODE_PARAMS asked_;
  Rows rows_;
  Shape shape_;
};

void check_input(const Caller& caller, uint64_t from, uint64_t bytes) {
  const emulator::BufferFacts facts = *machine().find(from);
  if (!facts.has_marks) return;
  std::vector<uint8_t> marks(first_piece(from, bytes));
  machine().read_unwritten(from, marks);
  const auto first = std::ranges::find_if(marks, [](uint8_t mark) { return mark != 0; });
  if (first == marks.end()) return;
  report(caller.finding(
      "uninitialised", "uninitialised",
      fmt::format("reads unwritten bytes, the first at offset {} of '{}' ({} bytes); new memory "
                  "need not hold zeros, so write them first",
                  from - facts.address + (first - marks.begin()), facts.label, facts.bytes)));
}

}  // namespace

CUDA_MEMCPY3D driver_form(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return driver_form(
      {.srcPtr = {const_cast<void*>(from)}, .dstPtr = {to}, .extent = {bytes, 1, 1}, .kind = kind});
}

CUDA_MEMCPY3D driver_form(const cudaMemcpy3DParms& copy) {
  const cudaMemcpyKind kind = copy.kind;
  require(unsigned(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  require(!(copy.srcArray && copy.srcPtr.ptr) && !(copy.dstArray && copy.dstPtr.ptr));
  const auto type = [&](cudaArray_t array, cudaMemcpyKind on_host) {
    const bool host = kind == on_host || kind == cudaMemcpyHostToHost;
    require(!(array && host), cudaErrorInvalidMemcpyDirection);
    return array                       ? CU_MEMORYTYPE_ARRAY
           : kind == cudaMemcpyDefault ? CU_MEMORYTYPE_UNIFIED
           : host                      ? CU_MEMORYTYPE_HOST
                                       : CU_MEMORYTYPE_DEVICE;
  };
  // An array counts in elements, and so does the extent if there is one.
  const uint64_t from_element = copy.srcArray ? array_of(copy.srcArray).element_bytes : 1;
  const uint64_t to_element = copy.dstArray ? array_of(copy.dstArray).element_bytes : 1;
  require(!copy.srcArray || !copy.dstArray || from_element == to_element);
  return {.srcXInBytes = copy.srcPos.x * from_element,
          .srcY = copy.srcPos.y,
          .srcZ = copy.srcPos.z,
          .srcMemoryType = type(copy.srcArray, cudaMemcpyHostToDevice),
          .srcHost = copy.srcPtr.ptr,
          .srcDevice = address_of(copy.srcPtr.ptr),
          .srcArray = reinterpret_cast<CUarray>(copy.srcArray),
          .srcPitch = copy.srcPtr.pitch,
          .srcHeight = copy.srcPtr.ysize,
          .dstXInBytes = copy.dstPos.x * to_element,
          .dstY = copy.dstPos.y,
          .dstZ = copy.dstPos.z,
          .dstMemoryType = type(copy.dstArray, cudaMemcpyDeviceToHost),
          .dstHost = copy.dstPtr.ptr,
          .dstDevice = address_of(copy.dstPtr.ptr),
          .dstArray = reinterpret_cast<CUarray>(copy.dstArray),
          .dstPitch = copy.dstPtr.pitch,
          .dstHeight = copy.dstPtr.ysize,
          .WidthInBytes = copy.extent.width * std::max(from_element, to_element),
          .Height = copy.extent.height,
          .Depth = copy.extent.depth};
}

std::shared_ptr<const Work> make_copy(const CUDA_MEMCPY3D& copy, Caller caller) {
  return std::make_shared<Copy>(copy, std::move(caller));
}

std::shared_ptr<const Work> make_copy(const cudaMemcpy3DParms& copy) {
  return make_copy(driver_form(copy));
}

std::shared_ptr<const Work> make_copy(void* to, const void* from, size_t bytes,
                                      cudaMemcpyKind kind) {
  return make_copy(driver_form(to, from, bytes, kind));
}

std::shared_ptr<const Work> make_fill(const CUDA_MEMSET_NODE_PARAMS& fill, Caller caller) {
  return std::make_shared<Fill>(fill, std::move(caller));
}

void submit_copy(const CUDA_MEMCPY3D& copy, std::optional<CUstream> stream) {
  const auto work = std::make_shared<Copy>(copy);
  const bool captured = stream && is_capturing(*stream);
  Waiting waiting = captured ? Waiting::none : work->waiting(!stream);
  // What is ahead of it may be waiting for this thread.
  if (waiting == Waiting::until_it_has_run && has_unfinished_tasks()) {
    work->stage_source();
    waiting = Waiting::none;
  }
  submit(stream.value_or(nullptr), work, waiting);
}

void submit_fill(const CUDA_MEMSET_NODE_PARAMS& fill, std::optional<CUstream> stream) {
  const bool waits = !stream && is_synchronous_memory(fill.dst);
  submit(stream.value_or(nullptr), make_fill(fill), waits ? Waiting::for_it : Waiting::none);
}

bool read_device(const Caller& caller, uint64_t from, std::span<std::byte> bytes,
                 Footprint& footprint) {
  if (bytes.empty()) return true;
  if (!check_device_range(caller, Doing::reads, from, bytes.size(), Moment::run)) return false;
  check_input(caller, from, bytes.size());
  footprint.reads(from, bytes.size());
  copy_bytes(address_of(bytes.data()), from, bytes.size());
  return true;
}

bool write_device(const Caller& caller, uint64_t to, std::span<const std::byte> bytes,
                  Footprint& footprint) {
  if (bytes.empty()) return true;
  if (!check_device_range(caller, Doing::writes, to, bytes.size(), Moment::run)) return false;
  footprint.writes(to, bytes.size());
  copy_bytes(to, address_of(bytes.data()), bytes.size());
  return true;
}

}  // namespace adjudge::substitutes
