// The generated and the named cases of the volume family.
#pragma once

#include "core/ops/volume/options.hpp"
#include "properties/suites/catalogue.hpp"

namespace adjudge::properties::volume {

using adjudge::volume::Coord;
using adjudge::volume::Job;
using adjudge::volume::Kind;
using adjudge::volume::Options;
using adjudge::volume::ValueType;

// Each of these makes a cluster of voxels around a corner of the tree, and samples it.

/// The corner is inside a leaf, or on the border of leaves, nodes or the root's entries.
Case typical(const Options& options, Draw& draw, Random& random);
/// Small integers at dyadic positions.
Case dyadic(const Options& options, Draw& draw, Random& random);
/// The corner is on a border of one kind along every axis, so a cell has up to eight parents.
Case junction(const Options& options, Draw& draw, Random& random);
/// Items all over the leaves that meet at a corner, and in the cells between them.
Case tour(const Options& options, Draw& draw, Random& random);
/// A corner where a leaf meets a tile of each level. The levels take each axis in turn.
Case levels(const Options& options, Draw& draw, Random& random);
/// Near the ends of f32's integers and of the index space, and beyond them.
Case far(const Options& options, Draw& draw, Random& random);
/// Values and seeds from across the exponent range.
Case scales(const Options& options, Draw& draw, Random& random);
Case non_finite(const Options& options, Draw& draw, Random& random);
/// Integers and halves, and the floats on either side.
Case edges(const Options& options, Draw& draw, Random& random);
/// One voxel and one seed make each result, so that its bound is tight.
Case spikes(const Options& options, Draw& draw, Random& random);
/// Many samples in a few cells.
Case crowded(const Options& options, Draw& draw, Random& random);
/// A root with no entries, sampled where the key of one would be zero.
Case no_voxels(const Options& options, Draw& draw, Random& random);
/// The kernel is asked for another type than the grid's.
Case wrong_type(const Options& options, Draw& draw, Random& random);

/// Rotated, sheared and anisotropic.
Case typical_transform(const Options& options, Draw& draw, Random& random);
Case dyadic_transform(const Options& options, Draw& draw, Random& random);
Case extreme_transform(const Options& options, Draw& draw, Random& random);

void add_boundary_cases(Catalogue& catalogue);

Tensor tensor_of(const std::vector<Coord>& voxels);

}  // namespace adjudge::properties::volume
