// Matrices on the device, and their values on the host.
#pragma once

#include <library_types.h>

#include <complex>
#include <vector>

#include "device/substitutes/memory/ranges.hpp"
#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes::blas {

using Number = std::complex<double>;

/// 0 for a type that no call takes.
int64_t size_of(cudaDataType type);
bool is_complex(cudaDataType type);
bool is_fp8(cudaDataType type);

/// A batch of matrices. A vector is a column, and a scalar has one element.
struct Matrix {
  const char* name = "";  ///< For findings: "A".
  uint64_t address = 0;
  cudaDataType type = CUDA_R_32F;
  int64_t rows = 1;
  int64_t columns = 1;
  // In elements.
  int64_t row_step = 1;
  int64_t column_step = 0;
  int64_t batch_step = 0;
  bool is_pointer_array = false;  ///< Each member's address is read from `address`.
  bool conjugated = false;

  Matrix transposed() const;
};

/// Every type fits a double, so all calls share one arithmetic, which rounds only when it stores.
struct Values {
  Values(int64_t its_rows, int64_t its_columns, bool complex = false)
      : rows(its_rows),
        columns(its_columns),
        real(rows * columns),
        imaginary(complex ? real.size() : 0) {}

  int64_t size() const { return rows * columns; }
  Number at(int64_t index) const { return {real[index], imaginary.empty() ? 0 : imaginary[index]}; }
  void set(int64_t index, Number value) {
    real[index] = value.real();
    if (!imaginary.empty()) imaginary[index] = value.imag();
  }

  int64_t rows;
  int64_t columns;
  std::vector<double> real;       ///< Column after column.
  std::vector<double> imaginary;  ///< Empty for a real type.
};

Number read_number(const void* from, cudaDataType type);
void write_number(void* to, cudaDataType type, Number value);

/// The memory of the device, for one run of a call.
class Operands {
 public:
  /// Thrown once a bad range has been reported.
  struct OutOfReach {};

  Operands(const Work& work, Footprint& footprint) : work_(work), footprint_(footprint) {}

  /// They touch the elements alone, and not the padding between columns.
  Values load(const Matrix& matrix, int64_t member = 0);
  void store(const Matrix& matrix, const Values& values, int64_t member = 0);

  /// Checks the member's whole range, so that a wild size is found before room is made for it.
  uint64_t start_of(const Matrix& matrix, int64_t member, Doing doing);

 private:
  Caller caller_for(const Matrix& matrix) const;

  const Work& work_;
  Footprint& footprint_;
};

}  // namespace adjudge::substitutes::blas
