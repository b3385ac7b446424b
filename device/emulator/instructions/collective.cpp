// Instructions that pass values between the lanes of a warp. The last source is the member mask.
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

enum class Shuffle : uint8_t { up, down, butterfly, index };
enum class Vote : uint8_t { all, any, uniform, ballot };

void shuffle(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<uint32_t> values(warp, in, 0), picks(warp, in, 1), limits(warp, in, 2),
      members(warp, in, 3);
  const auto kind = Shuffle(in.mode);
  alignas(64) uint32_t results[kLanes];
  const auto is_always = [&](int source, uint32_t value) {
    return in.source(source).constant && warp.as<uint32_t>(in.source(source))[0] == value;
  };
  // The step of a reduction over the whole warp.
  if (kind == Shuffle::butterfly && lanes == kAllLanes && in.dests == 1 && is_always(2, 31) &&
      is_always(3, kAllLanes)) {
    for (int lane = 0; lane < kLanes; ++lane) results[lane] = values[lane ^ (picks[lane] & 31)];
    return warp.set(in.dest(0), results, lanes);
  }
  alignas(64) int from[kLanes];
  const Mask in_range = lanes_where([&](int lane) {
    const int pick = int(picks[lane] & 31);
    const int segment = int(limits[lane] >> 8 & 31);
    const int limit = (lane & segment) | (int(limits[lane] & 31) & ~segment);
    const int wanted = kind == Shuffle::up          ? lane - pick
                       : kind == Shuffle::down      ? lane + pick
                       : kind == Shuffle::butterfly ? lane ^ pick
                                                    : (lane & segment) | (pick & ~segment);
    const bool valid = kind == Shuffle::up ? wanted >= limit : wanted <= limit;
    from[lane] = valid ? wanted : lane;
    return valid;
  });
  // What a lane that takes no part would give is undefined. A NaN shows any use of it.
  for (int lane = 0; lane < kLanes; ++lane) {
    results[lane] = values[from[lane]] | (((lanes & members[lane]) >> from[lane] & 1) - 1);
  }
  warp.undefined = lanes & lanes_where([&](int lane) {
                     return ((lanes & members[lane]) >> from[lane] & 1) == 0;
                   });
  warp.set(in.dest(0), results, lanes);
  if (in.dests == 2) set_predicate(warp, in.dest(1), in_range, lanes);
}

void vote(Warp& warp, const Instruction& in, Mask lanes) {
  const Mask votes = *warp.as<Mask>(in.source(0)) & lanes;
  const Lanes<Mask> members(warp, in, 1);
  const auto kind = Vote(in.mode);
  if (kind == Vote::ballot) {
    alignas(64) Mask ballots[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) ballots[lane] = votes & members[lane];
    return warp.set(in.dest(0), ballots, lanes);
  }
  const Mask any = lanes_where([&](int lane) { return (votes & members[lane]) != 0; });
  const Mask all = lanes_where([&](int lane) { return (lanes & ~votes & members[lane]) == 0; });
  set_predicate(warp, in.dest(0),
                kind == Vote::all   ? all
                : kind == Vote::any ? any
                                    : all | ~any,
                lanes);
}

/// The mode is 1 for match.all.
template <class T>
void match(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<T> values(warp, in, 0);
  const Lanes<Mask> members(warp, in, 1);
  alignas(64) Mask peers[kLanes];
  for_each_group(lanes, values, [&](Mask equal, T /*value*/) {
    for_each_bit(equal, [&](int lane) { peers[lane] = equal & members[lane]; });
  });
  Mask agree = 0;
  for_each_bit(in.mode == 1 ? lanes : 0, [&](int lane) {
    if (peers[lane] == (members[lane] & lanes)) agree |= kLaneBit[lane];
    if (!has(agree, lane)) peers[lane] = 0;
  });
  warp.set(in.dest(0), peers, lanes);
  if (in.dests == 2) set_predicate(warp, in.dest(1), agree, lanes);
}

/// The mode is the index among add, min, max, and, or and xor.
template <class T>
void reduce(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<T> values(warp, in, 0);
  const Lanes<Mask> members(warp, in, 1);
  alignas(64) T results[kLanes];
  for (Mask left = lanes; left != 0;) {
    const int first = first_of(left);
    const Mask group = (members[first] & lanes) | kLaneBit[first];
    T total = values[first];
    for_each_bit(group & ~kLaneBit[first], [&](int lane) {
      const T x = values[lane];
      const T choices[] = {T(uint32_t(total) + x),
                           std::min(total, x),
                           std::max(total, x),
                           total & x,
                           total | x,
                           total ^ x};
      total = choices[in.mode];
    });
    for_each_bit(group, [&](int lane) { results[lane] = total; });
    left &= ~group;
  }
  warp.set(in.dest(0), results, lanes);
}

/// The leader is the lowest lane.
void elect(Warp& warp, const Instruction& in, Mask lanes) {
  const Lanes<Mask> members(warp, in, 0);
  alignas(64) int leaders[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) leaders[lane] = first_of(members[lane] & lanes);
  warp.set(in.dest(0), leaders, lanes);
  set_predicate(warp, in.dest(1), lanes_where([&](int lane) { return leaders[lane] == lane; }),
                lanes);
}

void active_mask(Warp& warp, const Instruction& in, Mask lanes) {
  warp.fill(in.dest(0), lanes, lanes);
}

/// d, or d|p.
Decoder::Operands value_and_predicate(Decoder& d) {
  const ptx::Term& term = d.term(0);
  if (term.kind != ptx::Term::Kind::pair) return {d.dest(term, Type::b32)};
  return {d.dest(term.parts[0], Type::b32), d.dest(term.parts[1], Type::pred)};
}

void emit_collective(Decoder& d, Handler run, const Decoder::Operands& dests,
                     Decoder::Operands sources, uint32_t mode, Flow flow) {
  d.require("sync");
  sources.push_back(d.source(sources.size() + 1, Type::b32));
  d.emit({.run = run, .control = Control::collective, .work = 16, .mode = mode, .flow = flow},
         dests, sources);
}

void decode_shfl(Decoder& d) {
  const int kind = d.require({"up", "down", "bfly", "idx"});
  const Type type = d.type({Type::b32});
  emit_collective(d, shuffle, value_and_predicate(d), d.all_sources(3, type), kind, Flow::moves);
}

void decode_vote(Decoder& d) {
  const int kind = d.require({"all", "any", "uni", "ballot"});
  const Type type = d.type({Vote(kind) == Vote::ballot ? Type::b32 : Type::pred});
  emit_collective(d, vote, {d.dest(0, type)}, {d.source(1, Type::pred)}, kind, Flow::moves);
}

void decode_match(Decoder& d) {
  const int all = d.require({"any", "all"});
  const Type type = d.type({Type::b32, Type::b64});
  emit_collective(d, type == Type::b32 ? match<uint32_t> : match<uint64_t>, value_and_predicate(d),
                  {d.source(1, type)}, all, Flow::mixes);
}

/// An integer that is ordered as the float is, and the way back. A NaN gives the mode.
uint32_t order_of_float(uint32_t bits, Mode nan) {
  if ((bits & INT32_MAX) > 0x7F800000) return nan.bits;
  return int32_t(bits) < 0 ? bits ^ INT32_MAX : bits;
}
float float_of_order(int32_t order) {
  return std::bit_cast<float>(order < 0 ? order ^ INT32_MAX : order);
}

void decode_float_redux(Decoder& d) {
  const bool greatest = d.require({"min", "max"}) == 1;
  Operand value = d.source(1, Type::f32);
  if (d.accept("abs"))
    value = d.compute(logic_handler(0, Width::word), Width::word, {value, d.constant(INT32_MAX)});
  const uint32_t nan = d.accept("NaN") == greatest ? INT32_MAX : INT32_MIN;
  const Operand order =
      d.compute({.run = lanewise<order_of_float>, .mode = nan}, Width::word, {value});
  emit_collective(d, reduce<int32_t>, {order}, {order}, 1 + greatest, Flow::element);
  d.emit(lanewise<float_of_order>, {d.dest(0, Type::f32)}, {order});
}

void decode_redux(Decoder& d) {
  if (d.accept("f32")) return decode_float_redux(d);
  const int operation = d.require({"add", "min", "max", "and", "or", "xor"});
  const Type type = d.type({Type::u32, Type::s32, Type::b32});
  emit_collective(d, is_signed(type) ? reduce<int32_t> : reduce<uint32_t>, {d.dest(0, type)},
                  {d.source(1, type)}, operation, Flow::element);
}

void decode_elect(Decoder& d) {
  d.require_architecture(90);
  const Decoder::Operands dests = value_and_predicate(d);
  if (dests.size() != 2) d.fail("it gives a lane and a predicate");
  emit_collective(d, elect, dests, {}, 0, Flow::mixes);
}

void decode_activemask(Decoder& d) { d.simple(active_mask, d.type({Type::b32}), 0); }

}  // namespace

Opcodes collective_opcodes() {
  return {{"shfl", decode_shfl},   {"vote", decode_vote},   {"match", decode_match},
          {"redux", decode_redux}, {"elect", decode_elect}, {"activemask", decode_activemask}};
}

}  // namespace adjudge::emulator
