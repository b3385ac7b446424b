#include "cli/run/nvcc.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "core/io/files.hpp"
#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "core/process/process.hpp"
#include "reports/text.hpp"

namespace adjudge::cli {
namespace {

using Words = std::vector<std::string>;

Words nvcc_command() {
  namespace fs = std::filesystem;
  if (const fs::path chosen = path_variable("CUDACXX"); !chosen.empty()) return {chosen};
  const fs::path of_the_build = installation_root() / "share/adjudge/nvcc-command";
  if (fs::exists(of_the_build)) return split(read_file(of_the_build), "\n");
  Words folders = split(path_variable("PATH").native(), ":");
  Words roots = split(path_variable("ADJUDGE_CUDA_WHEELS").native(), ":");
  roots.insert(roots.begin(),
               {path_variable("CUDA_HOME"), path_variable("CUDA_PATH"), "/usr/local/cuda"});
  for (const std::string& root : roots) {
    if (!root.empty()) folders.push_back(root + "/bin");
  }
  for (const std::string& folder : folders) {
    if (::access((folder + "/nvcc").c_str(), X_OK) == 0) return {folder + "/nvcc"};
  }
  throw CannotRun("building a .cu file needs nvcc; put it on PATH, or name it in CUDACXX");
}

bool mentions(const Finished& run, std::string_view text) {
  return (run.out + run.err).find(text) != std::string::npos;
}

}  // namespace

std::filesystem::path build_with_nvcc(const Words& sources, const Words& flags, int architecture,
                                      const Substitution& substitution) {
  for (const std::string& source : sources) read_file(source);
  std::filesystem::path program =
      substitution.scratch() / "bin" / std::filesystem::path(sources[0]).stem();
  std::filesystem::create_directory(program.parent_path());
  const Words nvcc = nvcc_command();
  // Only these are offered, or the linker would take ours for the runtime of any major.
  const auto offer = [&](const char* name) {
    std::filesystem::create_symlink(substitution.libraries() / name, program.parent_path() / name);
  };
  offer("libcuda.so.1");
  // NVIDIA's wheels have the runtime under no name that a linker looks for.
  if (nvcc[0].ends_with("/nvidia/cu13/bin/nvcc")) offer("libcudart.so");
  const std::string target = architecture >= 90 ? "90a" : "80";
  const auto attempt = [&](bool separately) {
    Words command = nvcc;
    // Only linking device code needs machine code, which takes as long again to make.
    const std::string code =
        separately ? fmt::format("[compute_{0},sm_{0}]", target) : "compute_" + target;
    command.insert(command.end(),
                   {"-gencode", fmt::format("arch=compute_{},code={}", target, code), "-O2", "-g",
                    "-lineinfo", "-Xcompiler=-fno-optimize-sibling-calls", "--extended-lambda",
                    "--expt-relaxed-constexpr", "-cudart=shared", "-o", program});
    if (separately) command.emplace_back("-rdc=true");
    command.insert(command.end(), sources.begin(), sources.end());
    command.insert(command.end(), flags.begin(), flags.end());
    // The toolkit's runtime comes first, since it says which major the program is for.
    command.insert(command.end(),
                   {"-lcudart", "-L", program.parent_path(), "-l:libcuda.so.1",
                    "-Xlinker=--allow-shlib-undefined", "-lpthread", "-ldl", "-lrt"});
    return run_to_end(std::move(command));
  };
  const bool several =
      std::ranges::count_if(sources, [](auto& it) { return it.ends_with(".cu"); }) > 1;
  Finished built = attempt(several);
  if (built.status != 0 && !several &&
      (mentions(built, "separate compilation") || mentions(built, "-rdc")))
    built = attempt(true);
  if (built.status != 0)
    throw InputError("nvcc could not build the program:\n" +
                     reports::printable(built.out + built.err));
  return program;
}

}  // namespace adjudge::cli
