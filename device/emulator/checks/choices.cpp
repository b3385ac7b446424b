#include "device/emulator/checks/choices.hpp"

#include <map>
#include <set>

#include "device/emulator/execute/block.hpp"

namespace adjudge::emulator {

std::optional<Choice> choice_at(const Instruction& in) {
  Choice choice;
  std::set<const Instruction*> ahead{&in};
  do {
    const Instruction* step = ahead.extract(ahead.begin()).value();
    if (step->control == Control::branch && step->immediate > 0) {
      ahead.insert(step + step->immediate);
    } else if (step->control != Control::none || step->flow > Flow::element || step->dests == 0) {
      return std::nullopt;
    }
    if (falls_through(*step)) ahead.insert(step + 1);
    choice.steps.push_back(step);
  } while (ahead.size() > 1);
  choice.join = *ahead.begin();
  return choice;
}

void run_choice(Warp& warp, const Choice& choice, Mask lanes) {
  std::map<const Instruction*, Mask> arrived{{choice.steps.front(), lanes}};
  for (const Instruction* step : choice.steps) {
    const Mask here = arrived[step];
    const Mask active =
        step->guarded ? here & (*warp.as<Mask>(step->guard) ^ step->guard_flip) : here;
    const Mask jumping = step->control == Control::branch ? active : 0;
    if (jumping != 0) {
      arrived[step + step->immediate] |= jumping;
    } else if (active != 0) {
      step->run(warp, *step, active);
    }
    arrived[step + 1] |= here & ~jumping;
    warp.block->work += step->work;
  }
}

}  // namespace adjudge::emulator
