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
  Entry* top = stack;
  for (Entry at{bvh.nodes[root < 0 ? 0 : root].link, -infinity()};; at = *--top) {
    // The lanes of a warp all get to a leaf before any of them tests its item.
    while (at.key < limit && at.link >= 0) {
      const Entry first = entry_of(bvh.nodes[at.link]);
      const Entry second = entry_of(bvh.nodes[at.link + 1]);
      const bool swapped = second.key < first.key;
      at = swapped ? second : first;
      const Entry later = swapped ? first : second;
      if (later.key < limit) *top++ = later;
    }
    if (at.key < limit) visit(~at.link);
    if (top == stack) return;
  }
}

ADJUDGE_TASK float largest_size(const Vec3& a) {
  return fmaxf(fmaxf(fabsf(a[0]), fabsf(a[1])), fabsf(a[2]));
}

/// A ray against boxes. They are widened by more than this test and the one for triangles can err
/// together, so a triangle that the latter would hit is never culled. The tree must not be empty.
class Slabs {
 public:
  ADJUDGE_TASK Slabs(const Bvh& bvh, const Vec3& start, const Vec3& dir) : start_(start) {
    const Node root = bvh.nodes[0];
    const float margin = 0x1p-20F * fmaxf(largest_size(vec3_at(root.lower) - start),
                                          largest_size(vec3_at(root.upper) - start));
    // The margin also covers a component this small in place of zero.
    const float least = 0x1p-24F * largest_size(dir);
    inverse_ =
        math::build<Vec3>([&](int i) { return 1 / (fabsf(dir[i]) < least ? least : dir[i]); });
    margin_ = inverse_ * margin;
  }

  /// The least t >= 0 inside the box, or an infinity.
  ADJUDGE_TASK float entry(const Vec3& lower, const Vec3& upper) const {
    float enters = 0;
    float leaves = infinity();
    math::for_each<Vec3>([&](int i) {
      const float low = fmaf(lower[i] - start_[i], inverse_[i], -margin_[i]);
      const float high = fmaf(upper[i] - start_[i], inverse_[i], margin_[i]);
      enters = fmaxf(enters, fminf(low, high));
      leaves = fminf(leaves, fmaxf(low, high));
    });
    return enters <= leaves ? enters : infinity();
  }

 private:
  Vec3 start_;
  Vec3 inverse_;
  Vec3 margin_;
};

}  // namespace adjudge::kernels::mesh
