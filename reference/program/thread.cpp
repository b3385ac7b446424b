#include "reference/program/thread.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

#include "reference/program/operators.hpp"

namespace adjudge::reference::program {
namespace {

constexpr size_t kMaxNumbers = 2'000'000;

}  // namespace

Slot Slot::whole(std::string array, int64_t element, const Type& type) {
  return {std::move(array), element, type.count(), type};
}

Slot Slot::field(size_t index) const {
  const auto& [name, field_type] = type.fields()[index];
  return whole(array + "." + name, element, field_type);
}

int64_t position_along(const Array& array, size_t axis, int64_t index) {
  const Array::Axis& along = array.axes[axis];
  if (index >= -along.extent && index < along.extent) {
    return index < 0 ? index + along.extent : index;
  }
  if (along.original < 0)
    fault("the index {} is out of range for {} elements", index, along.extent);
  fault({Need::Kind::extent, array.name, along.original, index},
        fmt::format("the index {} is out of range: axis {} of '{}' has {} elements", index,
                    along.original, array.name, along.extent));
}

Slot element_of(const Array& array, const Shape& indices) {
  int64_t element = array.offset;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    element += position_along(array, axis, indices[axis]) * array.axes[axis].stride;
  }
  return Slot::whole(array.name, element, array.element);
}

Word combine(std::string_view builtin, const Word& old, const Word& operand, Scalar scalar) {
  if (!is_float(scalar)) {
    const Type type = Type::of(scalar);
    return call_on_integers(builtin, {{type, {old}}, {type, {operand}}})->words[0];
  }
  if (builtin == "add") return {old.real + operand.real};
  return {builtin == "min" ? min(old.real, operand.real) : max(old.real, operand.real)};
}

int64_t Launch::integer_at(const Address& address) const {
  if (integers && integers->contains(address)) return integers->at(address);
  return given.input(address.array).integer_at(address.scalar);
}

void Thread::count_step() {
  const Demands& demands = launch_.demands;
  if (demands.trace != nullptr) ++demands.trace->steps;
  if (++launch_.steps > demands.most_steps_in_all)
    throw Undetermined(fmt::format("following it takes more than {} steps", launch_.steps - 1));
  const size_t walker = lane ? *lane + 1 : 0;
  if (walker >= steps_.size()) steps_.resize(walker + 1);
  if (++steps_[walker] > demands.most_steps || tape_.size() > kMaxNumbers)
    fault("this is still running after {} steps; does a loop never end?", steps_[walker] - 1);
}

std::vector<int> Thread::some_order(int count) {
  met_open_order = met_open_order || count > 1;
  std::vector<int> items(count);
  std::iota(items.begin(), items.end(), 0);
  if (order == Order::falling) std::ranges::reverse(items);
  if (order == Order::sparing) std::ranges::rotate(items, items.begin() + count / 2);
  // Sattolo's shuffle leaves no item in its place.
  std::minstd_rand random(count);
  for (int i = count - 1; order == Order::shuffled && i > 0; --i)
    std::swap(items[i], items[random() % i]);
  return items;
}

bool Thread::takes_optional() {
  met_open_order = true;
  return order != Order::sparing;
}

void Thread::enter(const syntax::Span& definition) const {
  if (Trace* trace = launch_.demands.trace) trace->functions.insert(site_of(definition));
}

void Thread::reach(const syntax::Span& span) const {
  if (Trace* trace = launch_.demands.trace)
    (rounded_ ? trace->reached_by_rounding : trace->reached).insert(site_of(span));
}

void Thread::turn(const syntax::Span& condition, bool outcome, Margin margin) const {
  if (!is_traced()) return;
  Trace& trace = *launch_.demands.trace;
  for (const bool side : {false, true}) {
    const Margin left = side == outcome ? kTaken : margin;
    const auto [known, fresh] = trace.turns.try_emplace({site_of(condition), side});
    if (fresh || left < known->second.margin)
      known->second = {left, coordinates_, trace.reads.size()};
  }
}

void Thread::note_write(const Address& address, Cell& cell) {
  if (cell.read) cell.overwritten_on_line = line;
  (in_atomic_ ? cell.lines.atomic : cell.lines.store) = line;
  if (is_traced()) launch_.demands.trace->writers[std::string(address.array)].insert(line);
}

std::vector<Address> Thread::addresses_of(const Slot& slot) const {
  if (!slot.type.is_number()) lack("{} within an array is not supported", slot.type.name());
  const std::string_view array = launch_.given.inputs.find(slot.array)->first;
  std::vector<Address> addresses(slot.type.count());
  for (size_t i = 0; i < addresses.size(); ++i) {
    const int64_t component = slot.components.empty() ? static_cast<int>(i) : slot.components[i];
    addresses[i] = {array, slot.element * slot.width + component};
  }
  return addresses;
}

Cell& Thread::cell_at(const Address& address, Scalar scalar) {
  return cells_.try_emplace(address, Cell{scalar}).first->second;
}

Word Thread::current(const Address& address, Cell& cell) {
  if (is_traced()) {
    Trace& trace = *launch_.demands.trace;
    trace.readers[std::string(address.array)].insert(line);
    if (launch_.demands.only_thread && !cell.read)
      trace.reads.emplace_back(address.array, address.scalar);
  }
  cell.read = true;
  if (!in_atomic_) cell.lines.load = line;
  if (Visits* visits = visits_to(address)) {
    // Any other store is of the same value, or races with this thread's own.
    if (!in_atomic_ && visits->last_storer != *lane) visits->loaders.add(*lane);
    visits->returns = visits->returns || in_atomic_;
  }
  const bool contested = launch_.contested.contains(address);
  if (contested && !is_float(cell.scalar)) {
    throw OrderDecides(
        fmt::format("on {}, an integer of '{}' is read while another thread "
                    "writes it",
                    line.seen_from(launch_.kernel->where.path), address.array));
  }
  const Tensor& tensor = launch_.given.input(address.array);
  Word word = cell.stored.value_or(Word());
  if (!cell.stored && is_float(cell.scalar)) {
    word.real = cell.loads.emplace_back(tape_.input(tensor.at(address.scalar), tensor.dtype()));
  } else if (!cell.stored) {
    word.integer = wrap(launch_.integer_at(address), cell.scalar);
  }
  for (const Word& operand : cell.operands) word = combine(cell.update, word, operand, cell.scalar);
  return contested ? Word{unspecified(word.real)} : word;
}

Value Thread::load(const Slot& slot) {
  if (slot.type.kind == Type::Kind::structure) {
    Record record;
    for (size_t i = 0; i < slot.type.fields().size(); ++i) {
      record.fields.push_back(load(slot.field(i)));
    }
    return record;
  }
  if (OwnMemory::holds(slot.array)) return memory.load(slot);
  Data data{slot.type};
  for (const Address& address : addresses_of(slot)) {
    data.words.push_back(current(address, cell_at(address, slot.type.scalar)));
  }
  return data;
}

void Thread::store(const Slot& slot, const Value& value) {
  if (const auto* record = value.as<Record>()) {
    for (size_t i = 0; i < record->fields.size(); ++i) store(slot.field(i), record->fields[i]);
    return;
  }
  if (OwnMemory::holds(slot.array)) return memory.store(slot, value.data());
  if (slot.type.scalar == Scalar::u64 && memory.is_address(value.integer()))
    lack("storing an array's address is not supported");
  for (size_t i = 0; const Address& address : addresses_of(slot)) {
    Cell& cell = cell_at(address, slot.type.scalar);
    note_write(address, cell);
    const Word word = value.data().words[i++];
    Visits* visits = visits_to(address);
    if (visits != nullptr && in_atomic_) {
      visits->updaters.add(*lane);
      visits->updates_commute = false;
    } else if (visits != nullptr) {
      if (visits->storers.first && visits->last_storer != *lane) {
        // Any of them may be the last, and take the gradient.
        gradients_open = gradients_open || is_float(cell.scalar);
        const Type type = Type::of(cell.scalar);
        visits->stores_differ |= !is_same(Data{type, {word}}, Data{type, {*cell.stored}});
      }
      visits->storers.add(visits->last_storer = *lane);
    }
    cell.stored = word;
    cell.is_open = cell.is_open && in_atomic_;
    cell.operands.clear();
  }
}

void Thread::update(std::string_view builtin, const Slot& slot, const Data& operand) {
  const Scalar scalar = slot.type.scalar;
  in_atomic_ = true;
  for (size_t i = 0; const Address& address : addresses_of(slot)) {
    Cell& cell = cell_at(address, scalar);
    note_write(address, cell);
    ++cell.atomics;
    if (Visits* visits = visits_to(address)) {
      visits->updates_commute &= !visits->updaters.first || visits->update == builtin;
      visits->update = builtin;
      visits->updaters.add(*lane);
    }
    if (cell.stored || (!cell.operands.empty() && cell.update != builtin)) {
      const Word old = cell.stored ? *cell.stored : current(address, cell);
      cell.stored = combine(builtin, old, operand.words[i++], scalar);
      cell.operands.clear();
    } else {
      cell.update = builtin;
      cell.operands.push_back(operand.words[i++]);
    }
  }
  in_atomic_ = false;
}

Value Thread::load_atomically(const Slot& slot) {
  in_atomic_ = true;
  Value old = load(slot);
  in_atomic_ = false;
  return old;
}

Value Thread::exchange(const Slot& slot, const Data* expected, const Data& value) {
  Value old = load_atomically(slot);
  in_atomic_ = true;
  if (expected == nullptr || compare("==", old.data(), *expected)) store_in_each_lane(slot, value);
  in_atomic_ = false;
  // A compare-and-swap loop starts with a plain read, whose value it checks.
  for (const Address& address : expected != nullptr ? addresses_of(slot) : std::vector<Address>()) {
    cells_.at(address).lines.load = {};
    if (Visits* visits = visits_to(address)) {
      visits->loaders = {};
      visits->updaters.add(*lane);
    }
  }
  return old;
}

void Thread::store_in_each_lane(const Slot& slot, const Value& value) {
  if (OwnMemory::holds(slot.array)) return store(slot, value);
  gradients_open =
      gradients_open || (!lane && launch_.options.tile_block > 1 && is_float(slot.type.scalar));
  store(slot, value);
}

void Thread::update_in_each_lane(std::string_view builtin, const Slot& slot, const Data& operand) {
  for (int i = 0; i < lanes_running(); ++i) update(builtin, slot, operand);
}

}  // namespace adjudge::reference::program
