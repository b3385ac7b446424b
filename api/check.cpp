#include "api/check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/judging.hpp"
#include "core/io/files.hpp"
#include "core/io/json.hpp"
#include "core/model/pattern.hpp"
#include "device/launch/checked.hpp"
#include "device/launch/staging.hpp"
#include "device/runtime/compiler.hpp"
#include "properties/judge/runner.hpp"
#include "properties/suites/case_files.hpp"
#include "properties/suites/generate.hpp"
#include "reference/reference.hpp"
#include "reports/account.hpp"
#include "reports/check_summary.hpp"
#include "reports/progress.hpp"
#include "reports/waivers.hpp"

namespace adjudge {
namespace {

namespace fs = std::filesystem;
using properties::Property;

std::shared_ptr<device::Device> open_device(const std::string& name) {
  if (name == "emulator") return device::open_emulator();
  if (name == "gpu") return device::open_gpu();
  throw InputError(fmt::format("unknown device '{}'; expected emulator or gpu", name));
}

device::Source source_of(const CudaKernel& kernel) {
  device::Source source{.name = kernel.source,
                        .text = read_file(kernel.source),
                        .include_dirs = {kernel.source.parent_path()},
                        .options = kernel.options};
  std::ranges::copy(kernel.include_dirs, std::back_inserter(source.include_dirs));
  source.include_dirs.push_back(installation_root() / "share");  // For <adjudge/kernels/...>.
  return source;
}

class UserImplementation final : public Implementation {
 public:
  UserImplementation(const CudaKernel& kernel, std::shared_ptr<device::Device> device)
      : kernel_(kernel),
        source_(source_of(kernel)),
        library_(std::move(device), device::default_kernels_folder()) {}

  Description describe() override {
    return {.name = kernel_.source.filename(),
            .device = library_.device_info().kind,
            .device_detail = library_.device_info().detail,
            .capabilities = {.buffers = true, .launch = true},
            .architecture = fmt::format("sm_{}", library_.device_info().architecture)};
  }

  Outputs run(const Case& c) override {
    if (!c.launch.windows.empty())
      throw Unsupported("cases of 2^31 items need a launcher that runs only some blocks");
    device::Staging staging(library_, c);
    Call call(staging, source_);
    (c.direction() == Direction::forward ? kernel_.forward : kernel_.adjoint)(call);
    Outputs outputs = staging.finish();
    outputs.profile = kernel_.profile;
    outputs.profile.flushing_atomics |= staging.uses_flushing_atomics();
    outputs.deterministic = kernel_.deterministic;
    outputs.declined_grads = kernel_.declined_grads;
    return outputs;
  }

 private:
  const CudaKernel& kernel_;
  device::Source source_;
  device::KernelLibrary library_;
};

std::unique_ptr<Implementation> open_kernel(const CudaKernel& kernel, const CheckOptions& options) {
  const std::shared_ptr<device::Device> device = open_device(options.device);
  auto chosen = std::make_unique<UserImplementation>(kernel, device);
  if (options.device != "gpu" || !options.checks) return chosen;
  return device::with_checkers(std::move(chosen),
                               std::make_unique<UserImplementation>(
                                   kernel, device::open_emulator(device->info().architecture)));
}

/// A misspelt name would decline nothing, and say nothing.
void check_declined(const CudaKernel& kernel, const std::vector<Property>& suites) {
  for (const std::string& name : kernel.declined_grads) {
    const auto has_it = [&](const Property& property) {
      return std::ranges::any_of(find_op(property.op).inputs, [&](const TensorSpec& input) {
        return input.name == name || input.name == "*";
      });
    };
    if (std::ranges::none_of(suites, has_it))
      throw InputError(
          fmt::format("declined_grads names '{}', which is no input of {}", name, suites.at(0).op));
  }
}

/// Takes from a property what the kernel does not claim to do.
void fit(Property& property, const CudaKernel& kernel) {
  property.forward = property.forward && kernel.forward;
  property.adjoint = property.adjoint && kernel.adjoint;
  property.generate = [generate = property.generate, &kernel](properties::Draw& draw) {
    Case c = generate(draw);
    if (!kernel.adds_to_gradients) c.initial_grads.clear();
    for (Tensor* tensor : properties::tensors_of(c)) {
      if (!kernel.strided && !tensor->is_contiguous()) *tensor = tensor->contiguous();
    }
    return c;
  };
}

std::vector<Property> load_cases(const std::vector<fs::path>& files,
                                 const std::vector<Property>& suites) {
  std::vector<Property> loaded;
  for (const fs::path& file : files) {
    const Property& one = loaded.emplace_back(properties::property_of_file(
        fmt::format("{}-{}", loaded.size() + 1, file.stem().string()), file));
    const auto is_like = [&](const Property& suite) {
      return suite.op == one.op && suite.variant == one.variant;
    };
    if (std::ranges::none_of(suites, is_like)) {
      throw InputError(fmt::format("{}: it is a case of {}, which this check does not cover",
                                   file.string(), variant_of(one.id())));
    }
  }
  return loaded;
}

CheckResult result_of(const Run& run, const CudaKernel& kernel, const fs::path& out) {
  reports::CheckWording wording{.seed = "seed of ", .replay = [](const fs::path& file) {
                                  return fmt::format("the options {{.cases = {{{}}}}}",
                                                     Json(file).text());
                                }};
  if (!kernel.forward || !kernel.adjoint)
    wording.notes = fmt::format("DECLINED the {} direction, which has no launcher\n",
                                kernel.forward ? "adjoint" : "forward");
  const reports::CheckSummary summary = reports::summarize_check(run, out, wording);
  CheckResult result{.passed = summary.passed,
                     .summary = summary.text,
                     .not_judged = summary.not_judged,
                     .sharpness = summary.sharpness};
  for (const auto& [id, direction, message, counterexample, file] : summary.failures)
    result.failures.push_back({id, direction, message, counterexample, file});
  return result;
}

}  // namespace

CheckResult api::judge_kernel(const CudaKernel& kernel, std::vector<Property> suites,
                              const CheckOptions& options) {
  if (!kernel.forward && !kernel.adjoint)
    throw InputError("the kernel has neither a forward nor an adjoint launcher");
  if (options.out.empty()) throw InputError("the option `out` is empty; it must name a folder");
  if (options.jobs < 0) throw InputError(fmt::format("the option `jobs` is {}", options.jobs));
  const reports::Heartbeat heartbeat;
  properties::RunOptions how{.tier = properties::parse_tier(options.tier),
                             .seed = options.seed,
                             .jobs = options.jobs,
                             .out = options.out};
  check_declined(kernel, suites);
  if (!options.cases.empty()) suites = load_cases(options.cases, suites);
  for (Property& property : suites) fit(property, kernel);
  const std::unique_ptr<Implementation> implementation = open_kernel(kernel, options);
  Run run{.implementation = implementation->describe(), .seed = options.seed};
  if (!options.waivers.empty())
    run.waivers = reports::load_waivers(options.waivers, run.implementation);
  reports::Progress progress;
  how.on_failure = [&](const Record& record) { progress.announce(record, run.waivers); };
  run.records = properties::run(*implementation, suites, how);
  run.planned = run.records.size();
  reports::note_vacuous_results(run);
  // One file of waivers serves many tests, so no test can tell that one is stale.
  reports::apply_waivers(run, [](const Waiver&) { return false; });
  return result_of(run, kernel, options.out);
}

CheckResult check(const CudaKernel& kernel, const std::string& pattern,
                  const CheckOptions& options) {
  const api::IeeeArithmetic ieee;
  // A case file may be of any variant that the pattern matches, in whichever tier.
  const properties::Tier tier =
      options.cases.empty() ? properties::parse_tier(options.tier) : properties::Tier::soak;
  return api::judge_kernel(kernel, properties::select_in_depth(pattern, tier), options);
}

Results evaluate(Case c) {
  const api::IeeeArithmetic ieee;
  validate(c);
  Results results;
  for (auto& [name, tensor] : reference::expect(c.forward()).outputs)
    results.outputs.emplace(name, tensor.values());
  if (!c.seeds) return results;
  for (auto& [name, tensor] : reference::expect(c).grads)
    results.grads.emplace(name, tensor.values());
  return results;
}

}  // namespace adjudge
