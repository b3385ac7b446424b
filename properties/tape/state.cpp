#include "properties/tape/state.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <set>

namespace adjudge::properties::tape {
namespace {

int64_t shift_in(const Shifts& spans, Address address) {
  const auto next = spans.upper_bound(address);
  if (next == spans.begin()) return 0;
  const auto [end, shift] = std::prev(next)->second;
  return address < end ? shift : 0;
}

/// False if it overlaps a span of another shift.
bool add_span(Shifts& spans, Range span, int64_t shift) {
  auto other = spans.upper_bound(span.begin);
  if (other != spans.begin() && std::prev(other)->second.first > span.begin) --other;
  for (; other != spans.end() && other->first < span.end; other = spans.erase(other)) {
    if (other->second.second != shift) return false;
    span = {std::min(span.begin, other->first), std::max(span.end, other->second.first)};
  }
  spans[span.begin] = {span.end, shift};
  return true;
}

}  // namespace

Memory::Memory(const Recording& recording)
    : data_(&recording.data.storage()), bytes_(data_->begin(), data_->begin() + recording.image) {}

Bytes Memory::apply(const Changes& changes) {
  Bytes replaced;
  for (const auto& [address, size, source] : changes) {
    replaced.insert(replaced.end(), bytes_.begin() + address, bytes_.begin() + address + size);
    std::copy_n(data_->begin() + source, size, bytes_.begin() + address);
  }
  return replaced;
}

void Memory::undo(const Changes& changes, const Bytes& replaced) {
  auto next = replaced.end();
  for (const Change& change : changes | std::views::reverse)
    std::copy_n(next -= change.size, change.size, bytes_.begin() + change.address);
}

void Memory::take(const Memory& other, Range span) {
  std::copy_n(other.bytes_.begin() + span.begin, span.end - span.begin,
              bytes_.begin() + span.begin);
}

Tensor Memory::gather(const View& view, int64_t shift) const {
  const std::byte* start = (view.is_constant ? *data_ : bytes_).data();
  const size_t size = size_of(view.dtype);
  const int64_t count = view.count();
  Bytes bytes(count * size);
  if (count > 0 && view.is_dense()) {
    std::memcpy(bytes.data(), start + view.address + shift, bytes.size());
  } else {
    for (int64_t scalar = 0; scalar < count; ++scalar)
      std::memcpy(&bytes[scalar * size], start + view.address_of(scalar) + shift, size);
  }
  return Tensor::from_bytes(view.dtype, view.shape, std::move(bytes));
}

bool Memory::is_zero(Range span) const {
  const std::byte* first = bytes_.data() + span.begin;
  return span.begin == span.end ||
         (*first == std::byte{} && std::memcmp(first, first + 1, span.end - span.begin - 1) == 0);
}

bool Memory::differs(const Memory& other, Range span) const {
  return span.begin < span.end &&
         std::memcmp(&bytes_[span.begin], &other.bytes_[span.begin], span.end - span.begin) != 0;
}

State::State(const Recording& whole)
    : recording(whole),
      forward(whole),
      before(whole),
      after(whole),
      index_(whole.steps.size()),
      dtypes_(whole.image) {
  std::set<std::tuple<Address, Address, DType, Shape, Shape>> listed;
  for (const Step& step : recording.steps) {
    replaced_.push_back(forward.apply(step.changes));
    for (const View& view : step.views) {
      if (view.is_real() &&
          listed.emplace(view.address, view.gradient, view.dtype, view.shape, view.strides).second)
        list(view);
    }
  }
  before = after = forward;
  for (; index_ > recording.end; --index_)
    forward.undo(recording.steps[index_ - 1].changes, replaced_[index_ - 1]);
}

void State::list(const View& view) {
  const int64_t shift = view.gradient < 0 ? 0 : view.gradient - view.address;
  const int64_t count = view.count();
  for (int64_t scalar = 0; scalar < count; ++scalar) {
    const Address address = view.address_of(scalar);
    dtypes_[address] = dtypes_[address + shift] = static_cast<uint8_t>(view.dtype) + 1;
  }
  const Range span = view.span();
  if (shift != 0 && (!add_span(to_gradient_, span, shift) ||
                     !add_span(to_data_, {span.begin + shift, span.end + shift}, -shift)))
    conflict = view.name;
}

bool State::step_back() {
  if (index_ < recording.end && step().backward) before.apply(step().backward->changes);
  if (index_ == 0) return false;
  const Step& next = recording.steps[--index_];
  set_by_host.clear();
  std::vector<std::pair<Address, double>> set;
  if (next.is(Step::Kind::host)) {
    for (const auto& [start, size, source] : next.changes) {
      for (Address address = start; address < start + size; ++address) {
        if (const auto dtype = dtype_at(address))
          set.emplace_back(address, forward.at(address, *dtype));
      }
    }
  }
  forward.undo(next.changes, replaced_[index_]);
  for (const auto& [address, value] : set) {
    if (forward.at(address, *dtype_at(address)) != value) set_by_host.push_back(address);
  }
  if (next.backward) after.apply(next.backward->changes);
  return true;
}

int64_t State::shift_at(Address address) const { return shift_in(to_gradient_, address); }

bool State::has_buffer(Range span) const {
  const auto next = to_gradient_.lower_bound(span.end);
  return next != to_gradient_.begin() && std::prev(next)->second.first > span.begin;
}

bool State::is_seeded(const View& view) const {
  const Range span = view.span();
  if (!view.is_real() || !has_buffer(span)) return false;
  const int64_t shift = shift_at(span.begin);
  if (shift != 0 && shift == shift_at(span.end - 1))
    return !before.is_zero({span.begin + shift, span.end + shift});
  for (int64_t scalar = 0, count = view.count(); scalar < count; ++scalar) {
    if (gradient_in(before, view.address_of(scalar)) != 0) return true;
  }
  return false;
}

std::optional<DType> State::dtype_at(Address address) const {
  if (dtypes_[address] == 0) return std::nullopt;
  return static_cast<DType>(dtypes_[address] - 1);
}

double State::gradient_in(const Memory& memory, Address address) const {
  const int64_t shift = shift_at(address);
  return shift == 0 ? 0 : memory.at(address + shift, *dtype_at(address));
}

std::vector<Address> State::changed_gradients(const Changes& changes) const {
  constexpr int64_t kLongestFloat = 8;
  std::vector<Address> all;
  for (const auto& [start, size, source] : changes) {
    for (Address at = std::max<Address>(start - kLongestFloat + 1, 0); at < start + size; ++at) {
      const std::optional<DType> dtype = dtype_at(at);
      if (!dtype || !before.differs(after, {at, at + static_cast<int64_t>(size_of(*dtype))}))
        continue;
      const int64_t shift = shift_in(to_data_, at);
      if (shift != 0 && dtype_at(at + shift)) all.push_back(at + shift);
    }
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

}  // namespace adjudge::properties::tape
