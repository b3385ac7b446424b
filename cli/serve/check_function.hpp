// A user's function on tensors. Python traces its reference and runs its kernel.
#pragma once

#include <filesystem>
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

  /// One for each device and each configuration of the autotuners. More may come as cases run.
  std::vector<std::string> variants();
  /// All variants but the first get few cases. It refers to this object.
  properties::TensorFunction function(const std::string& variant);
  /// A saved case, against the reference as it is now. Throws InputError if it does not fit that.
  properties::Property replay(const std::filesystem::path& file, const std::string& variant);

  /// What Python had to say of the latest run, such as its configuration.
  const std::vector<std::string>& remarks() const { return remarks_; }
  /// Runs a case, to see which 16-bit floats the kernel uses.
  std::set<DType> narrow_types(const Case& c);

 private:
  properties::Trace trace(const properties::Sizes& sizes, const TensorMap& known);
  Message ask_to_run(const Case& c, bool watch);

  Client& client_;
  Description description_;
  Profile profile_;
  properties::TensorFunction function_;
  std::vector<std::string> remarks_;
};

}  // namespace adjudge::cli
