// Threads for a large launch. They end with it, so a program that forks or counts its threads finds
// none of ours.
#pragma once

#include "device/emulator/emulator.hpp"

namespace adjudge::substitutes {

emulator::Cores passing_threads();
bool is_passing_thread();
/// Threads that `body` starts take none of the signals that are meant for the program.
void without_signals(const std::function<void()>& body);

}  // namespace adjudge::substitutes
