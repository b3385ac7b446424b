#include "cli/warp_scripts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>

#include "core/io/case_file.hpp"
#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "reference/reference.hpp"

namespace adjudge::cli {
namespace {

/// More would not be read.
constexpr int64_t kMostPrinted = 256;

TensorMap exact_results(const Case& c) {
  reference::Expected expected = reference::expect(c);
  TensorMap exact;
  for (auto& [name, tensor] : c.seeds ? expected.grads : expected.outputs) {
    if (count_of(tensor.type().shape) <= kMostPrinted) exact[name] = tensor.values();
  }
  return exact;
}

}  // namespace

void save_warp_scripts(Run& run, const std::filesystem::path& out,
                       const oracles::PythonOptions& options) {
  std::optional<oracles::WarpScribe> scribe;
  for (Record& record : run.records) {
    if (record.counterexample.empty() || !record.tape.empty()) continue;
    if (!scribe) scribe.emplace(options);
    Diagnostic& diagnostic = record.diagnostic;
    const std::string heading = fmt::format("{}, {}{}{}\n{}", record.id, name_of(record.direction),
                                            diagnostic.where.empty() ? "" : ", ", diagnostic.where,
                                            fmt::join(diagnostic.lines, "\n"));
    const auto file = std::filesystem::path(record.counterexample).replace_extension(".py");
    const Case c = load_case(out / record.counterexample).value;
    const bool cuda = run.implementation.device != "cpu";
    try {
      write_file_atomically(out / file, scribe->script(c, {heading, exact_results(c), cuda}));
      diagnostic.lines.push_back("as a Warp script: " + file.string());
    } catch (const Unsupported& cause) {
      diagnostic.lines.push_back(fmt::format("there is no Warp script: {}", cause.what()));
    } catch (const InputError& cause) {
      diagnostic.lines.push_back(fmt::format("there is no Warp script: {}", cause.what()));
    } catch (const Crash& cause) {
      diagnostic.lines.push_back(fmt::format("there is no Warp script: {}", cause.what()));
    }
  }
}

}  // namespace adjudge::cli
