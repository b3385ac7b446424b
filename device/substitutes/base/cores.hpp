// Threads for a large launch. They end with it, so a program that forks or counts its threads finds
// none of ours.
#pragma once

#include "device/emulator/emulator.hpp"

namespace adjudge::substitutes {

emulator::Cores passing_threads();

}  // namespace adjudge::substitutes
