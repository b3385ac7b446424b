// A user's function on tensors. Python traces its reference and runs its kernel.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/serve/client.hpp"
#include "core/model/implementation.hpp"
#include "properties/suites/graph/function.hpp"

namespace adjudge::cli {

/// Unlike other implementations, it runs only on the thread that serves the client.
class PythonFunction final : public Implementation {
 public:
  /// `call` has the `request` of a `Check` in python/adjudge/checking.py. Throws InputError.
  PythonFunction(Client& client, const JsonNode& call, const Message& whole);

  Description describe() override { return description_; }
  Outputs run(const Case& c) override;

  /// The call's files of cases if it has any, or else the suites of one more variant. Empty once
  /// all have been given. They refer to this object.
  std::vector<properties::Property> next_suites();

  /// What Python had to say of the latest run, such as its configuration.
  const std::vector<std::string>& remarks() const { return remarks_; }
  /// Runs a case, to see which float types below f64 the kernel uses.
  std::set<DType> narrow_types(const Case& c);

 private:
  /// One for each device and each configuration of the autotuners. More may come as cases run.
  std::vector<std::string> variants();
  /// A saved case, against the reference as it is now. Throws InputError if it does not fit that.
  properties::Property replay(const std::filesystem::path& file, const std::string& variant);
  properties::Trace trace(const properties::Sizes& sizes, const TensorMap& known);
  Message ask_to_run(const Case& c, bool watch);

  Client& client_;
  Description description_;
  Profile profile_;
  properties::TensorFunction function_;
  properties::Tier tier_;
  std::vector<JsonNode> files_;  ///< Those that are yet to be given.
  bool replays_ = !files_.empty();
  std::map<std::string, properties::TensorFunction> begun_;  ///< By variant.
  std::vector<std::string> remarks_;
};

}  // namespace adjudge::cli
