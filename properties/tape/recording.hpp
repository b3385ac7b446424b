// What the Python package has recorded of a script: some steps, and the memory that they touched.
// It is a case of the op tape.backward, so it is saved and replayed as any other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/case.hpp"
#include "core/model/profile.hpp"

namespace adjudge::properties::tape {

inline constexpr std::string_view kOp = "tape.backward";

/// An offset in the recorded memory.
using Address = int64_t;

/// One input of a launch: an array, a field of an array of structs, or a value.
struct View {
  std::string name;
  std::string array;  ///< The array of structs that it is a field of, or else its own name.
  DType dtype = DType::f32;
  Shape shape;
  Shape strides;     ///< In bytes.
  int64_t rank = 0;  ///< How many axes are an array's own.
  Address address = 0;
  Address gradient = -1;  ///< None if negative.
  bool may_write = false;
  bool is_constant = false;  ///< It lies beyond the image.
  bool retains = false;      ///< It has retain_grad.

  int64_t count() const { return count_of(shape); }
  Address address_of(int64_t scalar) const;
  /// From its first byte to its last.
  Range span() const;
  bool is_dense() const;
  /// Whether a gradient can pass through it, be there a buffer for that or not.
  bool is_real() const { return rank > 0 && !is_constant && !is_integer(dtype) && count() > 0; }
};

/// New contents for a range of memory.
struct Change {
  Address address;
  int64_t size;
  Address source;
};
using Changes = std::vector<Change>;

/// Some threads of a large launch, with what its adjoint had changed before them and after them.
struct Window {
  Range tasks;
  Changes before;
  Changes after;
};

/// What the backward pass did at one entry of the tape.
struct Backward {
  Changes changes;
  bool has_run = false;              ///< The kernel's adjoint was launched.
  std::vector<std::string> rebound;  ///< The arguments that it got otherwise than the launch.
  std::vector<Window> windows;
};

struct Kernel {
  Params params;  ///< Its source.
  bool has_backward = true;
  // Each is a line for a diagnostic.
  std::vector<std::string> custom;
  std::vector<std::string> no_adjoint;
  std::vector<std::string> unspelled;
};

struct Step {
  enum class Kind : uint8_t {
    launch,
    copy,  ///< Its views are destinations, and then as many sources.
    fill,
    func,    ///< tape.record_func, with the arrays that it was given.
    host,    ///< Memory changed between two steps.
    native,  ///< It has no reference, and `problem` says why.
  };
  Kind kind = Kind::host;
  std::string name;
  std::string place;  ///< Its host line.
  bool on_tape = false;
  std::vector<View> views;
  Changes changes;
  std::optional<Backward> backward;
  std::string problem;
  bool from_host = false;  ///< A copy's source is not Warp's memory.

  // Of a launch.
  size_t kernel = 0;
  int64_t number = 0;  ///< Of its kernel, among all of the script's.
  Shape dim;
  Params params;
  Profile profile;
  int64_t block = 0;        ///< As it ran, if it has tiles.
  int64_t asked_block = 0;  ///< As it would run on a GPU.
  bool tiled = false;
  std::vector<std::string>
      has_gradients;  ///< Of a launch by itself, which has no buffers for them.

  bool is(Kind other) const { return kind == other; }
  /// Whether Warp has run an adjoint of its own making for it.
  bool is_differentiated() const { return backward && (backward->has_run || is(Kind::copy)); }
  /// "'step' at sim.py:33"
  std::string text() const;
};

struct Recording {
  /// Throws InputError.
  explicit Recording(const Case& c);

  /// First the image, which is each byte as it was first seen. Then constants and changes.
  Tensor data;
  int64_t image = 0;
  std::vector<Address> regions;  ///< Where each begins. Views that overlap share one.
  std::vector<Kernel> kernels;
  std::vector<Step> steps;
  size_t end = 0;  ///< Later steps came between the tape and its backward pass.
  int64_t number = 0;
  std::string place;
  std::vector<View> leftovers;  ///< Their gradients are as an earlier backward pass left them.
};

/// Lets case files name the op, which has no kernels and no suites.
void register_op();

}  // namespace adjudge::properties::tape
