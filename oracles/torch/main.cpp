#include "oracles/torch/implementation.hpp"
#include "oracles/worker.hpp"

int main() { return adjudge::oracles::serve(adjudge::oracles::torch::open_here); }
