// The primitives of random numbers, searches, bits and addresses.
#include <bit>
#include <cmath>

#include "reference/program/call.hpp"
#include "reference/program/operators.hpp"
#include "reference/program/tiles/tiles.hpp"
#include "reference/random/definitions.hpp"

namespace adjudge::reference::program {
namespace {

void check_divisors(const random::Overload& overload, const std::vector<random::Operand>& given) {
  if ((overload.name == "randi" || overload.name == "randu") && given.size() == 3 &&
      given[1].integer == given[2].integer)
    fault("the range of wp.{} is empty, so an integer is divided by zero", overload.name);
  for (size_t i = 2; overload.name == "pnoise" && i < given.size(); ++i) {
    if (given[i].integer == 0)
      fault("a period of wp.pnoise is 0, so an integer is divided by zero");
  }
}

/// The value of overload `index` of core/ops/random, and the state afterwards.
std::pair<Data, uint32_t> draw(size_t index, const std::vector<Value>& arguments,
                               const Type& type) {
  const random::Overload& overload = adjudge::random::overloads()[index];
  std::vector<random::Operand> operands;
  for (const Value& argument : arguments) {
    random::Operand& operand = operands.emplace_back(argument.integer());
    for (const Word& word : argument.data().words) operand.reals.push_back(word.real);
  }
  check_divisors(overload, operands);
  const std::optional<random::Outcome> outcome = random::call(overload, operands);
  if (!outcome) {
    throw Undetermined(overload.name == "poisson"
                           ? "the rate of wp.poisson is beyond 2^22, or rounding leaves it open"
                           : "wp.curlnoise has more than 32 octaves");
  }
  Data value{type};
  for (const Number component : outcome->value.reals) value.words.push_back({component});
  if (value.words.empty()) value.words.push_back({.integer = outcome->value.integer});
  return {value, outcome->state};
}

Value call_random(const Call& call) {
  const Type& type = call.node.type;
  if (type.is_number()) return draw(call.node.index, call.arguments, type).first;
  const auto [value, state] = draw(call.node.index, call.arguments, type.fields()[0].second);
  return Record{{value, Data::integer(state, Scalar::u32)}};
}

Array make_array(const Call& call) {
  const Type& type = call.node.type;
  Shape shape(type.rank);
  for (int axis = 0; axis < type.rank; ++axis) shape[axis] = call.arguments[axis].integer();
  OwnMemory& memory = call.thread.memory;
  if (call.name != "array") return memory.allocate(*type.element, shape, call.name == "zeros");
  return memory.array_at(call.arguments.back().integer(), *type.element, shape,
                         call.thread.launch().given);
}

int64_t search_sorted(const Call& call) {
  const auto below = [&](int64_t index) {
    return compare("<", call.thread.load(element_of(call.array(0), {index})).data(), call.data(3));
  };
  return random::lower_bound(call.arguments[1].integer(), call.arguments[2].integer(), below);
}

Bytes bytes_of(const Data& data) {
  const Scalar scalar = data.type.scalar;
  Bytes bytes;
  for (const Word& word : data.words) {
    auto own = std::bit_cast<std::array<std::byte, sizeof(int64_t)>>(word.integer);
    if (is_float(scalar)) {
      if (word.real.error() != 0 || std::isnan(word.real.value()))
        throw Undetermined("wp.cast takes the bits of a NaN, or of a float that was rounded");
      store_scalar(dtype_of(scalar), own.data(), word.real.value());
    }
    bytes.insert(bytes.end(), own.begin(), own.begin() + size_of(scalar));
  }
  return bytes;
}

Data reinterpret(const Data& data, const Type& type) {
  const DType dtype = dtype_of(type.scalar);
  const Tensor scalars = Tensor::from_bytes(dtype, {type.count()}, bytes_of(data));
  Data result{type};
  for (int i = 0; i < type.count(); ++i) {
    result.words.push_back(is_float(type.scalar) ? Word{traced::constant(scalars.at(i), dtype)}
                                                 : Word{.integer = scalars.integer_at(i)});
  }
  return result;
}

int bit_count(const Data& data) {
  int count = 0;
  for (const std::byte byte : bytes_of(data))
    count += std::popcount(std::to_integer<uint8_t>(byte));
  return count;
}

}  // namespace

Tile random_tile(const Exchange& exchange) {
  const Type& type = exchange.node.type;
  std::vector<Value> elements(type.count());
  for (size_t i = 0; const int lane : exchange.lanes) {
    std::vector<Value> own = exchange.operands[i++];
    uint32_t state = random::Stream::from(own[0].integer() + lane).state();
    for (int at = lane; at < type.count(); at += exchange.thread.launch().options.tile_block) {
      own[0] = Data::integer(state, Scalar::u32);
      std::tie(elements[at], state) = draw(exchange.node.index, own, *type.element);
    }
  }
  return Tile::of(type, std::move(elements));
}

std::optional<Value> call_utility(const Call& call) {
  if (call.name == "zeros" || call.name == "empty" || call.name == "array") return make_array(call);
  if (call.name == "pointer") {
    Thread& thread = call.thread;
    return Data::integer(thread.memory.address_of(call.array(0), thread.launch().given),
                         Scalar::u64);
  }
  if (call.name == "grad") return call_gradient(call);
  if (call.name == "random") return call_random(call);
  if (call.name == "lower_bound") return Data::integer(search_sorted(call));
  if (call.name == "reinterpret") return reinterpret(call.data(0), call.node.type);
  if (call.name == "bit_count") return Data::integer(bit_count(call.data(0)));
  return std::nullopt;
}

}  // namespace adjudge::reference::program
