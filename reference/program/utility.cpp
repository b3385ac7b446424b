// The primitives of random numbers, searches and bits.
#include <bit>
#include <cmath>

#include "reference/program/call.hpp"
#include "reference/program/operators.hpp"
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

Value call_random(const Call& call) {
  const random::Overload& overload = adjudge::random::overloads()[call.node.index];
  std::vector<random::Operand> operands;
  for (const Value& argument : call.arguments) {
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
  Data value{overload.advances ? call.node.type.fields()[0].second : call.node.type};
  for (const Number component : outcome->value.reals) value.words.push_back({component});
  if (value.words.empty()) value.words.push_back({.integer = outcome->value.integer});
  if (!overload.advances) return value;
  return Record{{value, Data::integer(outcome->state, Scalar::u32)}};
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

std::optional<Value> call_utility(const Call& call) {
  if (call.name == "random") return call_random(call);
  if (call.name == "lower_bound") return Data::integer(search_sorted(call));
  if (call.name == "reinterpret") return reinterpret(call.data(0), call.node.type);
  if (call.name == "bit_count") return Data::integer(bit_count(call.data(0)));
  return std::nullopt;
}

}  // namespace adjudge::reference::program
