// Cases whose grid is a file, and cases that the host must refuse.
#include <gmock/gmock.h>

#include "core/io/case_file.hpp"
#include "core/io/files.hpp"
#include "core/io/nanovdb/file.hpp"
#include "core/io/nanovdb/samples_test.hpp"
#include "core/ops/op.hpp"
#include "properties/suites/data.hpp"
#include "properties/suites/volume/generators.hpp"
#include "testing/errors.hpp"
#include "testing/gate.hpp"

namespace adjudge::properties::volume {
namespace {

namespace fs = std::filesystem;
using testing::Gate;
using ::testing::HasSubstr;

/// A case of this op on a grid from a file, with items around its voxels and tiles.
Case on_file(const Options& job, const fs::path& file, int64_t number) {
  const auto grid = nanovdb::load_grid(file, number);
  Random random(7);
  std::set<Coord> chosen;
  for (int i = 0; i < 120; ++i) {
    Coord voxel = i % 4 == 0 && !grid->voxels.tiles.empty() ? random.pick(grid->voxels.tiles).origin
                                                            : random.pick(grid->voxels.ijk);
    for (int32_t& position : voxel) position += static_cast<int32_t>(random.pick({0, 0, 0, -1, 9}));
    chosen.insert(voxel);
  }
  Tensor items = tensor_of({chosen.begin(), chosen.end()});
  if (job.samples() || job.transforms()) {
    items = items.cast(job.inverts() ? DType::f64 : DType::f32);
    for (int64_t i = 0; i < items.count(); ++i) items.set(i, items.at(i) + random.real(-0.7, 0.7));
  }
  Case c{.op = job.op(),
         .params = {{"file", file.string()}, {"grid", number}},
         .inputs = {{job.items(), items}}};
  const ValueType type = job.reads_array() ? ValueType{DType::f32, 1} : grid->voxels.type();
  if (job.samples())
    c.params.set("mode", std::string(is_integer(type.dtype) ? "closest" : "linear"));
  if (job.reads_array()) {
    c.inputs["values"] = make_tensor(random, type.dtype, {grid->index_count, 1}, Style::uniform);
    c.inputs["background"] = Tensor::of(type.dtype, {1}, {2});
  }
  if (job.job == Job::store)
    c.inputs["new_values"] =
        make_tensor(random, type.dtype, {items.extent(0), type.channels}, Style::uniform);
  const Signature signature = validate(c);
  if (signature.grads.empty()) return c;
  c.seeds.emplace();
  for (const auto& [name, output] : signature.outputs)
    (*c.seeds)[name] = make_tensor(random, output.dtype, output.shape, Style::uniform);
  return c;
}

void expect_passes(const fs::path& file, int64_t number = 0,
                   const std::vector<std::string>& impls = {"cuda"}) {
  const testing::Scratch scratch;
  const bool has_values = nanovdb::load_grid(file, number)->voxels.kind == Kind::value;
  for (const Job job : {Job::sample_grad, Job::sample_grad_index, Job::lookup_index, Job::store,
                        Job::index_to_world, Job::world_to_index}) {
    if (!has_values && (job == Job::sample_grad || job == Job::store)) continue;
    save_case(on_file({job}, file, number), scratch.path() / "case.json");
    for (const std::string& impl : impls) {
      if (impl == "torch" && job == Job::lookup_index) continue;
      const Gate gate({"--case", scratch.path() / "case.json",
                       impl == "cuda" ? "--device" : "--impl", impl == "cuda" ? "emulator" : impl});
      ASSERT_EQ(gate.finished().status, 0) << file << gate.finished().out << gate.finished().err;
      EXPECT_EQ(gate.results("pass").size(), gate.results().size()) << file << gate.finished().out;
    }
  }
}

fs::path write_two_grids(const testing::Scratch& scratch) {
  const nanovdb::Transform transform =
      nanovdb::Transform::of({0.1, 0.3, 0, -0.3, 0.1, 0.2, 0, 0, 7}, {0.1, 2, 3});
  const Bytes file =
      file_bytes({build_grid(sample_voxels(Kind::value, {}), {"values", transform}).buffer,
                  build_grid(sample_voxels(Kind::on_index, {}), {"cells", transform, 3}).buffer},
                 nanovdb::Codec::blosc);
  return scratch.write("two.nvdb", {reinterpret_cast<const char*>(file.data()), file.size()});
}

TEST(VolumeFiles, PassOnTheKernelsAndThroughAWorker) {
  const testing::Scratch scratch;
  const fs::path file = write_two_grids(scratch);
#ifdef ADJUDGE_HAS_TORCH
  expect_passes(file, 0, {"cuda", "torch"});
#else
  expect_passes(file, 0);
#endif
  expect_passes(file, 1);
}

TEST(VolumeFiles, PublicGridsPass) {
  const auto folder = testing::public_file("data");
  if (!folder) GTEST_SKIP() << "no public test data";
  for (const char* name : {"batch", "test_grid", "test_int32_grid", "test_vec_grid", "torus"})
    expect_passes(*folder / (std::string(name) + ".nvdb"));
  for (const int number : {1, 2, 3}) expect_passes(*folder / "batch.nvdb", number);
}

TEST(VolumeFiles, WarpsGridsPass) {
  // The build links to NanoVDB's header, which Warp keeps in native/nanovdb.
  const fs::path warp =
      fs::canonical(installation_root() / "share/adjudge/include/nanovdb/PNanoVDB.h")
          .parent_path() /
      "../..";
  if (!fs::exists(warp / "examples/assets/rocks.nvdb")) GTEST_SKIP() << "Warp is not installed";
  expect_passes(warp / "examples/assets/rocks.nvdb");
  for (const int number : {0, 1}) expect_passes(warp / "tests/assets/test_index_grid.nvdb", number);
}

TEST(VolumeFiles, AFailureReplaysAndABrokenFileIsBadInput) {
  const testing::Scratch scratch;
  scratch.write("case.json",
                R"({"op": "volume.lookup", "params": {"file": "two.nvdb", "grid": "values"},
      "inputs": {"at": {"dtype": "i32", "data": [[7, 7, 7], [17, 9, 1], [99, 0, 0]]}}})");
  const fs::path file = write_two_grids(scratch);
  const std::string kernels = testing::changed_kernels(
      scratch, {{"volume/field.cuh", "{at(block.address), 0}", "{at(block.address), C}"}});
  const Gate gate({"--case", scratch.path() / "case.json", "--kernels", kernels});
  ASSERT_EQ(gate.finished().status, 1) << gate.finished().err;
  const fs::path saved = gate.counterexample(gate.results("fail").at(0));
  EXPECT_EQ(load_case(saved).value.input("at").extent(0), 1);
  EXPECT_EQ(Gate({"--case", saved, "--kernels", kernels}).finished().status, 1);

  fs::resize_file(file, fs::file_size(file) - 1);
  EXPECT_EQ(Gate({"--case", saved}).finished().status, 0);
  const Gate broken({"--case", scratch.path() / "case.json"});
  EXPECT_EQ(broken.finished().status, 2);
  EXPECT_THAT(broken.finished().err, HasSubstr("two.nvdb: the file is truncated"));
}

TEST(VolumeCases, AreRefusedWithTheCause) {
  const testing::Scratch scratch;
  const fs::path file = write_two_grids(scratch);
  const auto refusal = [&](Job job, const std::function<void(Case&)>& change) {
    Case c = on_file({job}, file, 0);
    change(c);
    return testing::message_of([&] { validate(c); });
  };
  const auto with = [&](Job job, const char* param, const Params::Value& value) {
    return refusal(job, [&](Case& c) { c.params.set(param, value); });
  };
  const auto given = [&](Job job, const char* input, const Tensor& tensor) {
    return refusal(job, [&](Case& c) { c.inputs[input] = tensor; });
  };
  EXPECT_THAT(with(Job::sample, "value_type", "f64x3"),
              HasSubstr("asked for f64x3, but the grid holds f32x1"));
  EXPECT_THAT(with(Job::lookup, "grid", "cells"), HasSubstr("'on_index' and holds no values"));
  EXPECT_THAT(with(Job::lookup, "grid", 1.5), HasSubstr("a name or a whole number"));
  EXPECT_THAT(with(Job::lookup_index, "grid_type", "index"), HasSubstr("is 'value'"));
  EXPECT_THAT(given(Job::sample_index, "values", Tensor::zeros(DType::f32, {5})),
              HasSubstr("has 5 rows, but the grid"));
  EXPECT_THAT(given(Job::sample_index, "values", Tensor::zeros(DType::f32, {5, 2})),
              HasSubstr("C of 1, 3 or 4"));
  EXPECT_THAT(given(Job::sample, "ijk", tensor_of({})), HasSubstr("'ijk' has no place"));
  EXPECT_THAT(given(Job::sample, "uvw", Tensor::lazy(DType::f32, {1 << 30, 3})),
              HasSubstr("launch.windows"));
  EXPECT_THAT(
      refusal(Job::store,
              [](Case& c) { c.inputs["at"] = Tensor::zeros(DType::i32, c.input("at").shape()); }),
      HasSubstr("lists voxel (0,0,0) twice"));
  EXPECT_THAT(
      refusal(Job::store,
              [](Case& c) { c.inputs["new_values"] = c.input("new_values").cast(DType::i32); }),
      HasSubstr("asked for i32x1"));
  EXPECT_THAT(refusal(Job::sample_index, [](Case& c) { c.launch.windows = {{0, 1}}; }),
              HasSubstr("only 'uvw'"));
  EXPECT_THAT(refusal(Job::sample, [](Case& c) { c.params = {{"mode", "linear"}}; }),
              HasSubstr("the param 'file' or the input 'ijk'"));
  EXPECT_THAT(refusal(Job::sample_index,
                      [](Case& c) {
                        for (const char* input : {"values", "background"})
                          c.inputs[input] = c.input(input).cast(DType::i32);
                      }),
              HasSubstr("'linear' is not for integers"));
}

}  // namespace
}  // namespace adjudge::properties::volume
