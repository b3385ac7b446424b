// Two ways through a tree of boxes: the nearest first, or in steps that can be resumed.
#pragma once

#include "surface.cuh"

namespace adjudge::kernels::mesh {

ADJUDGE_TASK float infinity() { return program::same_bits<float>(0x7f800000); }

/// Goes round the nodes of one subtree. It needs no stack.
struct Cursor {
  int node;
  int end;
};

/// A negative root stands for the whole tree.
ADJUDGE_TASK Cursor begin(const Bvh& bvh, int root = -1) {
  if (bvh.nodes == nullptr) return {};
  return root < 0 ? Cursor{0, -1} : Cursor{root, bvh.nodes[root].skip};
}

/// The next item whose box passes `overlaps(lower, upper)`, or -1. A box must pass if one inside it
/// does.
template <class Overlaps>
ADJUDGE_TASK int next(const Bvh& bvh, Cursor& cursor, Overlaps overlaps) {
  while (cursor.node != cursor.end) {
    const Node node = bvh.nodes[cursor.node];
    const bool enters = overlaps(vec3_at(node.lower), vec3_at(node.upper));
    cursor.node = enters && node.link >= 0 ? node.link : node.skip;
    if (enters && node.link < 0) return ~node.link;
  }
  return -1;
}

/// Calls `visit(item)`, which may lower `limit`, for each item whose `key(lower, upper)` is then
/// still below it, and perhaps for others. No box may have a greater key than one inside it.
template <class Key, class Visit>
ADJUDGE_TASK void nearest_first(const Bvh& bvh, int root, const float& limit, Key key,
                                Visit visit) {
  struct alignas(8) Entry {
    int link;
    float key;
  };
  const auto entry_of = [&](Node node) {
    return Entry{node.link, key(vec3_at(node.lower), vec3_at(node.upper))};
  };
  if (bvh.nodes == nullptr) return;
  Entry stack[kMostDepth];
  int depth = 0;
  for (Entry at{bvh.nodes[root < 0 ? 0 : root].link, -infinity()};; at = stack[--depth]) {
    // The lanes of a warp all get to a leaf before any of them tests its item.
    while (at.key < limit && at.link >= 0) {
      const Entry first = entry_of(bvh.nodes[at.link]);
      const Entry second = entry_of(bvh.nodes[at.link + 1]);
      const bool swapped = second.key < first.key;
      at = swapped ? second : first;
      const Entry later = swapped ? first : second;
      if (later.key < limit) stack[depth++] = later;
    }
    if (at.key < limit) visit(~at.link);
    if (depth == 0) return;
  }
}

}  // namespace adjudge::kernels::mesh
