// mma, wmma, ldmatrix and movmatrix: how the lanes of a warp share a matrix.
#include "device/emulator/checks/findings.hpp"
#include "device/emulator/instructions/lanewise.hpp"
#include "device/emulator/instructions/tensor_core.hpp"

namespace adjudge::emulator {
namespace {

enum class Role : uint8_t { a, b, sum };

constexpr MatrixShape kShapes[] = {{16, 8, 4},   {16, 8, 8},  {16, 8, 16}, {8, 8, 4},
                                   {16, 16, 16}, {32, 8, 16}, {8, 32, 16}, {16, 16, 8}};
constexpr int kFirstWmmaShape = 3;
constexpr MatrixShape kIntegerShapes[] = {{8, 8, 16}, {16, 8, 16}, {16, 8, 32}};

/// One matrix in a warp's registers. All are made of tiles in which lane / 4 picks one of 8 lines
/// (rows, but columns of B), and lane % 4 picks a run of elements along the line.
struct Fragment {
  Fragment(const MatrixShape& shape, Role part, Type element)
      : role(part),
        type(element),
        lines(part == Role::b ? shape.n : shape.m),
        length(part == Role::sum ? shape.n : shape.k),
        per_register(std::max(4 / int(size_of(element)), 1)),
        run(part == Role::sum ? 2 : per_register) {}

  int elements() const { return lines * length / kLanes; }
  int registers() const { return elements() / per_register; }
  Type register_type() const { return type == Type::f64 || type == Type::f32 ? type : Type::b32; }

  /// The line, and the place along it, of lane 0's element `i`.
  std::pair<int, int> origin(int i) const {
    const int tile = i / run;
    const int across = role == Role::b ? tile / (length / (4 * run)) : tile % (lines / 8);
    const int along = role == Role::b ? tile % (length / (4 * run)) : tile / (lines / 8);
    return {8 * across, 4 * run * along + i % run};
  }

  /// Where in a Matrix each lane's element `i` lies.
  std::array<int, kLanes> places(int i) const {
    const auto [line, along] = origin(i);
    const int line_step = role == Role::b ? 1 : length;
    const int step = role == Role::b ? lines : 1;
    std::array<int, kLanes> all{};
    for (int lane = 0; lane < kLanes; ++lane) {
      all[lane] = (line + lane / 4) * line_step + (along + lane % 4 * run) * step;
    }
    return all;
  }

  Role role;
  Type type;
  int lines, length, per_register, run;
};

void read_fragment(const Warp& warp, const Fragment& fragment, const Operand* registers,
                   Matrix& into) {
  for (int i = 0; i < fragment.elements(); ++i) {
    const Operand& operand = registers[i / fragment.per_register];
    const auto* words = warp.as<const uint32_t>(operand);
    const int shift = 32 / fragment.per_register * (i % fragment.per_register);
    alignas(64) double values[kLanes];
    const auto each = [&](auto value) {
      for (int lane = 0; lane < kLanes; ++lane) values[lane] = value(lane);
    };
    if (fragment.type == Type::f64) {
      each([&](int lane) { return warp.as<const double>(operand)[lane]; });
    } else if (fragment.type == Type::f16) {
      each([&](int lane) { return from_half(words[lane] >> shift); });
    } else if (fragment.type == Type::s32) {
      each([&](int lane) { return int32_t(words[lane]); });
    } else if (fragment.type == Type::s8) {
      each([&](int lane) { return int8_t(words[lane] >> shift); });
    } else if (fragment.type == Type::u8) {
      each([&](int lane) { return uint8_t(words[lane] >> shift); });
    } else {
      const uint32_t kept = fragment.type == Type::bf16   ? 0xFFFF0000
                            : fragment.type == Type::tf32 ? 0xFFFFE000
                                                          : ~0U;
      const int up = fragment.type == Type::bf16 ? 16 - shift : 0;
      each([&](int lane) { return std::bit_cast<float>(words[lane] << up & kept); });
    }
    const std::array<int, kLanes> places = fragment.places(i);
    for (int lane = 0; lane < kLanes; ++lane) into[places[lane]] = values[lane];
  }
}

void write_fragment(const Warp& warp, const Fragment& fragment, const Operand* registers,
                    const Matrix& from) {
  for (int i = 0; i < fragment.elements(); ++i) {
    const Operand& operand = registers[i / fragment.per_register];
    const std::array<int, kLanes> places = fragment.places(i);
    const auto each = [&](auto* to, auto convert) {
      for (int lane = 0; lane < kLanes; ++lane) to[lane] = convert(from[places[lane]], to[lane]);
    };
    if (fragment.type == Type::f64) {
      each(warp.as<double>(operand), [](double value, double) { return canonical(value); });
    } else if (fragment.type == Type::f32) {
      each(warp.as<float>(operand), [](double value, float) { return canonical(float(value)); });
    } else if (fragment.type == Type::s32) {
      each(warp.as<uint32_t>(operand),
           [](double value, uint32_t) { return uint32_t(int64_t(value)); });
    } else {
      each(warp.as<uint32_t>(operand), [i](double value, uint32_t low) {
        return i % 2 == 0 ? narrow(value, kHalf) : narrow(value, kHalf) << 16 | low;
      });
    }
  }
}

void need_whole_warp(Warp& warp, const Instruction& in, Mask lanes) {
  if (lanes == kAllLanes) return;
  fault(warp, in, first_of(lanes), "a matrix instruction needs all 32 threads of its warp");
}

/// What Instruction::mode holds for a multiplication. Instruction::type is that of the result.
struct MatrixProduct {
  uint8_t shape;
  Type factors;
  Type sum;
  TensorCore core;
};

void read_fragments(const Warp& warp, const Instruction& in, const MatrixShape& shape,
                    std::array<Type, 3> types, std::array<Matrix, 3>& into) {
  const Operand* registers = &in.source(0);
  for (int i = 0; i < 3; ++i) {
    const Fragment fragment(shape, Role(i), types[i]);
    read_fragment(warp, fragment, registers, into[i]);
    registers += fragment.registers();
  }
}

void multiply_matrices(Warp& warp, const Instruction& in, Mask lanes) {
  need_whole_warp(warp, in, lanes);
  const auto how = std::bit_cast<MatrixProduct>(in.mode);
  const MatrixShape& shape = kShapes[how.shape];
  alignas(64) std::array<Matrix, 3> matrices;
  read_fragments(warp, in, shape, {how.factors, how.factors, how.sum}, matrices);
  auto& [a, b, sum] = matrices;
  multiply_accumulate(how.core, shape, how.factors, a, b, how.sum, in.type, sum);
  write_fragment(warp, {shape, Role::sum, in.type}, &in.dest(0), sum);
}

/// A register of `mma` is a tile of 8 lines, row by row.
template <int kDepth>
void widen_tile(const Warp& warp, const Operand& tile, Type type, float* __restrict into) {
  if constexpr (kDepth == 4) {
    const auto* words = warp.as<const uint32_t>(tile);
    for (int i = 0; i < kLanes; ++i) into[i] = std::bit_cast<float>(words[i] & 0xFFFFE000);
  } else if (const auto* halves = warp.as<const uint16_t>(tile); type == Type::f16) {
    for (int i = 0; i < 2 * kLanes; ++i) into[i] = from_half(halves[i]);
  } else {
    for (int i = 0; i < 2 * kLanes; ++i) into[i] = from_bfloat(halves[i]);
  }
}

/// The `mma` in which a product of matrices spends its time: m16n8 into f32, on Ampere.
template <int kDepth>
void multiply_in_f32(Warp& warp, const Instruction& in, Mask lanes) {
  need_whole_warp(warp, in, lanes);
  const auto how = std::bit_cast<MatrixProduct>(in.mode);
  const int passes = kShapes[how.shape].k / kDepth;
  alignas(64) float a[16 * kDepth], b[8 * kDepth], sum[2][kLanes][2];
  for (int half = 0; half < 2; ++half) {
    const auto* even = warp.as<const float>(in.source(3 * passes + 2 * half));
    const auto* odd = warp.as<const float>(in.source(3 * passes + 2 * half + 1));
    for (int lane = 0; lane < kLanes; ++lane) {
      sum[half][lane][0] = even[lane];
      sum[half][lane][1] = odd[lane];
    }
  }
  for (int pass = 0; pass < passes; ++pass) {
    widen_tile<kDepth>(warp, in.source(2 * pass), how.factors, a);
    widen_tile<kDepth>(warp, in.source(2 * pass + 1), how.factors, a + 8 * kDepth);
    widen_tile<kDepth>(warp, in.source(2 * passes + pass), how.factors, b);
    if (!add_products_in_f32<kDepth>(how.factors, a, b, reinterpret_cast<float*>(sum)))
      return multiply_matrices(warp, in, lanes);
  }
  for (int half = 0; half < 2; ++half) {
    auto* __restrict even = warp.as<float>(in.dest(2 * half));
    auto* __restrict odd = warp.as<float>(in.dest(2 * half + 1));
    for (int lane = 0; lane < kLanes; ++lane) {
      even[lane] = sum[half][lane][0];
      odd[lane] = sum[half][lane][1];
    }
  }
}

/// Instruction::mode of a multiplication of bytes.
struct IntegerProduct {
  uint8_t shape;
  Type a, b;
  bool saturates;
};

void multiply_integers(Warp& warp, const Instruction& in, Mask lanes) {
  need_whole_warp(warp, in, lanes);
  const auto how = std::bit_cast<IntegerProduct>(in.mode);
  const MatrixShape& shape = kIntegerShapes[how.shape];
  alignas(64) std::array<Matrix, 3> matrices;
  read_fragments(warp, in, shape, {how.a, how.b, Type::s32}, matrices);
  auto& [a, b, sum] = matrices;
  multiply_accumulate(TensorCore::ampere, shape, Type::f64, a, b, Type::f64, Type::f64, sum);
  for (int at = 0; how.saturates && at < shape.m * shape.n; ++at)
    sum[at] = std::clamp<double>(sum[at], INT32_MIN, INT32_MAX);
  write_fragment(warp, {shape, Role::sum, Type::s32}, &in.dest(0), sum);
}

/// Lanes 8i to 8i + 7 hold the rows of matrix i in four registers. The mode is 1 to transpose.
void deal_rows(Warp& warp, const Instruction& in, Mask /*lanes*/) {
  const uint32_t* rows[4];
  for (int word = 0; word < 4; ++word) rows[word] = warp.as<uint32_t>(in.source(word));
  for (int matrix = 0; matrix < in.dests; ++matrix) {
    auto* out = warp.as<uint32_t>(in.dest(matrix));
    for (int lane = 0; lane < kLanes; ++lane) {
      if (in.mode == 0) {
        out[lane] = rows[lane % 4][8 * matrix + lane / 4];
        continue;
      }
      const uint32_t* pair = rows[lane / 8] + 8 * matrix + lane % 4 * 2;
      const int shift = lane / 4 % 2 * 16;
      out[lane] = (pair[0] >> shift & 0xFFFF) | pair[1] >> shift << 16;
    }
  }
}

void transpose(Warp& warp, const Instruction& in, Mask lanes) {
  need_whole_warp(warp, in, lanes);
  const auto* halves = warp.as<const uint16_t>(in.source(0));
  uint16_t flipped[2 * kLanes];
  for (int at = 0; at < 2 * kLanes; ++at) flipped[at] = halves[at % 8 * 8 + at / 8];
  warp.set(in.dest(0), flipped, lanes);
}

void on_first_lanes(Warp& warp, const Instruction& in, Mask lanes) {
  in.inner(warp, in, lanes & kAllLanes >> (kLanes - (in.mode & 0xFF)));
}

/// The address of each lane's element. The sources are the matrix's address, its stride, and lane
/// 0's line and place. The mode is the run, and the immediate is 1 if a line is contiguous.
void element_address(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<uint64_t> base(warp, in, 0);
  const Lanes<uint32_t> stride(warp, in, 1), line(warp, in, 2), along(warp, in, 3);
  const uint64_t size = size_of(in.type);
  if (((base[0] | stride[0] * size) & 15) != 0) {
    fault(warp, in, 0,
          "misaligned wmma matrix: its address and stride must be multiples of 16 bytes",
          Defect::alignment);
  }
  uint64_t addresses[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    const uint64_t i = line[lane] + lane / 4;
    const uint64_t j = along[lane] + lane % 4 * in.mode;
    addresses[lane] =
        base[lane] + size * (in.immediate == 1 ? i * stride[lane] + j : j * stride[lane] + i);
  }
  warp.set(in.dest(0), addresses, lanes);
}

Instruction& emit_for_warp(Decoder& d, Handler run, const Decoder::Operands& dests = {},
                           Decoder::Operands sources = {}, Flow flow = Flow::moves) {
  sources.push_back(d.constant(kAllLanes));
  return d.emit({.run = run, .control = Control::collective, .flow = flow}, dests, sources);
}

/// Takes the modifiers that every matrix instruction has.
void require_aligned(Decoder& d) {
  d.require("sync");
  d.require("aligned");
}

int wmma_shape(Decoder& d) {
  return kFirstWmmaShape + d.require({"m8n8k4", "m16n16k16", "m32n8k16", "m8n32k16", "m16n16k8"});
}

void check_factors(Decoder& d, const MatrixShape& shape, Type factors) {
  const bool fits = factors == Type::f64    ? shape.m == 8 && shape.k == 4
                    : factors == Type::tf32 ? shape.m == 16 && shape.k <= 8
                                            : (factors == Type::f16 || factors == Type::bf16) &&
                                                  (shape.k == 16 || (shape.k == 8 && shape.n == 8));
  if (!fits) d.fail("the emulator does not know this shape for this type");
}

/// wmma gives f16 factors 8 registers, some of them repeats.
size_t listed_registers(const Decoder& d, const Fragment& fragment) {
  const bool repeats =
      d.opcode() == "wmma" && fragment.type == Type::f16 && fragment.role != Role::sum;
  return repeats ? 8 : fragment.registers();
}

void emit_multiply(Decoder& d, int shape, Type result, Type factors, Type sum) {
  check_factors(d, kShapes[shape], factors);
  for (const Type type : {result, sum}) {
    const bool fits = factors == Type::f64
                          ? type == factors
                          : type == Type::f32 || (type == Type::f16 && type == factors);
    if (!fits) d.fail("the accumulator's type does not suit the factors");
  }
  if (factors == Type::f64) d.accept("rn");
  Decoder::Operands sources;
  for (const Role role : {Role::a, Role::b, Role::sum}) {
    const Fragment fragment(kShapes[shape], role, role == Role::sum ? sum : factors);
    const auto all =
        d.sources(1 + size_t(role), listed_registers(d, fragment), fragment.register_type());
    sources.insert(sources.end(), all.begin(), all.begin() + fragment.registers());
  }
  const Fragment out(kShapes[shape], Role::sum, result);
  Instruction& in =
      emit_for_warp(d, multiply_matrices, d.dests(0, out.registers(), out.register_type()), sources,
                    Flow::element);
  const TensorCore core = d.architecture() < 90 ? TensorCore::ampere : TensorCore::hopper;
  in.mode = std::bit_cast<uint32_t>(MatrixProduct{uint8_t(shape), factors, sum, core});
  if (core == TensorCore::ampere && shape < kFirstWmmaShape && sum == Type::f32 && result == sum)
    in.run = factors == Type::tf32 ? multiply_in_f32<4> : multiply_in_f32<8>;
  in.type = result;
  in.work = 1024;
}

void decode_integer_mma(Decoder& d) {
  const int index = d.require({"m8n8k16", "m16n8k16", "m16n8k32"});
  const MatrixShape& shape = kIntegerShapes[index];
  d.type({Type::s32});
  const std::array types{d.type({Type::s8, Type::u8}), d.type({Type::s8, Type::u8}),
                         d.type({Type::s32})};
  Decoder::Operands sources;
  for (int i = 0; i < 3; ++i) {
    const auto all = d.sources(1 + i, Fragment(shape, Role(i), types[i]).registers(), Type::b32);
    sources.insert(sources.end(), all.begin(), all.end());
  }
  const auto dests = d.dests(0, Fragment(shape, Role::sum, Type::s32).registers(), Type::b32);
  Instruction& in = emit_for_warp(d, multiply_integers, dests, sources, Flow::element);
  in.mode = std::bit_cast<uint32_t>(
      IntegerProduct{uint8_t(index), types[0], types[1], d.accept("satfinite")});
  in.type = Type::s32;
  in.work = 1024;
}

void decode_mma(Decoder& d) {
  require_aligned(d);
  if (d.require({"row", "col"}) != 0 || d.require({"row", "col"}) != 1)
    d.fail("the layouts must be .row.col");
  if (d.peek_type() == Type::s32) return decode_integer_mma(d);
  const int shape = d.require({"m16n8k4", "m16n8k8", "m16n8k16", "m8n8k4"});
  const Type result = d.type();
  const Type factors = d.type();
  d.type({factors});
  emit_multiply(d, shape, result, factors, d.type());
}

/// wmma.load and wmma.store become plain loads and stores of each element.
void decode_wmma_transfer(Decoder& d, bool loads) {
  const Role role = Role(loads ? d.require({"a", "b", "c"}) : 2 + d.require(Decoder::Names{"d"}));
  const bool contiguous = (d.require({"row", "col"}) == 0) != (role == Role::b);
  const MatrixShape& shape = kShapes[wmma_shape(d)];
  const Space space = d.space();
  const Type type = role == Role::sum ? d.type({Type::f16, Type::f32, Type::f64}) : d.type();
  if (role != Role::sum) check_factors(d, shape, type);
  const Fragment fragment(shape, role, type);
  const AddressOperand matrix = d.address(loads ? 1 : 0, space);
  const Operand base = emit_address(d, matrix);
  const Operand stride = d.operand_count() > 2
                             ? d.source(2, Type::u32)
                             : d.constant(contiguous ? fragment.length : fragment.lines);
  const auto address_of = [&](int i) {
    const auto [line, along] = fragment.origin(i);
    const Operand address =
        d.compute({.run = element_address,
                   .type = type,
                   .mode = uint32_t(fragment.run),
                   .immediate = contiguous},
                  Width::wide, {base, stride, d.constant(line), d.constant(along)});
    return AddressOperand{address, 0, matrix.space};
  };
  const size_t listed = listed_registers(d, fragment);
  const Decoder::Operands registers = loads ? d.dests(0, listed, fragment.register_type())
                                            : d.sources(1, listed, fragment.register_type());
  emit_for_warp(d, need_whole_warp);
  for (int r = 0; r < fragment.registers(); ++r) {
    Decoder::Operands parts{registers[r]};
    if (fragment.per_register == 2) parts = {d.temporary(Width::word), d.temporary(Width::word)};
    for (int part = 0; part < fragment.per_register; ++part) {
      const AddressOperand address = address_of(r * fragment.per_register + part);
      if (!loads && parts.size() == 2) emit_extract(d, parts[part], registers[r], 16 * part, 16);
      loads ? emit_load(d, {parts[part]}, address, type)
            : emit_store(d, address, {parts[part]}, type);
    }
    if (loads && parts.size() == 2) emit_pack(d, registers[r], parts[0], parts[1], 16);
  }
  for (size_t r = fragment.registers(); r < listed; ++r) {
    d.emit(copy_handler(Width::word), {registers[r]}, {registers[r % fragment.registers()]},
           Flow::moves);
  }
  emit_for_warp(d, need_whole_warp);
}

void decode_wmma(Decoder& d) {
  require_aligned(d);
  const int action = d.require({"load", "store", "mma"});
  if (action != 2) return decode_wmma_transfer(d, action == 0);
  // The layouts are those that the loads were given, which have already been applied.
  d.require({"row", "col"});
  d.require({"row", "col"});
  const int shape = wmma_shape(d);
  const Type result = d.type();
  const Type second = d.type();
  if (second == Type::f16 || second == Type::f32)
    return emit_multiply(d, shape, result, Type::f16, second);
  d.type({second});
  emit_multiply(d, shape, result, second, d.type());
}

void decode_ldmatrix(Decoder& d) {
  require_aligned(d);
  d.require("m8n8");
  d.type({Type::b16});
  const int count = 1 << d.require({"x1", "x2", "x4"});
  const bool transposes = d.accept("trans");
  const AddressOperand address = d.address(1, d.space());
  Decoder::Operands rows;
  for (int word = 0; word < 4; ++word) rows.push_back(d.temporary(Width::word));
  emit_for_warp(d, need_whole_warp);
  Instruction& load = emit_load(d, rows, address, Type::b32);
  load.inner = std::exchange(load.run, on_first_lanes);
  load.mode = 8 * count;
  emit_for_warp(d, deal_rows, d.dests(0, count, Type::b32), rows).mode = transposes;
}

void decode_movmatrix(Decoder& d) {
  require_aligned(d);
  d.require("m8n8");
  d.require("trans");
  d.type({Type::b16});
  emit_for_warp(d, transpose, {d.dest(0, Type::b32)}, {d.source(1, Type::b32)});
}

}  // namespace

Opcodes matrix_opcodes() {
  return {{"mma", decode_mma},
          {"wmma", decode_wmma},
          {"ldmatrix", decode_ldmatrix},
          {"movmatrix", decode_movmatrix}};
}

}  // namespace adjudge::emulator
