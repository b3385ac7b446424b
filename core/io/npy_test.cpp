#include "core/io/npy.hpp"

#include <gmock/gmock.h>

#include <random>

#include "core/io/tensor_file.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

std::string file_of(const std::string& header, const std::string& data) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         data;
}

std::string file_of(const std::string& descr, const std::string& shape, const std::string& data) {
  return file_of("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }\n",
                 data);
}

class NpyAgainstNumPy : public ::testing::Test {
 protected:
  void SetUp() override {
    if (python("").status != 0) GTEST_SKIP() << "python3 with NumPy is not on PATH";
  }
  testing::Finished python(const std::string& script) const {
    return testing::run_program({"python3", "-c", "import numpy as np\n" + script},
                                scratch_.path());
  }
  Tensor load(const std::string& name) const {
    return load_tensor(scratch_.path() / (name + ".npy"));
  }

  testing::Scratch scratch_;
};

TEST_F(NpyAgainstNumPy, ReadsWhatItWrites) {
  const testing::Finished saved = python(R"(
a = np.arange(24).reshape(2, 3, 4)
for code in 'u1 i1 u2 i2 u4 i4 i8 u8 f2 f4 f8 c8 c16'.split():
    for number, (end, order, version) in enumerate(['<C1', '>C2', '<F3', '>F1']):
        values = (a - 2j * a if code[0] == 'c' else a).astype(end + code, order=order)
        with open(f'{code}-{number}.npy', 'wb') as file:
            np.lib.format.write_array(file, values, version=(int(version), 0))
np.save('scalar', np.float32(2.5))
np.save('empty', np.zeros((0, 3), order='F'))
np.save('mask', np.array([True, False]))
np.save('pickled', np.array([{}], dtype=object))
np.save('records', np.zeros(2, dtype=[('x', 'f4')]))
np.save('words', np.array(['a']))
with open('archive.npy', 'wb') as file:
    np.savez(file, a=a)
)");
  ASSERT_EQ(saved.status, 0) << saved.err;

  const std::map<std::string, std::string> dtypes{
      {"u1", "u8"},  {"i1", "i8"},   {"u2", "u16"},  {"i2", "i16"}, {"u4", "u32"},
      {"i4", "i32"}, {"i8", "i64"},  {"u8", "u64"},  {"f2", "f16"}, {"f4", "f32"},
      {"f8", "f64"}, {"c8", "cf32"}, {"c16", "cf64"}};
  for (const auto& [code, name] : dtypes) {
    std::vector<double> scalars;
    for (int i = 0; i < 24; ++i) {
      scalars.push_back(i);
      if (code[0] == 'c') scalars.push_back(-2 * i);
    }
    for (const char* form : {"-0", "-1", "-2", "-3"}) {
      EXPECT_TRUE(load(code + form) == Tensor::of(parse_dtype(name), {2, 3, 4}, scalars))
          << code << form;
    }
  }
  EXPECT_TRUE(load("scalar") == Tensor::of(DType::f32, {}, {2.5}));
  EXPECT_TRUE(load("empty") == Tensor::zeros(DType::f64, {0, 3}));
  EXPECT_TRUE(load("mask") == Tensor::of(DType::boolean, {2}, {1, 0}));
  EXPECT_THAT(message_of([&] { load("pickled"); }), HasSubstr("pickled.npy: it holds pickled"));
  EXPECT_THAT(message_of([&] { load("records"); }), HasSubstr("structured"));
  EXPECT_THAT(message_of([&] { load("words"); }), HasSubstr("<U1"));
}

TEST_F(NpyAgainstNumPy, ReadsArchivesByMember) {
  const testing::Finished saved = python(R"(
import zipfile
a, b = np.arange(6, dtype='f4').reshape(2, 3), np.array([7], 'i2')
np.savez('one.npz', a=a)
np.savez_compressed('two.npz', a=a, b=b)
open('cut.npz', 'wb').write(open('two.npz', 'rb').read()[:-30])
damaged = bytearray(open('one.npz', 'rb').read())
damaged[damaged.index(a.tobytes()) + 6] ^= 1
open('damaged.npz', 'wb').write(damaged)
with zipfile.ZipFile('model.pt', 'w') as archive:
    archive.writestr('model/data.pkl', b'')
)");
  ASSERT_EQ(saved.status, 0) << saved.err;
  const auto read = [&](const char* name, const char* member = "") {
    return load_tensor(scratch_.path() / name, member);
  };
  const Tensor a = Tensor::of(DType::f32, {2, 3}, {0, 1, 2, 3, 4, 5});
  EXPECT_TRUE(read("one.npz") == a);
  EXPECT_TRUE(read("two.npz", "a") == a);
  EXPECT_TRUE(read("two.npz", "b") == Tensor::of(DType::i16, {1}, {7}));
  EXPECT_THAT(message_of([&] { read("two.npz"); }),
              HasSubstr("name one member of it; it holds: a, b"));
  EXPECT_THAT(message_of([&] { read("one.npz", "b"); }), HasSubstr("no member \"b\""));
  EXPECT_THAT(message_of([&] { read("cut.npz", "a"); }), HasSubstr("truncated or corrupt"));
  EXPECT_THAT(message_of([&] { read("damaged.npz"); }), HasSubstr("CRC"));
  EXPECT_THAT(message_of([&] { read("model.pt"); }), HasSubstr("PyTorch .pt file"));
}

TEST(Safetensors, ReadsByMemberAndNamesWhatIsWrong) {
  const testing::Scratch scratch;
  const auto read = [&](const std::string& entries, const char* member) {
    const std::string header = R"({"__metadata__":{"format":"pt"},)" + entries + "}  ";
    std::string file(8, '\0');
    file[0] = static_cast<char>(header.size());
    return load_tensor(scratch.write("t.safetensors", file + header + "\x01\x01\xc0\x3f\x20\xc1"),
                       member);
  };
  const std::string two = R"("m":{"dtype":"BOOL","shape":[2],"data_offsets":[0,2]},)"
                          R"("w":{"dtype":"BF16","shape":[1,2],"data_offsets":[2,6]})";
  EXPECT_TRUE(read(two, "w") == Tensor::of(DType::bf16, {1, 2}, {1.5, -10}));
  EXPECT_TRUE(read(two, "m") == Tensor::of(DType::boolean, {2}, {1, 1}));
  EXPECT_THAT(message_of([&] { read(two, ""); }), HasSubstr("it holds: m, w"));
  for (const auto& bad :
       {std::pair{R"("w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]})", "truncated"},
        {R"("w":{"dtype":"F32","shape":[2],"data_offsets":[0,4]})", "needs 2 numbers"},
        {R"("w":{"dtype":"F8_E4M3","shape":[2],"data_offsets":[0,2]})", "F8_E4M3"}})
    EXPECT_THAT(message_of([&] { read(bad.first, ""); }), HasSubstr(bad.second));
}

TEST_F(NpyAgainstNumPy, WritesWhatItReads) {
  const auto save = [&](const char* name, const Tensor& tensor) {
    save_npy(tensor, scratch_.path() / name);
  };
  save("0.npy", Tensor::of(DType::i16, {2, 2}, {1, -2, 3, 4}).with_layout({1, 3}, 1));
  save("1.npy", Tensor::of(DType::bf16, {2}, {1.5, -0.0}));
  save("2.npy", Tensor::of(DType::cf16, {}, {1, 2}));
  save("3.npy", Tensor::zeros(DType::u8, {0, 2}));
  save("4.npy", Tensor::lazy(DType::f16, {2}, 7));
  const testing::Finished loaded = python(R"(
for i in range(5):
    a = np.load(f'{i}.npy')
    print(a.dtype, a.shape, a.tolist())
)");
  EXPECT_EQ(loaded.out,
            "int16 (2, 2) [[1, -2], [3, 4]]\nfloat32 (2,) [1.5, -0.0]\ncomplex64 () (1+2j)\n"
            "uint8 (0, 2) []\nfloat16 (2,) [7.0, 7.0]\n")
      << loaded.err;
}

TEST(Npy, ReadsTheHeadersOfOtherWriters) {
  const Tensor tensor =
      parse_npy(file_of(R"({"shape":(2L,2L),"fortran_order":True,"descr":"u1"})", "\1\2\3\4"));
  EXPECT_THAT(tensor.scalars(), ElementsAre(1, 3, 2, 4));
}

TEST(Npy, NamesWhatIsWrong) {
  const std::pair<std::string, const char*> files[] = {
      {"", "empty"},
      {"1,2,3\n", "not a .npy file"},
      {"\x80\x04", "pickle"},
      {std::string("\x93NUMPY\x04\x00", 8), "version 4.0"},
      {std::string("\x93NUMPY\x02\x00\xff\xff\xff\xff", 12), "64 KiB"},
      {file_of("'<f4'", "(2,)", "1234"), "truncated: f32 of shape [2] needs 8 bytes"},
      {file_of("'<f4'", "(1,)", "12345"), "mis-shaped"},
      {file_of("'<f4'", "(-1,)", ""), "negative"},
      {file_of("'<f4'", "(1000000000000,)", ""), "truncated"},
      {file_of("'<f4'", "(4294967296, 4294967296)", ""), "2^40"},
      {file_of("'<f4'", "(99999999999999999999,)", ""), "2^40"},
      {file_of("'<f16'", "()", ""), "not supported"},
      {file_of("{'descr': '<f4'}", ""), "lacks"}};
  for (const auto& file : files) {
    EXPECT_THAT(message_of([&] { parse_npy(file.first); }), HasSubstr(file.second));
  }
}

TEST(Npy, RefusesEveryTruncationAndSurvivesDamage) {
  const std::string whole = npy_bytes(Tensor::of(DType::f32, {2, 3}, {1, 2, 3, 4, 5, 6}));
  for (size_t length = 1; length < whole.size(); ++length) {
    EXPECT_THAT(message_of([&] { parse_npy(whole.substr(0, length)); }), HasSubstr("truncated"));
  }
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  for (int round = 0; round < 5000; ++round) {
    std::string damaged = whole;
    damaged[random() % 72] = round % 2 == 0 ? static_cast<char>(random()) : whole[random() % 72];
    message_of([&] { EXPECT_EQ(parse_npy(damaged).storage().size(), 24); });
  }
}

}  // namespace
}  // namespace adjudge
