// wmma. PTX leaves its fragments open, so they are those of mma. Its loads and stores become plain
// ones of each element.
#include "device/emulator/checks/findings.hpp"
#include "device/emulator/instructions/matrix/fragments.hpp"

namespace adjudge::emulator {
namespace {

enum class Role : uint8_t { a, b, sum };

/// One matrix in a warp's registers.
struct Fragment {
  Fragment(const MatrixShape& shape, Role part, Element element)
      : role(part),
        lines(part == Role::b ? shape.n : shape.m),
        length(part == Role::sum ? shape.n : shape.k),
        registers(registers_for(lines * length, element)),
        per_register(std::max(32 / bits_in(element), 1)),
        run(part == Role::sum ? 2 : per_register) {}

  /// The line, and the place along it, of lane 0's element `i`.
  std::pair<int, int> origin(int i) const {
    const int tile = i / run;
    const int across = role == Role::b ? tile / (length / (4 * run)) : tile % (lines / 8);
    const int along = role == Role::b ? tile % (length / (4 * run)) : tile / (lines / 8);
    return {8 * across, 4 * run * along + i % run};
  }

  Role role;
  int lines, length, registers, per_register;
  int run;  ///< The elements that a lane has side by side.
};

/// Instruction::mode of element_address.
struct Storage {
  uint8_t run, bits, alignment;
  bool contiguous;  ///< A line is.
};

/// The address of each lane's element. The sources are the matrix's address, its stride, and lane
/// 0's line and place.
void element_address(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<uint64_t> base(warp, in, 0);
  const Lanes<uint32_t> stride(warp, in, 1), line(warp, in, 2), along(warp, in, 3);
  const auto [run, bits, alignment, contiguous] = std::bit_cast<Storage>(in.mode);
  if (base[0] % alignment != 0 || uint64_t{stride[0]} * bits % (8 * alignment) != 0) {
    fault(warp, in, 0,
          "misaligned wmma matrix: its address and stride must be multiples of " +
              std::to_string(alignment) + " bytes",
          Defect::alignment);
  }
  uint64_t addresses[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    const uint64_t i = line[lane] + lane / 4;
    const uint64_t j = along[lane] + lane % 4 * run;
    addresses[lane] =
        base[lane] + bits * (contiguous ? i * stride[lane] + j : j * stride[lane] + i) / 8;
  }
  warp.set(in.dest(0), addresses, lanes);
}

bool is_wmma_shape(const MatrixShape& shape, Element factors) {
  using enum Element;
  if (factors == f16 || factors == bf16 || factors == s8 || factors == u8)
    return shape.k == 16 && shape.m * shape.n == 256 && shape.m >= 8 && shape.n >= 8;
  if (factors == tf32) return shape == MatrixShape{16, 16, 8};
  if (factors == f64) return shape == MatrixShape{8, 8, 4};
  return bits_in(factors) < 8 && shape == MatrixShape{8, 8, 128 / bits_in(factors)};
}

void check_wmma_shape(Decoder& d, const MatrixShape& shape, Role role, Element element) {
  using enum Element;
  const auto suits = [&](std::initializer_list<Element> factors) {
    return std::ranges::any_of(factors, std::bind_front(is_wmma_shape, shape));
  };
  const bool known = role != Role::sum                  ? suits({element})
                     : element == s32                   ? suits({s8, s4, b1})
                     : element == f32                   ? suits({f16, tf32})
                     : element == f16 || element == f64 ? suits({element})
                                                        : false;
  if (!known) d.fail("the emulator does not know this shape for this type");
}

/// Loads the `count` elements of a register that `address_of` gives, from `first` on.
void emit_gather(Decoder& d, const Operand& dest, Type type, int first, int count,
                 const std::function<AddressOperand(int)>& address_of) {
  if (count == 1) {
    emit_load(d, {dest}, address_of(first), type);
    return;
  }
  const Operand low = d.temporary(Width::word), high = d.temporary(Width::word);
  emit_gather(d, low, type, first, count / 2, address_of);
  emit_gather(d, high, type, first + count / 2, count / 2, address_of);
  emit_pack(d, dest, low, high, 4 * count * int(size_of(type)));
}

void decode_transfer(Decoder& d, bool loads) {
  const Role role = Role(loads ? d.require({"a", "b", "c"}) : 2 + d.require(Decoder::Names{"d"}));
  const bool contiguous = (d.require({"row", "col"}) == 0) != (role == Role::b);
  const MatrixShape shape = take_shape(d);
  const Space space = d.space();
  const Element element = take_element(d);
  const int bits = bits_in(element);
  check_wmma_shape(d, shape, role, element);
  if (bits < 8 && !contiguous) d.fail("A must be .row, and B .col");
  const Fragment fragment(shape, role, element);
  const AddressOperand matrix = d.address(loads ? 1 : 0, space);
  const Operand base = emit_address(d, matrix);
  const Operand stride = d.operand_count() > 2
                             ? d.source(2, Type::u32)
                             : d.constant(contiguous ? fragment.length : fragment.lines);
  const Storage storage{uint8_t(fragment.run), uint8_t(bits),
                        uint8_t(bits <= 8 ? 4 * fragment.registers : 16), contiguous};
  const auto address_of = [&](int i) {
    const auto [line, along] = fragment.origin(i);
    const Operand address =
        d.compute({.run = element_address, .mode = std::bit_cast<uint32_t>(storage)}, Width::wide,
                  {base, stride, d.constant(line), d.constant(along)});
    return AddressOperand{address, 0, matrix.space};
  };
  const bool by_words = bits <= 8 && contiguous;
  const int parts = by_words ? 1 : fragment.per_register;
  const Type type = by_words                   ? Type::b32
                    : bits == 8                ? Type::u8
                    : element == Element::bf16 ? Type::bf16
                    : element == Element::tf32 ? Type::tf32
                                               : sum_type(element);
  // f16 factors have 8 registers, some of them repeats.
  const int listed = element == Element::f16 && role != Role::sum ? 8 : fragment.registers;
  const Decoder::Operands registers = loads ? d.dests(0, listed, register_type(element))
                                            : d.sources(1, listed, register_type(element));
  emit_for_warp(d, need_whole_warp);
  for (int r = 0; r < fragment.registers; ++r) {
    const int first = r * fragment.per_register;
    if (loads) emit_gather(d, registers[r], type, first, parts, address_of);
    for (int part = 0; !loads && part < parts; ++part) {
      const Operand value = parts == 1 ? registers[r] : d.temporary(Width::word);
      if (parts > 1) emit_extract(d, value, registers[r], bits * part, bits);
      emit_store(d, address_of(first + part), {value}, type);
    }
  }
  for (int r = fragment.registers; r < listed; ++r) {
    d.emit(copy_handler(Width::word), {registers[r]}, {registers[r % fragment.registers]},
           Flow::moves);
  }
  emit_for_warp(d, need_whole_warp);
}

}  // namespace

void decode_wmma(Decoder& d) {
  require_aligned(d);
  const int action = d.require({"load", "store", "mma"});
  if (action != 2) return decode_transfer(d, action == 0);
  // The layouts are those that the loads were given, which have already been applied.
  d.require({"row", "col"});
  d.require({"row", "col"});
  const MatrixShape shape = take_shape(d);
  const Element result = take_element(d);
  const Element second = take_element(d);
  // Factors of f16 go unnamed.
  const MatrixProduct product =
      second == Element::f16 || second == Element::f32
          ? MatrixProduct{Element::f16, Element::f16, second, result}
          : MatrixProduct{second, take_element(d), take_element(d), result};
  check_wmma_shape(d, shape, Role::a, product.a);
  emit_multiply(d, shape, product);
}

}  // namespace adjudge::emulator
