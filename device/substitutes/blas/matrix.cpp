#include "device/substitutes/blas/matrix.hpp"

#include <cstring>
#include <limits>

#include "device/emulator/instructions/small_floats.hpp"
#include "device/substitutes/memory/copies.hpp"

namespace adjudge::substitutes::blas {
namespace {

template <class T>
struct Native {
  using Bits = T;
  static double widen(T bits) { return bits; }
  static T narrow(double value) {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      return T(std::fmax(std::fmin(std::nearbyint(value), Limits::max()), Limits::min()));
    } else {
      return T(value);
    }
  }
};

template <bool bfloat>
struct Small {
  using Bits = uint16_t;
  static double widen(Bits bits) { return emulator::from_small(bits, bfloat); }
  static Bits narrow(double value) {
    return emulator::narrow(value, bfloat ? emulator::kBfloat : emulator::kHalf);
  }
};

template <bool e5m2>
struct Fp8 {
  using Bits = uint8_t;
  static double widen(Bits bits) { return emulator::from_fp8(bits, e5m2); }
  static Bits narrow(double value) { return emulator::to_fp8(float(value), e5m2); }
};

/// How one part of an element, real or imaginary, is stored. Steps are in parts.
struct Format {
  int64_t bytes = 0;
  void (*decode)(const std::byte* from, int64_t from_step, double* to, int64_t to_step,
                 int64_t count) = nullptr;
  void (*encode)(const double* from, int64_t from_step, std::byte* to, int64_t to_step,
                 int64_t count) = nullptr;
};

template <class Codec, class Bits = Codec::Bits>
constexpr Format kFormat{
    sizeof(Bits),
    [](const std::byte* from, int64_t from_step, double* to, int64_t to_step, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        Bits bits;
        std::memcpy(&bits, from + i * from_step * sizeof bits, sizeof bits);
        to[i * to_step] = Codec::widen(bits);
      }
    },
    [](const double* from, int64_t from_step, std::byte* to, int64_t to_step, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        const Bits bits = Codec::narrow(from[i * from_step]);
        std::memcpy(to + i * to_step * sizeof bits, &bits, sizeof bits);
      }
    }};

Format format_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_8F_E4M3:
      return kFormat<Fp8<false>>;
    case CUDA_R_8F_E5M2:
      return kFormat<Fp8<true>>;
    case CUDA_R_16F:
      return kFormat<Small<false>>;
    case CUDA_R_16BF:
      return kFormat<Small<true>>;
    case CUDA_R_32F:
    case CUDA_C_32F:
      return kFormat<Native<float>>;
    case CUDA_R_64F:
    case CUDA_C_64F:
      return kFormat<Native<double>>;
    case CUDA_R_8I:
    case CUDA_C_8I:
      return kFormat<Native<int8_t>>;
    case CUDA_R_8U:
      return kFormat<Native<uint8_t>>;
    case CUDA_R_32I:
      return kFormat<Native<int32_t>>;
    case CUDA_R_64I:
      return kFormat<Native<int64_t>>;
    default:
      return {};
  }
}

/// Elements that lie together on the device. `first` and `step` place them in `Values`.
struct Run {
  uint64_t address;
  int64_t count;
  int64_t first;
  int64_t step;
};

void for_each_run(const Matrix& matrix, uint64_t start, const std::function<void(Run)>& visit) {
  const int64_t rows = matrix.rows;
  const int64_t columns = matrix.columns;
  const auto at = [&](uint64_t row, uint64_t column) {
    return start + (row * matrix.row_step + column * matrix.column_step) * size_of(matrix.type);
  };
  if (rows == 0 || columns == 0) return;
  if (matrix.row_step == 1 && (matrix.column_step == rows || columns == 1)) {
    visit({start, rows * columns, 0, 1});
  } else if (matrix.row_step == 1) {
    for (int64_t column = 0; column < columns; ++column)
      visit({at(0, column), rows, column * rows, 1});
  } else if (matrix.column_step == 1) {
    for (int64_t row = 0; row < rows; ++row) visit({at(row, 0), columns, row, rows});
  } else {
    for (int64_t i = 0; i < rows * columns; ++i) visit({at(i % rows, i / rows), 1, i, 1});
  }
}

}  // namespace

bool is_complex(cudaDataType type) {
  return type == CUDA_C_8I || type == CUDA_C_32F || type == CUDA_C_64F;
}

bool is_fp8(cudaDataType type) { return type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2; }

int64_t size_of(cudaDataType type) { return format_of(type).bytes * (is_complex(type) ? 2 : 1); }

Matrix Matrix::transposed() const {
  Matrix turned = *this;
  std::swap(turned.rows, turned.columns);
  std::swap(turned.row_step, turned.column_step);
  return turned;
}

Number read_number(const void* from, cudaDataType type) {
  std::array<double, 2> parts{};
  format_of(type).decode(static_cast<const std::byte*>(from), 1, parts.data(), 1,
                         is_complex(type) ? 2 : 1);
  return {parts[0], parts[1]};
}

void write_number(void* to, cudaDataType type, Number value) {
  const std::array parts{value.real(), value.imag()};
  format_of(type).encode(parts.data(), 1, static_cast<std::byte*>(to), 1, is_complex(type) ? 2 : 1);
}

Caller Operands::caller_for(const Matrix& matrix) const {
  return {work_.name() + ", for " + matrix.name + ",", work_.site};
}

uint64_t Operands::start_of(const Matrix& matrix, int64_t member, Doing doing) {
  const Caller caller = caller_for(matrix);
  const uint64_t size = size_of(matrix.type);
  uint64_t start = matrix.address + member * size * matrix.batch_step;
  if (matrix.is_pointer_array &&
      !read_device(caller, matrix.address + member * sizeof start,
                   std::as_writable_bytes(std::span(&start, 1)), footprint_)) {
    throw OutOfReach{};
  }
  const Shape shape{size, uint64_t(matrix.rows), uint64_t(matrix.columns)};
  if (shape.is_empty()) return start;
  const Rows rows{0, size * std::abs(matrix.row_step), size * std::abs(matrix.column_step)};
  const uint64_t span = rows.span(shape);
  // Only a vector runs backwards.
  const uint64_t lowest =
      std::min(matrix.row_step, matrix.column_step) < 0 ? start + size - span : start;
  if (!check_device_range(caller, doing, lowest, span, Moment::run)) throw OutOfReach{};
  return start;
}

Values Operands::load(const Matrix& matrix, int64_t member) {
  const Format format = format_of(matrix.type);
  const bool complex = is_complex(matrix.type);
  const uint64_t start = start_of(matrix, member, Doing::reads);
  Values values(matrix.rows, matrix.columns, complex);
  const Caller caller = caller_for(matrix);
  std::vector<std::byte> bytes;
  for_each_run(matrix, start, [&](Run run) {
    bytes.resize(run.count * size_of(matrix.type));
    if (!read_device(caller, run.address, bytes, footprint_)) throw OutOfReach{};
    format.decode(bytes.data(), complex ? 2 : 1, &values.real[run.first], run.step, run.count);
    if (complex)
      format.decode(&bytes[format.bytes], 2, &values.imaginary[run.first], run.step, run.count);
  });
  if (matrix.conjugated)
    for (double& part : values.imaginary) part = -part;
  return values;
}

void Operands::store(const Matrix& matrix, const Values& values, int64_t member) {
  const Format format = format_of(matrix.type);
  const bool complex = is_complex(matrix.type);
  const Caller caller = caller_for(matrix);
  std::vector<std::byte> bytes;
  for_each_run(matrix, start_of(matrix, member, Doing::writes), [&](Run run) {
    bytes.resize(run.count * size_of(matrix.type));
    format.encode(&values.real[run.first], run.step, bytes.data(), complex ? 2 : 1, run.count);
    if (complex)
      format.encode(&values.imaginary[run.first], run.step, &bytes[format.bytes], 2, run.count);
    if (!write_device(caller, run.address, bytes, footprint_)) throw OutOfReach{};
  });
}

}  // namespace adjudge::substitutes::blas
