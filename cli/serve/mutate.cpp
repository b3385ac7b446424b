#include "cli/serve/mutate.hpp"

#include "cli/serve/check_function.hpp"
#include "core/io/files.hpp"
#include "properties/mutation/campaign.hpp"
#include "reports/mutation.hpp"
#include "reports/waivers.hpp"

namespace adjudge::cli {
namespace {

constexpr int64_t kKeptCaseBytes = int64_t{1} << 30;

class FunctionHarness final : public properties::mutation::Harness {
 public:
  FunctionHarness(PythonFunction& function, KernelLauncher& launcher, const std::string& arch)
      : function_(function), launcher_(launcher), emulator_(device_named(arch)) {}
  ~FunctionHarness() override { launcher_.interceptor = nullptr; }

  const Description& description() const override { return description_; }
  std::shared_ptr<const device::Module> load(const std::string& ptx) const override {
    return emulator_->load(ptx);
  }
  Outputs run(const Case& c, const device::Interceptor& interceptor) const override {
    launcher_.interceptor = interceptor;
    Outputs outputs = function_.run(c);
    launcher_.interceptor = nullptr;
    return outputs;
  }

 private:
  PythonFunction& function_;
  KernelLauncher& launcher_;
  std::shared_ptr<device::Device> emulator_;
  Description description_ = function_.describe();
};

/// A result that a waiver covers may fail and still pass the test, so it can kill nothing.
void leave_out_waived(std::vector<properties::Property>& suites,
                      const std::vector<Waiver>& waivers) {
  for (properties::Property& suite : suites) {
    for (const Waiver& waiver : waivers) {
      suite.forward &=
          !reports::covers(waiver, {.id = suite.id(), .direction = Direction::forward});
      suite.adjoint &=
          !reports::covers(waiver, {.id = suite.id(), .direction = Direction::adjoint});
    }
  }
}

Message mutate_function(Client& client, KernelLauncher& launcher, const JsonNode& call,
                        const Message& whole) {
  PythonFunction function(client, call, whole);
  const FunctionHarness harness(function, launcher, call.at("arch").text());
  const properties::Tier tier = properties::parse_tier(call.at("tier").text());
  std::vector<Waiver> waivers;
  if (const std::string file = call.at("waivers").text(); !file.empty())
    waivers = reports::load_waivers(file, harness.description());

  const auto next_properties = [&] {
    std::vector<properties::Property> suites = function.next_suites();
    leave_out_waived(suites, waivers);
    return suites;
  };
  const MutationRun run =
      properties::mutation::run({.seed = call.at("seed").unsigned_integer(),
                                 .sample = call.at("sample").unsigned_integer(),
                                 .test_proofs = call.at("test_proofs").flag()},
                                {harness, next_properties, tier, true, kKeptCaseBytes});

  const std::filesystem::path file = call.at("report").text();
  std::string report = reports::to_json(run);
  if (!file.empty()) write_file_atomically(file, report);
  return json_message({{"summary", reports::summary_of(run, file, "kernel")}}, std::move(report));
}

}  // namespace

void serve_mutation(Client& client, KernelLauncher& launcher) {
  client.on("mutate", [&client, &launcher](const JsonNode& call, const Message& whole) {
    return mutate_function(client, launcher, call, whole);
  });
}

}  // namespace adjudge::cli
