#include "device/launch/borrowed_memory.hpp"

namespace adjudge::device {
namespace {

constexpr size_t kStretchBytes = 4096;

/// Empty if no element is poison.
template <class Bits>
std::vector<uint8_t> poison_marks(std::string_view bytes, size_t first, const Bytes& element) {
  const auto bits_at = [](const void* at) {
    Bits bits;
    std::memcpy(&bits, at, sizeof bits);
    return bits;
  };
  const Bits poisoned = bits_at(element.data());
  const size_t count = (bytes.size() - first) / sizeof(Bits);
  const auto mark_of = [&](size_t i) {
    return bits_at(&bytes[first + i * sizeof(Bits)]) == poisoned ? Bits(~Bits{}) : Bits{};
  };
  Bits any = 0;
  for (size_t i = 0; i < count; ++i) any |= mark_of(i);
  if (any == 0) return {};
  std::vector<uint8_t> marks(bytes.size());
  for (size_t i = 0; i < count; ++i) {
    const Bits mark = mark_of(i);
    std::memcpy(&marks[first + i * sizeof(Bits)], &mark, sizeof mark);
  }
  return marks;
}

/// The poison of integers and of 8-bit floats is a value that data may hold too.
std::vector<uint8_t> poison_marks(std::string_view bytes, size_t first, DType dtype) {
  if (dtype == DType::f64) return poison_marks<uint64_t>(bytes, first, poison(dtype));
  if (dtype == DType::f32) return poison_marks<uint32_t>(bytes, first, poison(dtype));
  if (dtype != DType::f16 && dtype != DType::bf16) return {};
  return poison_marks<uint16_t>(bytes, first, poison(dtype));
}

}  // namespace

BorrowedMemory::BorrowedMemory(Session& session, const JsonNode& call, std::string_view content)
    : session_(session) {
  session_.free_buffers();
  for (const JsonNode& buffer : call.at("buffers").items()) {
    const std::string_view bytes =
        content.substr(0, buffer.at("bytes").integer(0, std::ssize(content)));
    content.remove_prefix(bytes.size());
    const Address address = session_.allocate(bytes.size(), buffer.at("label").text());
    session_.write(address, std::as_bytes(std::span(bytes)));
    loans_.push_back({address, bytes});
    if (const std::optional<JsonNode> dtype = buffer.find("dtype")) {
      const std::vector<uint8_t> marks = poison_marks(
          bytes, buffer.at("first").integer(0, std::ssize(bytes)), parse_dtype(dtype->text()));
      if (!marks.empty()) session_.mark_unwritten(address, marks);
    }
  }
}

void BorrowedMemory::link(const JsonNode& pointers, std::vector<Bytes>& arguments) {
  const auto loan = [&](const JsonNode& number) -> const Loan& {
    return loans_[number.integer(0, std::ssize(loans_) - 1)];
  };
  for (const JsonNode& pointer : pointers.items()) {
    const Bytes value =
        argument(Address{loan(pointer.at("to")).address + pointer.at("offset").integer()});
    if (const std::optional<JsonNode> buffer = pointer.find("buffer")) {
      session_.write(loan(*buffer).address + pointer.at("at").integer(0), value);
      continue;
    }
    Bytes& holder = arguments[pointer.at("argument").integer(0, std::ssize(arguments) - 1)];
    const int64_t at = pointer.at("at").integer(0, std::ssize(holder) - std::ssize(value));
    std::ranges::copy(value, holder.begin() + at);
  }
}

std::vector<Address> BorrowedMemory::addresses() const {
  std::vector<Address> all(loans_.size());
  std::ranges::transform(loans_, all.begin(), &Loan::address);
  return all;
}

Json BorrowedMemory::changes(std::string& payload) {
  Json all = Json::list();
  std::string after;
  for (size_t index = 0; index < loans_.size(); ++index) {
    const std::string_view before = loans_[index].before;
    after.resize(before.size());
    session_.read(loans_[index].address, std::as_writable_bytes(std::span(after)));
    const auto differs = [&](size_t at) {
      return at < after.size() &&
             after.compare(at, kStretchBytes, before.substr(at, kStretchBytes)) != 0;
    };
    for (size_t at = 0; at < after.size(); at += kStretchBytes) {
      const size_t begin = at;
      while (differs(at)) at += kStretchBytes;
      if (at == begin) continue;
      const size_t bytes = std::min(at, after.size()) - begin;
      all.push(Json::list({index, begin, bytes}));
      payload.append(after, begin, bytes);
    }
  }
  return all;
}

}  // namespace adjudge::device
