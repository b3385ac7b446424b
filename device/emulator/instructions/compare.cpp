// Comparison and selection.
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

enum class Relation : uint8_t { equal, less, less_or_equal, apart, ordered };

/// Every comparison is one of a few relations, perhaps with its sides swapped or its answer
/// flipped.
struct Comparison {
  Relation relation;
  bool swaps = false;
  bool flips = false;
};

template <class T, Relation kRelation>
void compare(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<T> a(warp, in, 0), b(warp, in, 1);
  const Mask holds = lanes_where([&](int lane) -> bool {
    const T x = a[lane];
    const T y = b[lane];
    if constexpr (kRelation == Relation::equal) return x == y;
    if constexpr (kRelation == Relation::less) return x < y;
    if constexpr (kRelation == Relation::less_or_equal) return x <= y;
    if constexpr (kRelation == Relation::apart) return (x < y) | (x > y);
    return (x <= y) | (x > y);
  });
  set_predicate(warp, in.dest(0), holds ^ in.mode, lanes);
}

template <class T>
T select(T a, T b, bool first) {
  const T keep = -T(first);
  return (a & keep) | (b & ~keep);
}

Handler compare_handler(Type type, Relation relation) {
  const auto pick = [relation]<class T>(T) -> Handler {
    if constexpr (std::is_floating_point_v<T>) {
      if (relation == Relation::apart) return compare<T, Relation::apart>;
      if (relation == Relation::ordered) return compare<T, Relation::ordered>;
      if (relation == Relation::less_or_equal) return compare<T, Relation::less_or_equal>;
    }
    return relation == Relation::equal ? compare<T, Relation::equal> : compare<T, Relation::less>;
  };
  return is_float(type) ? for_float(type, pick) : for_integer(type, pick);
}

Comparison comparison(Decoder& d, Type type) {
  using enum Relation;
  if (!is_float(type)) {
    constexpr Comparison kIntegers[] = {{equal},      {equal, false, true},
                                        {less},       {less, true, true},
                                        {less, true}, {less, false, true}};
    const int index = is_signed(type)
                          ? d.require({"eq", "ne", "lt", "le", "gt", "ge"})
                          : d.require({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"});
    return kIntegers[index < 6 ? index : index - 4];
  }
  constexpr Comparison kOrdered[] = {
      {equal}, {apart}, {less}, {less_or_equal}, {less, true}, {less_or_equal, true}, {ordered}};
  // Each unordered comparison is listed under the ordered one that it denies.
  const int index = d.require({"eq", "ne", "lt", "le", "gt", "ge", "num",  //
                               "neu", "equ", "geu", "gtu", "leu", "ltu", "nan"});
  Comparison chosen = kOrdered[index % 7];
  chosen.flips = index >= 7;
  return chosen;
}

void emit_comparison(Decoder& d, const Operand& dest, Operand a, Operand b, Type type,
                     const Comparison& how) {
  if (how.swaps) std::swap(a, b);
  d.emit(compare_handler(type, how.relation), {dest}, {a, b}).mode = how.flips ? kAllLanes : 0;
}

/// What set and setp share. The second result is that of the upper halves of a pair, or otherwise
/// the opposite of the first.
void emit_tests(Decoder& d, Type type, const Decoder::Operands& results) {
  if (size_of(type) < 2 || type == Type::tf32) d.fail("this type cannot be compared");
  const Comparison how = comparison(d, type);
  const bool flushes = is_float(type) && type != Type::f64 && d.accept("ftz");
  const int logic = d.choose({"and", "or", "xor"});
  const auto side = [&](size_t i, int part) {
    Operand value = d.source(i, type);
    if (flushes) value = d.compute(flush_handler(type), Width::word, {value}, Flow::moves);
    return is_half(type) ? half_to_float(d, value, type, is_pair(type) ? part : 0) : value;
  };
  std::optional<Operand> other;
  if (logic >= 0) {  // Copied, because a result may overwrite it.
    other = d.compute(copy_handler(Width::predicate), Width::predicate, {d.source(3, Type::pred)});
  }
  for (size_t part = 0; part < results.size(); ++part) {
    Comparison own = how;
    own.flips ^= part == 1 && !is_pair(type);
    const Operand test = other ? d.temporary(Width::predicate) : results[part];
    emit_comparison(d, test, side(1, part), side(2, part), is_half(type) ? Type::f32 : type, own);
    if (!other) continue;
    d.emit(logic_handler(logic, Width::predicate), {results[part]}, {test, *other}, Flow::moves);
  }
}

void decode_setp(Decoder& d) {
  Decoder::Operands results;
  if (d.term(0).kind == ptx::Term::Kind::pair) {
    for (const ptx::Term& part : d.term(0).parts) results.push_back(d.dest(part, Type::pred));
  } else {
    results.push_back(d.dest(0, Type::pred));
  }
  emit_tests(d, d.type(), results);
}

void decode_set(Decoder& d) {
  const Type result = d.type({Type::u16, Type::s16, Type::u32, Type::s32, Type::f32, Type::f16,
                              Type::f16x2, Type::bf16, Type::bf16x2});
  const Type type = d.type();
  const uint32_t yes = !is_float(result)     ? UINT32_MAX
                       : result == Type::f32 ? std::bit_cast<uint32_t>(1.0F)
                                             : format_of(result).one();
  Decoder::Operands tests{d.temporary(Width::predicate)};
  if (is_pair(type)) tests.push_back(d.temporary(Width::predicate));
  emit_tests(d, type, tests);
  Decoder::Operands values;
  for (const Operand& test : tests) {
    values.push_back(is_pair(type) ? d.temporary(Width::word) : d.dest(0, result));
    d.emit(select_handler(Width::word), {values.back()}, {d.constant(yes), d.constant(0), test});
  }
  if (is_pair(type)) emit_pack(d, d.dest(0, result), values[0], values[1], 16);
}

void decode_select(Decoder& d) {
  const Type type = d.type();
  if (size_of(type) < 2) d.fail("the type must have 16 bits or more");
  Operand first;
  if (d.opcode() == "selp") {
    first = d.source(3, Type::pred);
  } else {
    const Type sign = d.type({Type::s32, Type::f32});
    Operand value = d.source(3, sign);
    if (sign == Type::f32 && d.accept("ftz"))
      value = d.compute(flush_handler(sign), Width::word, {value});
    first = d.temporary(Width::predicate);
    emit_comparison(d, first, value, d.constant(0), sign,
                    sign == Type::f32 ? Comparison{Relation::less_or_equal, true}
                                      : Comparison{Relation::less, false, true});
  }
  d.emit(select_handler(width_of(type)), {d.dest(0, type)},
         {d.source(1, type), d.source(2, type), first}, Flow::moves);
}

}  // namespace

Handler select_handler(Width width) {
  return for_width(width, []<class T>(T) { return lanewise<select<T>>; });
}

Operand emit_equal(Decoder& d, const Operand& a, const Operand& b) {
  return d.compute(compare<uint32_t, Relation::equal>, Width::predicate, {a, b});
}

Opcodes comparison_opcodes() {
  return {{"setp", decode_setp}, {"set", decode_set}, {"selp slct", decode_select}};
}

}  // namespace adjudge::emulator
