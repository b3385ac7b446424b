// Warp's builtins: their overloads, their types, and the code that they become.
#pragma once

#include "device/codegen/binding.hpp"
#include "device/codegen/builder.hpp"

namespace adjudge::codegen {

struct Call {
  Builder& builder;
  std::string name;  ///< Without "wp.".
  Arguments arguments;
  int block_size = 1;
  size_t results = 1;  ///< How many the caller unpacks.
  /// Assigns to the expression that an argument was written as.
  std::function<void(const Argument&, const Object&)> write_back;
  /// The overloads that were tried, for the message if none fits.
  std::vector<std::string> tried;

  /// The arguments by these parameters, which are written as for Binding.
  Binding bind(std::string_view parameters);
};

/// Returns nothing if no overload fits, and None if the builtin has no result.
using Builtin = std::function<std::optional<Object>(Call&)>;
using Builtins = std::map<std::string, Builtin, std::less<>>;

const Builtins& builtins();
/// Refuses an unknown builtin, and arguments that no overload takes.
Object call_builtin(Call call);
/// Whether a builtin may assign to one of its arguments.
bool writes_back(const std::string& name);

/// A call of a type: a conversion, or a constructor.
Object construct(Builder& builder, const Type& type, const Arguments& arguments);
Object convert(Builder& builder, const Object& value, Scalar to);
/// One of < <= == != > >=.
Object compare(Builder& builder, const std::string& sign, const Object& left, const Object& right);
/// An atomic on a place, by the end of its builtin's name.
std::optional<Object> atomic(Builder& builder, const std::string& operation, const Object& place,
                             const std::vector<Object>& operands);
/// An operator of which an operand is a tile.
std::optional<Object> tile_arithmetic(Call& call);
/// A tile is about to be changed in place. Refuses where that would have to change another too.
void prepare_update(Builder& builder, const Object& tile);

void add_math_builtins(Builtins& table);
void add_constructors(Builtins& table);
void add_task_builtins(Builtins& table);
void add_tile_builtins(Builtins& table);
void add_sampling_builtins(Builtins& table);

}  // namespace adjudge::codegen
