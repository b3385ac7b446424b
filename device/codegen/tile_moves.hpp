// Views of tiles, and the gathers and scatters that most tile builtins come to. Unless it says
// otherwise, a function takes tiles of structs too, and all threads must run what it emits.
#pragma once

#include "device/codegen/builder.hpp"

namespace adjudge::codegen {

/// Where the elements of a view lie among those of a tile, in row-major order. Each thread may have
/// its own. A view of one element has that as its type, and no strides.
struct View {
  Type type;
  Operand offset;
  std::vector<Operand> strides;

  static View of_whole(Builder& builder, const Type& tile);
  /// The offset and then the strides.
  std::vector<Operand> layout() const;
};

/// `node` is a view or an element of `base`, and `operands` are its own from position 1 on.
View narrowed(Builder& builder, View base, const Node& node, const std::vector<Operand>& operands);
/// offset + index * stride
Operand advanced(Builder& builder, const Operand& offset, const Operand& index,
                 const Operand& stride);

/// A tile of the view's shape, with the position of each element.
Operand positions_of(Builder& builder, const View& view);
/// A negative position gives zero.
Operand gather(Builder& builder, const Operand& tile, const Operand& positions);
/// `tile` after the atomic `operation` of each value on the element at its position, if that is not
/// negative. Values that are parts of elements start at the component `first`.
Operand scatter(Builder& builder, const std::string& operation, const Operand& tile,
                const Operand& positions, const Operand& values, const Operand& first);

Operand read_view(Builder& builder, const Operand& tile, const View& view);
Operand write_view(Builder& builder, const Operand& tile, const View& view, const Operand& value);

// These need no other thread where they stand: the threads share a tile where it is made.

/// The vector of all components of a tile of numbers.
Type spread_type(const Type& tile);
/// That of each field of a view.
Operand spread(Builder& builder, const Operand& tile, const View& view);
Operand read_element(Builder& builder, const Operand& tile, const View& element);

/// wp.tile or wp.untile. Each thread's value is already where a tile keeps it.
Operand retyped(Builder& builder, const Operand& value, const Type& type);
/// A tile of each thread's `value`.
Operand of_threads(Builder& builder, const Operand& value, int block_size);

/// What an operation on tiles makes of tiles of numbers.
using OnNumbers = std::function<Operand(const Type& result, const std::vector<Operand>& operands)>;
/// Calls `lower` for each field of the structs in the operands and in the result, which are alike.
Operand by_field(const Type& result, const std::vector<Operand>& operands, const OnNumbers& lower);
/// Whether sums of structs add up a field that is a tile of this type, or keep the first's.
bool accumulates(const Type& tile);
/// Notes what the function needs, and emits a pure instruction.
Operand emit_on_tiles(Builder& builder, Rule rule, const std::vector<Operand>& operands,
                      const Type& result, int shared_bytes = 0);

}  // namespace adjudge::codegen
