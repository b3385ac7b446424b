// adjudge-nvrtc: compiles for an adjudge whose own NVRTC is busy.
#include "device/runtime/nvrtc/job.hpp"

int main() { return adjudge::device::serve_nvrtc(); }
