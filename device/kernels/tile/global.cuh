// A strided matrix in global memory. Every offset is 64 bits wide.
#pragma once

#include "../common/scalars.cuh"
#include "arguments.hpp"

namespace adjudge::kernels::tile {

/// Stands for an element type that is known only at run time, from a Format. One kernel then
/// serves every mix of types that accumulates in the same one.
struct Any;

namespace detail {

/// `Real` is float or double, and holds every format that its kernel meets.
template <class Real>
__device__ __noinline__ Real read_any(const void* data, long long at, Format format) {
  if (format == Format::f16) return convert<Real>(static_cast<const Half*>(data)[at]);
  if (format == Format::bf16) return convert<Real>(static_cast<const BFloat16*>(data)[at]);
  if (kSame<Real, float> || format == Format::f32) return static_cast<const float*>(data)[at];
  return static_cast<const Real*>(data)[at];
}

template <class Real>
__device__ __noinline__ void write_any(void* data, long long at, Format format, Real value) {
  if (format == Format::f16) {
    static_cast<Half*>(data)[at] = convert<Half>(value);
  } else if (format == Format::bf16) {
    static_cast<BFloat16*>(data)[at] = convert<BFloat16>(value);
  } else if (kSame<Real, float> || format == Format::f32) {
    static_cast<float*>(data)[at] = convert<float>(value);
  } else {
    static_cast<Real*>(data)[at] = value;
  }
}

}  // namespace detail

/// `Stored` is the element type, or Any. The tile that it is loaded to or stored from has the size.
template <class Stored>
struct Global {
  void* data;        ///< Null if it does not exist.
  long long origin;  ///< Of element (0, 0), in elements from `data`.
  long long row_stride;
  long long column_stride;
  Format format = {};

  /// One matrix of a batch.
  __device__ static Global of(const Batch& batch, long long index) {
    return {batch.data, index * batch.batch_stride, batch.row_stride, batch.column_stride,
            batch.format};
  }

  __device__ bool exists() const { return data != nullptr; }
  __device__ long long offset(int row, int column) const {
    return origin + row * row_stride + column * column_stride;
  }
  __device__ Stored* address(int row, int column) const {
    return static_cast<Stored*>(data) + offset(row, column);
  }
  /// What lies below and to the right of an element.
  __device__ Global from(int row, int column) const {
    return {data, offset(row, column), row_stride, column_stride, format};
  }
  __device__ Global transposed() const { return {data, origin, column_stride, row_stride, format}; }

  template <class T>
  __device__ T get(int row, int column) const {
    const long long at = offset(row, column);
    if constexpr (!kSame<Stored, Any>) {
      return convert<T>(*address(row, column));
    } else if constexpr (kIsComplex<T>) {
      using Part = typename T::Part;
      return {detail::read_any<Part>(data, 2 * at, format),
              detail::read_any<Part>(data, 2 * at + 1, format)};
    } else {
      return detail::read_any<T>(data, at, format);
    }
  }

  template <class T>
  __device__ void set(int row, int column, T value) const {
    const long long at = offset(row, column);
    if constexpr (!kSame<Stored, Any>) {
      *address(row, column) = convert<Stored>(value);
    } else if constexpr (kIsComplex<T>) {
      detail::write_any(data, 2 * at, format, value.re);
      detail::write_any(data, 2 * at + 1, format, value.im);
    } else {
      detail::write_any(data, at, format, value);
    }
  }

  /// Not atomic: the element must belong to this thread.
  template <class T>
  __device__ void add(int row, int column, T value) const {
    set(row, column, get<T>(row, column) + value);
  }
};

}  // namespace adjudge::kernels::tile
