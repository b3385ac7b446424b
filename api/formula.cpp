#include "api/formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <tuple>

#include "reference/bounds/derive.hpp"

namespace adjudge {
namespace {

namespace traced = reference::traced;

class Evaluation final : public Formula {
 public:
  using Read = std::function<Number(const std::string& input, int64_t index)>;

  Evaluation(const Case& c, Read read) : case_(c), read_(std::move(read)) {}

  const Params& params() const override { return case_.params; }

  Numbers input(const std::string& name) override {
    const Tensor& tensor = case_.input(name);
    require_real(name, tensor.dtype());
    const Numbers numbers(name, tensor.shape());
    for (int64_t i = 0; i < tensor.count(); ++i) numbers[i] = read_(name, i);
    return numbers;
  }

  Numbers output(const std::string& name, const Shape& shape, std::optional<DType> dtype) override {
    const TensorType type{dtype ? *dtype : widest_input(), shape};
    require_real(name, type.dtype);
    if (!types.emplace(name, type).second)
      throw InputError(fmt::format("the reference of {} declares '{}' twice", case_.op, name));
    return outputs.try_emplace(name, name, shape).first->second;
  }

  TensorTypes types;
  std::map<std::string, Numbers> outputs;

 private:
  void require_real(const std::string& name, DType dtype) const {
    if (!is_complex(dtype)) return;
    throw InputError(fmt::format("'{}' of {} is complex; give it a last axis of two real numbers",
                                 name, case_.op));
  }

  DType widest_input() const {
    std::optional<DType> widest;
    for (const auto& [name, tensor] : case_.inputs) {
      if (!is_integer(tensor.dtype()) && (!widest || size_of(tensor.dtype()) > size_of(*widest)))
        widest = tensor.dtype();
    }
    if (!widest)
      throw InputError(fmt::format("{} has no float input, so its outputs need a dtype", case_.op));
    return *widest;
  }

  const Case& case_;
  Read read_;
};

Signature find_signature(const UserOp& op, const Case& c) {
  traced::Tape tape;
  Evaluation evaluation(c, [&](const std::string& name, int64_t index) {
    const Tensor& tensor = c.input(name);
    return is_integer(tensor.dtype()) ? Number(tensor.at(index))
                                      : tape.input(tensor.at(index), tensor.dtype());
  });
  op.reference(evaluation);
  if (evaluation.types.empty())
    throw InputError(fmt::format("the reference of {} declares no output", op.name));
  Signature signature{.outputs = evaluation.types};
  for (const auto& [name, tensor] : c.inputs) {
    if (api::has_gradient(op, name, tensor))
      signature.grads.emplace(name, TensorType{tensor.dtype(), tensor.shape()});
  }
  return signature;
}

/// All that a signature may depend on.
using Form =
    std::pair<Params::Map, std::vector<std::tuple<std::string, DType, Shape, std::vector<double>>>>;

Form form_of(const Case& c) {
  Form form{c.params.all(), {}};
  for (const auto& [name, tensor] : c.inputs) {
    form.second.emplace_back(name, tensor.dtype(), tensor.shape(),
                             is_integer(tensor.dtype()) ? tensor.scalars() : std::vector<double>());
  }
  return form;
}

}  // namespace

Numbers::Numbers(std::string name, Shape shape)
    : name_(std::move(name)),
      shape_(std::move(shape)),
      elements_(std::make_shared<std::vector<Number>>(count_of(shape_))) {}

int Numbers::extent(int axis) const {
  if (axis < 0 || axis >= std::ssize(shape_))
    throw InputError(fmt::format("{} {} has no axis {}", name_, to_string(shape_), axis));
  return static_cast<int>(shape_[axis]);
}

Number& Numbers::operator[](int64_t index) const {
  if (index < 0 || index >= count())
    throw InputError(fmt::format("{} {} has no element {}", name_, to_string(shape_), index));
  return (*elements_)[index];
}

Number& Numbers::at(const Shape& position) const {
  const auto is_inside = [](int64_t index, int64_t extent) { return index >= 0 && index < extent; };
  if (!std::ranges::equal(position, shape_, is_inside)) {
    throw InputError(
        fmt::format("{} {} has no element {}", name_, to_string(shape_), to_string(position)));
  }
  int64_t index = 0;
  for (size_t axis = 0; axis < position.size(); ++axis)
    index = index * shape_[axis] + position[axis];
  return (*elements_)[index];
}

bool api::has_gradient(const UserOp& op, const std::string& name, const Tensor& input) {
  return !is_integer(input.dtype()) && std::ranges::count(op.constants, name) == 0;
}

std::function<Signature(const Case&)> api::signature_from(const UserOp& op) {
  constexpr size_t kMostRemembered = 256;
  struct Memory {
    std::mutex mutex;
    std::vector<std::pair<Form, Signature>> known;
  };
  return [op, memory = std::make_shared<Memory>()](const Case& c) {
    Form form = form_of(c);
    std::unique_lock lock(memory->mutex);
    for (const auto& [each, signature] : memory->known) {
      if (each == form) return signature;
    }
    lock.unlock();
    Signature signature = find_signature(op, c);
    lock.lock();
    if (memory->known.size() >= kMostRemembered) memory->known.clear();
    memory->known.emplace_back(std::move(form), signature);
    return signature;
  };
}

reference::Reference api::reference_from(const UserOp& op) {
  return [formula = op.reference](const Case& c, const Profile& profile) {
    reference::Expected expected = traced::blank(c);
    traced::derive(expected, c, profile, [&](traced::Part& part) {
      Evaluation evaluation(c, std::bind_front(&traced::Part::read, &part));
      formula(evaluation);
      for (const auto& [name, numbers] : evaluation.outputs) {
        for (int64_t i = 0; i < numbers.count(); ++i) part.write(name, i, numbers[i]);
      }
    });
    return expected;
  };
}

}  // namespace adjudge
