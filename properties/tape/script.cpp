#include "properties/tape/script.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/io/case_file.hpp"
#include "core/io/json.hpp"
#include "core/io/text.hpp"
#include "core/model/pattern.hpp"
#include "properties/tape/kernels.hpp"
#include "properties/tape/walk.hpp"

namespace adjudge::properties::tape {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_in(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.filename().native().starts_with(prefix) && file.extension() == ".json")
      files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

class Lenient : public Implementation {
 public:
  explicit Lenient(std::unique_ptr<Implementation> inner) : inner_(std::move(inner)) {}
  Description describe() override { return inner_->describe(); }
  Outputs run(const Case& c) override {
    try {
      return inner_->run(c);
    } catch (const InputError& refusal) {
      throw CannotJudge(refusal.what());
    }
  }

 private:
  std::unique_ptr<Implementation> inner_;
};

}  // namespace

Script::Script(const fs::path& folder, const std::string& name,
               const std::vector<std::string>& patterns, std::vector<Gap> gaps) {
  register_op();
  std::set<std::string> unmatched(patterns.begin(), patterns.end());
  const auto is_wanted = [&](const std::string& id) {
    const auto selects = [&](const std::string& pattern) { return matches(pattern, id); };
    std::erase_if(unmatched, selects);
    return patterns.empty() || std::ranges::any_of(patterns, selects);
  };

  ScriptKernels samples;
  const std::vector<fs::path> launches = files_in(folder, "kernel-");
  for (const fs::path& file : launches) samples.add_launch(Recording(load_case(file).value));
  const std::vector<fs::path> passes = files_in(folder, "tape-");
  for (const fs::path& file : passes) {
    const Recording tape(load_case(file).value);
    samples.add_tape(tape);
    const std::string id = fmt::format("{}/{}/script/{}", kOp, tape.number, name);
    if (is_wanted(id)) tapes.push_back({id, file});
  }
  if (fs::exists(folder / "notes.json")) {
    const JsonNode notes = JsonNode::load(folder / "notes.json");
    for (const JsonNode& kernel : notes.at("kernels").items()) {
      samples.add_count(kernel.at("number").integer(), kernel.at("launches").integer(),
                        kernel.at("on_tape").flag());
    }
    for (const JsonNode& gap : notes.at("gaps").items())
      gaps.push_back({gap.at("what").text(), gap.at("why").text(), gap.at("declined").flag()});
  }
  kernels = samples.properties(name, !passes.empty(), is_wanted);

  if (launches.empty() && passes.empty() && std::ranges::none_of(gaps, &Gap::is_open))
    gaps.push_back({"the script", "it launched no Warp kernel"});
  if (!unmatched.empty() && std::ranges::none_of(gaps, &Gap::is_open))
    throw CannotRun(
        fmt::format("'{}' matches no kernel or tape of the script", *unmatched.begin()));
  if (!gaps.empty())
    rest = {.id = "script.run/host/script/" + name, .op = "script.run", .gaps = std::move(gaps)};
}

std::vector<Record> Script::judge_tapes(const RunOptions& options) const {
  register_op();
  std::vector<Record> records;
  for (const auto& [id, path] : tapes) {
    const Case c = load_case(path).value;
    const Recording recording = blaming(path.string(), [&] { return Recording(c); });
    Record& record = records.emplace_back(judge_tape(recording, options.jobs));
    record.id = id;
    if (!fails_gate(record.verdict) || options.out.empty()) continue;
    record.counterexample = save_counterexample(c, record, options.out);
  }
  // One pass of many may well find its gradients zero.
  if (std::ranges::count(records, Verdict::unconstrained, &Record::verdict) < std::ssize(records)) {
    for (Record& record : records) {
      for (Gap& gap : record.gaps) gap.declined = gap.declined || gap.what == kBlankTape;
    }
  }
  if (rest) records.push_back(*rest);
  return records;
}

bool is_tape_file(const fs::path& path) {
  try {
    return JsonNode::load(path).at("op").text() == kOp;
  } catch (const InputError&) {
    return false;
  }
}

std::unique_ptr<Implementation> for_recorded_kernels(
    std::unique_ptr<Implementation> implementation) {
  return std::make_unique<Lenient>(std::move(implementation));
}

}  // namespace adjudge::properties::tape
