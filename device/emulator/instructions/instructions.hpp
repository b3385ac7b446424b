// The families of instructions, and the steps that they lend to the decoder and to each other.
#pragma once

#include "device/emulator/decode/decoder.hpp"
#include "device/emulator/instructions/small_floats.hpp"

namespace adjudge::emulator {

/// Each function that decodes, after the opcodes that it serves: "add addc sub subc".
using Opcodes = std::vector<std::pair<std::string_view, void (*)(Decoder&)>>;

Opcodes arithmetic_opcodes();
Opcodes float_function_opcodes();
Opcodes bit_opcodes();
Opcodes video_opcodes();
Opcodes comparison_opcodes();
Opcodes conversion_opcodes();
Opcodes move_opcodes();
Opcodes memory_opcodes();
Opcodes stack_opcodes();
Opcodes atomic_opcodes();
Opcodes collective_opcodes();
Opcodes control_opcodes();
Opcodes texture_opcodes();
Opcodes matrix_opcodes();
Opcodes async_copy_opcodes();
Opcodes mbarrier_opcodes();
Opcodes tensor_map_opcodes();
Opcodes cluster_opcodes();

// Moves.

Handler copy_handler(Width width);
/// In a new register.
Operand copy_of(Decoder& d, const Operand& value);
Handler widen_handler(bool is_signed);  ///< From a word to a wide register.
Handler narrow_handler();
/// Puts two values of `bits` each into one register, the first in the low bits.
void emit_pack(Decoder& d, const Operand& dest, const Operand& low, const Operand& high, int bits);
/// Some `bits` of `whole`, from bit `shift` on.
void emit_extract(Decoder& d, const Operand& dest, const Operand& whole, int shift, int bits);
/// The address of the shared variable whose slot is the mode, plus the immediate.
void read_shared_address(Warp& warp, const Instruction& in, Mask lanes);
/// The local address at which the running call's variables start.
void read_frame_base(Warp& warp, const Instruction& in, Mask lanes);
std::optional<Operand> special_register(Decoder& d, std::string_view name, Width width);

// Integers and bits.

inline int64_t part_of(uint32_t word, uint32_t shift, uint32_t bits, bool is_signed) {
  const uint32_t top = word << (32 - shift - bits);
  return is_signed ? int64_t{int32_t(top)} >> (32 - bits) : int64_t{top} >> (32 - bits);
}
/// Takes .u32 or .s32.
inline bool takes_signed(Decoder& d) { return is_signed(d.type({Type::u32, Type::s32})); }

Handler permute_handler();  ///< prmt
Handler add_handler(Width width);
Handler not_handler(Width width);
Handler select_handler(Width width);
/// 0 is and, 1 is or, 2 is xor.
Handler logic_handler(int operation, Width width);
/// Decodes add, min or max if its type is .u16x2 or .s16x2, and says whether it was.
bool decode_integer_pair(Decoder& d);
void decode_packing(Decoder& d);  ///< cvt.pack
/// Whether two words are equal.
Operand emit_equal(Decoder& d, const Operand& a, const Operand& b);

// Floats. Integers and floats share these opcodes, and the type decides who decodes them.

/// Whether the type is a float, or .f32x2.
bool has_float_type(const Decoder& d);
/// Decodes cvt if one of its types is a pair of floats of 8 bits or fewer, and says whether it was.
bool decode_tiny_conversion(Decoder& d);
void decode_float_add(Decoder& d);  ///< And sub.
void decode_float_mul(Decoder& d);
void decode_float_fma(Decoder& d);
void decode_float_div(Decoder& d);
void decode_float_extreme(Decoder& d);  ///< min and max
void decode_float_sign(Decoder& d);     ///< abs and neg

/// The modifiers that most floating-point instructions share, and the steps that they add.
struct FloatForm {
  /// Takes the type, and whichever of .rn to .rp, .ftz and .sat are there.
  explicit FloatForm(Decoder& decoder);

  /// Source `i`, flushed if .ftz says so.
  Operand source(size_t i) const;
  /// Emits the operation into operand 0: rounded, then flushed and saturated.
  void emit(Handler run, const Decoder::Operands& sources, uint32_t mode = 0,
            uint16_t work = 1) const;
  /// The same for a half type, by doing each half in f32.
  void emit_by_halves(Handler run_f32, size_t arity, uint32_t mode = 0) const;

  /// That of its registers.
  Type stored() const { return doubled ? Type::b64 : type; }

  Decoder& d;
  bool doubled;  ///< .f32x2, for which the type is f32.
  Type type;
  std::optional<Type>
      first_sources;  ///< All but the last are of this half type, as in add.f32.f16.
  std::optional<Rounding> rounding;
  bool flushes;
  bool saturates;
};

inline SmallFormat format_of(Type type) { return is_bfloat(type) ? kBfloat : kHalf; }
Handler flush_handler(Type type);
Handler saturate_handler(Type type);
Handler rectify_handler(Type type);  ///< .relu, for a half type.
/// Makes the step round in a direction.
void set_rounding(Instruction& in, Rounding rounding);
/// One half of a register of a half type, as f32.
Operand half_to_float(Decoder& d, const Operand& value, Type type, int part);
/// Rounds f32 values, one for each half of the type, into `dest`.
void floats_to_halves(Decoder& d, const Operand& dest, const Decoder::Operands& values, Type type);

// Memory.

/// Takes .volatile, or the ordering and scope, and gives the bits for Instruction::mode.
uint32_t memory_order(Decoder& d);
/// The same for a scope alone. Without one it gives `otherwise`.
uint32_t memory_scope(Decoder& d, uint32_t otherwise = 0);
void do_nothing(Warp& warp, const Instruction& in, Mask lanes);
void skip_cache_hints(Decoder& d, size_t policy_operand);
/// The address as one wide value.
Operand emit_address(Decoder& d, const AddressOperand& address);
Instruction& emit_load(Decoder& d, const Decoder::Operands& dests, const AddressOperand& from,
                       Type type);
Instruction& emit_store(Decoder& d, const AddressOperand& to, Decoder::Operands values, Type type);
/// A red with no ordering. It takes the modifier that names the operation.
Instruction& emit_reduction(Decoder& d, const AddressOperand& to, const Operand& value, Type type);
/// The work of an instruction that touches memory, before that of its lanes.
constexpr uint16_t kMemoryWork = 32;
Instruction access_step(Handler run, const AddressOperand& address, Type type);

/// Decodes a call of malloc or free, and says whether `name` is one.
bool decode_heap_call(Decoder& d, std::string_view name, const Call& site);
/// What an atomic does to its target.
using Update = void (*)(std::byte* target, uint64_t value);
/// That of "add", "min" and so on, or null if the type has none. Only an f32 sum `flushes`.
Update update_named(std::string_view name, Type type, bool flushes);

// Asynchronous work and clusters, in async/. These share their opcodes with older instructions.

void decode_bulk_copy(Decoder& d);        ///< cp.async.bulk and cp.reduce.async.bulk
void decode_copy_arrival(Decoder& d);     ///< cp.async.mbarrier.arrive
void decode_remote_store(Decoder& d);     ///< st.async and red.async
void decode_proxy_fence(Decoder& d);      ///< fence.proxy and fence.mbarrier_init
void decode_cluster_barrier(Decoder& d);  ///< barrier.cluster
/// Waits for the whole warp, as __syncwarp does.
void emit_warp_barrier(Decoder& d);
/// Whether a generic address lies in the running block's own shared memory.
void is_own_shared(Warp& warp, const Instruction& in, Mask lanes);

/// Decodes a call of a function that the driver supplies, and says whether `name` is one.
bool decode_system_call(Decoder& d, std::string_view name, const Call& site);
/// The same for a function of CUDA's device runtime, which is `callee` among the functions.
bool decode_runtime_call(Decoder& d, uint32_t callee, const Call& site);

}  // namespace adjudge::emulator
