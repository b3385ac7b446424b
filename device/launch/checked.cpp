#include "device/launch/checked.hpp"

namespace adjudge::device {
namespace {

class CheckedImplementation final : public Implementation {
 public:
  CheckedImplementation(std::unique_ptr<Implementation> on_gpu,
                        std::unique_ptr<Implementation> on_emulator)
      : on_gpu_(std::move(on_gpu)), on_emulator_(std::move(on_emulator)) {}

  Description describe() override {
    Description description = on_gpu_->describe();
    description.device_detail += ", with the checkers on the emulator";
    return description;
  }

  Outputs run(const Case& c) override {
    Outputs outputs = on_gpu_->run(c);
    if (outputs.findings.empty())
      outputs.findings = for_the_checkers([&] { return on_emulator_->run(c); }).findings;
    return outputs;
  }

 private:
  std::unique_ptr<Implementation> on_gpu_;
  std::unique_ptr<Implementation> on_emulator_;
};

}  // namespace

std::unique_ptr<Implementation> with_checkers(std::unique_ptr<Implementation> on_gpu,
                                              std::unique_ptr<Implementation> on_emulator) {
  return std::make_unique<CheckedImplementation>(std::move(on_gpu), std::move(on_emulator));
}

}  // namespace adjudge::device
