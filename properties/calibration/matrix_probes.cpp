// The matrix instructions on random registers and shared memory. These probes know no layout: they
// give back the registers, which must be the emulator's.
#include <fmt/format.h>

#include <bit>
#include <map>

#include "properties/calibration/probe.hpp"
#include "properties/suites/draw.hpp"

namespace adjudge::properties::calibration {
namespace {

constexpr int kWarpgroupThreads = 128;

/// `exact` numbers have sums that need no rounding, so they test a layout alone.
enum class Data : uint8_t { exact, rough };

struct ElementFormat {
  int bits, exponent_bits;  ///< An integer has no exponent.
};

ElementFormat element_format(std::string_view type) {
  static const std::map<std::string_view, ElementFormat> formats{
      {"f16", {16, 5}}, {"bf16", {16, 8}}, {"tf32", {32, 8}}, {"f32", {32, 8}}, {"f64", {64, 11}},
      {"e4m3", {8, 4}}, {"e5m2", {8, 5}},  {"s32", {32, 0}},  {"s8", {8, 0}},   {"u8", {8, 0}},
      {"s4", {4, 0}},   {"u4", {4, 0}},    {"b1", {1, 0}},    {"b16", {16, 0}}};
  return formats.at(type);
}

/// "{%4, %5}"
std::string placeholders(int first, int count) {
  std::string list;
  for (int i = 0; i < count; ++i) list += fmt::format("{}%{}", i == 0 ? "{" : ", ", first + i);
  return list + "}";
}

/// `"r"(a[0]), "r"(a[1])`
std::string constraints(std::string_view constraint, char array, int count) {
  std::string list;
  for (int i = 0; i < count; ++i)
    list += fmt::format("{}\"{}\"({}[{}])", i == 0 ? "" : ", ", constraint, array, i);
  return list;
}

/// A wgmma. Without `a_descriptor`, A is in registers.
struct GroupForm {
  std::string a = "f16", b = "f16", sum = "f32";
  int columns = 16;
  std::string scales = "1, 1, 1";
  /// All but where the tiles start.
  uint64_t b_descriptor = uint64_t{16} << 32 | 8 << 16;
  std::optional<uint64_t> a_descriptor;
  bool transposed = false;
  int shared_words = 128;
};

/// Builds a probe of one block, an instruction at a time.
class MatrixProbe {
 public:
  MatrixProbe(std::string name, std::string assumption, Data data, int threads = 32)
      : probe_{.name = std::move(name),
               .assumption = std::move(assumption),
               .documented = data == Data::exact,
               .threads = threads,
               .block_threads = threads,
               .needs_sm_90a = threads == kWarpgroupThreads},
        data_(data) {}

  /// `counts` are the registers of A, B and C.
  void mma(const std::string& shape, const std::string& a, const std::string& b,
           const std::string& sum, std::array<int, 3> counts, std::string_view more = "") {
    const auto [in_a, in_b, in_c] = counts;
    const std::string kind = a == "f64" ? "l" : "r";
    probe_.code += "{\n";
    declare('a', a, in_a);
    declare('b', b, in_b);
    declare('c', sum, in_c);
    probe_.code += fmt::format(
        "asm(\"mma.sync.aligned.{0}.{1}.{2}.{3}.{1}{4} {5}, {6}, {7}, {5};\" : {8} : {9}, {10});\n",
        shape, sum, a, b, more, placeholders(0, in_c), placeholders(in_c, in_a),
        placeholders(in_c + in_a, in_b), constraints("+" + kind, 'c', in_c),
        constraints(kind, 'a', in_a), constraints(kind, 'b', in_b));
    give(sum, in_c);
  }

  void wgmma(const GroupForm& form) {
    const int bits = element_format(form.a).bits;
    const int sums = form.columns * element_format(form.sum).bits / 64;
    if (probe_.code.empty()) probe_.code = "__shared__ __align__(1024) unsigned tiles[4096];\n";
    probe_.code += fmt::format(
        "{{\n__syncthreads();\n"
        "for (int k = i; k < {}; k += 128) tiles[k] = __float_as_uint(in[{} + k]);\n"
        "asm volatile(\"fence.proxy.async;\" ::: \"memory\");\n__syncthreads();\n"
        "const unsigned long long start = __cvta_generic_to_shared(tiles) >> 4 & 0x3FFF;\n",
        form.shared_words, draw(form.b, form.shared_words));
    if (!form.a_descriptor) declare('a', form.a, 4);
    declare('c', form.sum, sums);
    std::string last = form.sum == "s32" ? "1" : form.scales;
    for (int i = 0; bits == 16 && i < (form.a_descriptor ? 2 : 1); ++i)
      last += form.transposed ? ", 1" : ", 0";
    probe_.code += fmt::format(
        "asm volatile(\"wgmma.fence.sync.aligned;\\n\"\n"
        "\"wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{}.{}{} {}, {}, %{}, {};\\n\"\n"
        "\"wgmma.commit_group.sync.aligned;\\nwgmma.wait_group.sync.aligned 0;\"\n"
        ": {} : \"l\"(start + {:#x}ull), {} : \"memory\");\n",
        form.columns, 256 / bits, form.sum, form.a, form.b, bits == 1 ? ".and.popc" : "",
        placeholders(0, sums),
        form.a_descriptor ? fmt::format("%{}", sums + 1) : placeholders(sums + 1, 4), sums, last,
        constraints("+r", 'c', sums), form.b_descriptor,
        form.a_descriptor ? fmt::format("\"l\"(start + {:#x}ull)", *form.a_descriptor)
                          : constraints("r", 'a', 4));
    if (!form.a_descriptor) return give(form.sum, sums);
    // A weighted sum shows any element that is out of place, and keeps the answers few.
    probe_.code += fmt::format(
        "float total = 0;\nfor (int j = 0; j < {}; ++j) total += (j + 1) * __uint_as_float(c[j]);\n"
        "c[0] = __float_as_uint(total);\n",
        sums);
    give("f32", 1);
  }

  void stmatrix(std::string_view transposed) {
    probe_.code += "{\n__shared__ uint4 rows[32];\n";
    declare('a', "b16", 4);
    probe_.code += fmt::format(
        "asm volatile(\"stmatrix.sync.aligned.m8n8.x4{}.shared.b16 [%4], {};\" :: {}, "
        "\"r\"((unsigned)__cvta_generic_to_shared(rows + i)) : \"memory\");\n"
        "__syncwarp();\nconst unsigned* c = &rows[i].x;\n",
        transposed, placeholders(0, 4), constraints("r", 'a', 4));
    give("b16", 4);
  }

  Probe between(int first_architecture, int last_architecture = INT32_MAX) && {
    probe_.first_architecture = first_architecture;
    probe_.last_architecture = last_architecture;
    return std::move(probe_);
  }

 private:
  uint64_t element(ElementFormat format) {
    const auto any = [&](int bits) {
      return static_cast<uint64_t>(random_.integer(0, (int64_t{1} << bits) - 1));
    };
    if (format.exponent_bits == 0) return any(format.bits);
    const int fraction = format.bits - 1 - format.exponent_bits;
    const int bias = (1 << (format.exponent_bits - 1)) - 1;
    if (data_ == Data::exact) return (2 * bias + any(2)) << (fraction - 1);
    const uint64_t sign = any(1) << (format.bits - 1);
    const auto exponent = static_cast<uint64_t>(bias + random_.integer(-7, 3));
    return sign | exponent << fraction | any(fraction);
  }

  /// Adds so many words of elements to the inputs, and gives where they start.
  size_t draw(std::string_view type, int words) {
    const ElementFormat format = element_format(type);
    const size_t first = probe_.inputs.size();
    for (int i = 0; i < words; i += 2) {
      uint64_t pair = 0;
      for (int at = 0; at < 64; at += format.bits) pair |= element(format) << at;
      for (const float word : std::bit_cast<std::array<float, 2>>(pair))
        probe_.inputs.push_back(word);
    }
    return first;
  }

  void declare(char array, std::string_view type, int registers) {
    const bool wide = type == "f64";
    probe_.code += fmt::format(
        "{0} {1}[{2}];\nfor (int j = 0; j < {2}; ++j) {1}[j] = ((const {0}*)(in + {3}))[{2} * i + "
        "j];\n",
        wide ? "unsigned long long" : "unsigned", array, registers,
        draw(type, probe_.threads * registers * (wide ? 2 : 1)));
  }

  /// Ends an instruction with the registers of `c`: f32 as it is, and all else 16 bits at a time.
  void give(std::string_view type, int registers) {
    const int each = type == "f32" ? 1 : type == "f64" ? 4 : 2;
    probe_.code +=
        fmt::format("for (int j = 0; j < {0}; ++j) out[{1} + {0} * i + j] = {2};\n}}\n",
                    registers * each, probe_.outputs,
                    each == 1 ? "__uint_as_float(c[j])"
                              : fmt::format("c[j / {0}] >> j % {0} * 16 & 0xFFFF", each));
    probe_.outputs += static_cast<size_t>(probe_.threads) * registers * each;
  }

  Probe probe_;
  Data data_;
  Random random_{5};
};

Probe integer_mma() {
  MatrixProbe probe("mma-integers", "mma of 8, 4 and 1 bits has the emulator's fragments.",
                    Data::exact);
  for (const auto& [rows, deep] : {std::pair{1, 1}, {2, 1}, {2, 2}}) {
    const auto shape = [&](int depth) {
      return fmt::format("m{}n8k{}.row.col", 8 * rows, deep * depth);
    };
    const std::array counts{rows * deep, deep, 2 * rows};
    probe.mma(shape(16), "s8", "u8", "s32", counts);
    probe.mma(shape(32), "u4", "s4", "s32", counts, ".satfinite");
    probe.mma(shape(128), "b1", "b1", "s32", counts, rows == 1 ? ".xor.popc" : ".and.popc");
  }
  return std::move(probe).between(80);
}

/// Each once for its fragments, and once for its arithmetic.
void add_float_mma(Data data, std::vector<Probe>& probes) {
  const bool exact = data == Data::exact;
  const auto start = [&](std::string_view name, std::string_view what, std::string_view how) {
    return MatrixProbe(
        fmt::format("mma-{}-{}", name, exact ? "layout" : "bits"),
        fmt::format("mma {} {}.", what, exact ? "has the emulator's fragments" : how), data);
  };
  MatrixProbe doubles = start("f64", "in f64 with 16 rows", "is a chain of fused multiply-adds");
  for (const int deep : {1, 2, 4})
    doubles.mma(fmt::format("m16n8k{}.row.col", 4 * deep), "f64", "f64", "f64",
                {2 * deep, deep, 4});
  MatrixProbe volta = start("m8n8k4", "m8n8k4 in f16", "adds in f32, in the emulator's order");
  for (const char* shape : {"m8n8k4.row.col", "m8n8k4.col.row"}) {
    volta.mma(shape, "f16", "f16", "f32", {2, 2, 8});
    volta.mma(shape, "f16", "f16", "f16", {2, 2, 4});
  }
  MatrixProbe fp8 = start("fp8", "in fp8", "is two steps in f16, with the accumulator added last");
  fp8.mma("m16n8k32.row.col", "e4m3", "e5m2", "f32", {4, 2, 4});
  fp8.mma("m16n8k16.row.col", "e5m2", "e4m3", "f32", {2, 1, 4});
  fp8.mma("m16n8k32.row.col", "e4m3", "e4m3", "f16", {4, 2, 2});
  const int last = exact ? INT32_MAX : 90;
  probes.insert(probes.end(),
                {std::move(doubles).between(90, last), std::move(volta).between(80, last),
                 std::move(fp8).between(90, last)});
}

Probe matrix_stores() {
  MatrixProbe probe("stmatrix", "stmatrix puts each fragment where the emulator does.",
                    Data::exact);
  probe.stmatrix("");
  probe.stmatrix(".trans");
  return std::move(probe).between(90);
}

Probe of_wgmma(std::string name, std::string assumption, Data data,
               const std::vector<GroupForm>& forms) {
  MatrixProbe probe("wgmma-" + std::move(name), std::move(assumption), data, kWarpgroupThreads);
  for (const GroupForm& form : forms) probe.wgmma(form);
  return std::move(probe).between(90);
}

/// Both factors in shared memory. `more` is added to the descriptor of B.
GroupForm swizzled(uint64_t mode, bool transposed, uint64_t more = 0) {
  const uint64_t width = mode == 0 ? 1 : 16 >> mode;
  const uint64_t leading = mode == 0 ? 136 : transposed ? 16 * width : 1;
  const uint64_t bits = mode << 62 | 8 * width << 32 | leading << 16;
  return {.columns = transposed ? 128 : 32,
          .b_descriptor = bits + 512 + more,
          .a_descriptor = bits,
          .transposed = transposed,
          .shared_words = 4096};
}

}  // namespace

std::vector<Probe> matrix_probes() {
  std::vector<Probe> probes{integer_mma(), matrix_stores()};
  add_float_mma(Data::exact, probes);
  add_float_mma(Data::rough, probes);
  probes.push_back(of_wgmma(
      "registers", "wgmma has the emulator's fragments of A and D, and negates as it does.",
      Data::exact,
      {{.scales = "1, -1, 1"},
       {.sum = "f16", .scales = "0, 1, -1"},
       {"bf16", "bf16"},
       {"tf32", "tf32"},
       {"e4m3", "e5m2"},
       {"s8", "u8", "s32"},
       {"b1", "b1", "s32"}}));
  for (const bool transposed : {false, true}) {
    probes.push_back(
        of_wgmma(transposed ? "mn-major" : "k-major",
                 fmt::format("wgmma reads {}-major tiles as the emulator does, with every swizzle.",
                             transposed ? "MN" : "K"),
                 Data::exact,
                 {swizzled(0, transposed), swizzled(1, transposed), swizzled(2, transposed),
                  swizzled(3, transposed)}));
  }
  probes.push_back(of_wgmma(
      "swizzle-start",
      "A swizzle follows the bits of the address, less the descriptor's base offset.", Data::exact,
      {swizzled(1, false, 6), swizzled(1, false, 24),
       swizzled(1, false, 24 + (uint64_t{3} << 49))}));
  probes.back().documented = false;
  probes.push_back(of_wgmma("bits",
                            "wgmma keeps 25 fraction bits, and adds all products in one step.",
                            Data::rough, {{}, {"bf16", "bf16"}, {"tf32", "tf32"}}));
  probes.push_back(of_wgmma(
      "fp8-bits", "wgmma in fp8 cuts products, accumulator and result to 13 fraction bits.",
      Data::rough, {{"e4m3", "e4m3"}, {"e5m2", "e4m3"}}));
  probes.push_back(of_wgmma("f16-sums", "wgmma rounds an f16 result once, to nearest.", Data::rough,
                            {{.sum = "f16"}, {"e4m3", "e4m3", "f16"}}));
  return probes;
}

}  // namespace adjudge::properties::calibration
