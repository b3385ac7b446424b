#include "properties/calibration/calibration.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "core/io/json.hpp"
#include "core/io/text.hpp"
#include "core/model/pattern.hpp"
#include "device/runtime/compiler.hpp"

namespace adjudge::properties::calibration {
namespace {

constexpr int kSchema = 1;
constexpr size_t kHexDigits = 8;

std::string key_of(const Probe& probe) {
  std::string question = probe.code;
  question.append(reinterpret_cast<const char*>(probe.inputs.data()),
                  sizeof(float) * probe.inputs.size());
  for (const std::byte byte : probe.texels.storage()) question += static_cast<char>(byte);
  return fmt::format("{}#{:08x}", probe.name, static_cast<uint32_t>(stable_hash(question)));
}

/// All the probes are one module, as the tensor cores' headers take a while to compile.
std::string source_text(int architecture) {
  std::string text = "#include <cuda_bf16.h>\n#include <mma.h>\n";
  for (size_t number = 0; number < all_probes().size(); ++number) {
    if (!all_probes()[number].runs_on(architecture)) continue;
    text += fmt::format(
        "extern \"C\" __global__ void probe_{}(const float* in, float* out, unsigned long long "
        "texture) {{\n"
        "[[maybe_unused]] const int i = blockIdx.x * 32 + threadIdx.x;\n{}\n}}\n",
        number, all_probes()[number].code);
  }
  return text;
}

Numbers answer(device::Device& device, const device::Module& module, size_t number) {
  const Probe& probe = all_probes()[number];
  const std::unique_ptr<device::Session> session = device.open_session();
  Numbers numbers(probe.outputs);
  const device::Address in = session->allocate(sizeof(float) * probe.inputs.size(), "in");
  const device::Address out = session->allocate(sizeof(float) * numbers.size(), "out");
  session->write(in, std::as_bytes(std::span(probe.inputs)));
  const device::TextureHandle texture =
      probe.texture ? session->create_texture(*probe.texture, probe.texels.storage()) : 0;
  const device::LaunchResult result = session->launch(
      module,
      {.entry = fmt::format("probe_{}", number),
       .grid = {static_cast<uint32_t>(probe.threads / probe.block_threads)},
       .block = {static_cast<uint32_t>(probe.block_threads)},
       .arguments = {device::argument(in), device::argument(out), device::argument(texture)}});
  if (!result.findings.empty())
    throw Crash(fmt::format("the probe {} failed: {}", probe.name, result.findings.front()));
  session->read(out, std::as_writable_bytes(std::span(numbers)));
  return numbers;
}

/// Answers are kept as their bits, so that a NaN keeps its payload.
struct InHex {};

Json write_json(const Numbers& numbers, InHex) {
  std::string text;
  for (const float number : numbers) text += fmt::format("{:08x}", std::bit_cast<uint32_t>(number));
  return text;
}

void read_json(const JsonNode& node, Numbers& numbers, InHex) {
  const std::string& text = node.text();
  if (text.size() % kHexDigits != 0) node.fail("is cut short");
  for (size_t at = 0; at < text.size(); at += kHexDigits) {
    const auto bits = number_from<uint32_t>(text.substr(at, kHexDigits), 16);
    if (!bits) node.fail("is not hexadecimal");
    numbers.push_back(std::bit_cast<float>(*bits));
  }
}

}  // namespace

const std::vector<Probe>& all_probes() {
  static const std::vector<Probe> probes = [] {
    std::vector<Probe> all;
    for (const auto family : {texture_probes, arithmetic_probes, matrix_probes, copy_probes})
      std::ranges::move(family(), std::back_inserter(all));
    return all;
  }();
  return probes;
}

std::string probes_ptx(int architecture) {
  return device::compile(
             {.name = "probes.cu", .text = source_text(architecture), .architecture = architecture})
      .ptx;
}

Answers ask(device::Device& device) {
  const device::DeviceInfo info = device.info();
  const auto module = device.load(probes_ptx(info.architecture));
  Answers answers{info.detail, info.architecture};
  for (size_t number = 0; const Probe& probe : all_probes()) {
    if (probe.runs_on(info.architecture))
      answers.numbers[key_of(probe)] = answer(device, *module, number);
    ++number;
  }
  return answers;
}

void json_fields(JsonFields& field, Answers& answers) {
  field.schema(kSchema);
  field.required("device", answers.device);
  field.required("architecture", answers.architecture);
  field.required("answers", answers.numbers, InHex());
}

std::string to_json(const Answers& answers) { return Json(answers).document({.spaced = true}); }

Answers load_answers(const std::filesystem::path& path) {
  const JsonNode file = JsonNode::load(path);
  auto answers = file.as<Answers>();
  for (const Probe& probe : all_probes()) {
    const auto found = answers.numbers.find(key_of(probe));
    if (found != answers.numbers.end() && found->second.size() != probe.outputs) {
      file.fail(fmt::format("the probe {} has {} answers, not {}", probe.name, found->second.size(),
                            probe.outputs));
    }
  }
  return answers;
}

std::string_view name_of(Finding::Status status) {
  static constexpr std::array<std::string_view, 5> kNames{"confirmed", "refuted", "not-applicable",
                                                          "not-asked", "skipped"};
  return kNames.at(static_cast<size_t>(status));
}

std::vector<Finding> compare(const Answers& gpu, const Answers& emulator) {
  std::vector<Finding> findings;
  for (const Probe& probe : all_probes()) {
    Finding& finding = findings.emplace_back(&probe, Finding::Status::not_asked);
    if (!probe.runs_on(gpu.architecture)) {
      finding.status = Finding::Status::skipped;
      continue;
    }
    const auto found = gpu.numbers.find(key_of(probe));
    if (found == gpu.numbers.end()) continue;
    const Numbers& modelled = emulator.numbers.at(found->first);
    for (size_t i = 0; i < modelled.size(); ++i) {
      const float measured = found->second[i];
      const bool same =
          measured == modelled[i] || (std::isnan(measured) && std::isnan(modelled[i]));
      if (!same) finding.differences.push_back({i, measured, modelled[i]});
      if (!(probe.allows ? probe.allows(probe.inputs, i, measured) : same)) ++finding.violations;
    }
    finding.status =
        finding.violations == 0 ? Finding::Status::confirmed : Finding::Status::refuted;
    if (gpu.architecture > probe.last_architecture)
      finding.status = Finding::Status::not_applicable;
  }
  return findings;
}

}  // namespace adjudge::properties::calibration
