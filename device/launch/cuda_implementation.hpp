// Our CUDA kernels as an Implementation. Each `device/launch/NAME/family.cpp` adds its launchers.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "device/launch/staging.hpp"

namespace adjudge::device {

/// Stages a case, launches its kernels, and returns Staging::finish with the kernels' profile.
using Launcher = std::function<Outputs(const Case&, Staging&)>;
using Launchers = std::map<std::string, Launcher, std::less<>>;

std::unique_ptr<Implementation> open_cuda(
    std::shared_ptr<Device> device,
    const std::filesystem::path& kernels = default_kernels_folder());

/// A real or integer dtype as the kernels spell it: "unsigned char", "Half", "float".
std::string_view cuda_type_name(DType dtype);

}  // namespace adjudge::device
