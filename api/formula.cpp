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
  Evaluation(const Case& c, traced::Part& part) : case_(c), part_(part) {}

  const Params& params() const override { return case_.params; }

  Numbers input(const std::string& name) override {
    const Tensor& tensor = case_.input(name);
    require_real(name, tensor.dtype());
    const Numbers numbers(name, tensor.shape());
    std::ranges::copy(part_.read(name), numbers.elements().begin());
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
  traced::Part& part_;
};

Signature find_signature(const UserOp& op, const Case& c) {
  traced::Tape tape;
  traced::Part part(c, tape);
  Evaluation evaluation(c, part);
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

Numbers Formula::output(const std::string& name, const Numbers& values,
                        std::optional<DType> dtype) {
  Numbers result = output(name, values.shape(), dtype);
  std::ranges::copy(values.elements(), result.elements().begin());
  return result;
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
    const auto forward = [&](traced::Part& part) {
      Evaluation evaluation(c, part);
      formula(evaluation);
      for (const auto& [name, numbers] : evaluation.outputs) part.write(name, numbers.elements());
    };
    traced::derive(expected, c, profile, forward, reference::Author::user);
    return expected;
  };
}

}  // namespace adjudge
