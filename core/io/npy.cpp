#include "core/io/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <optional>

#include "core/io/files.hpp"
#include "core/model/error.hpp"

namespace adjudge {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr size_t kMaxHeaderBytes = 1 << 16;

struct TypeCode {
  std::string_view code;
  DType dtype;
};

constexpr std::array<TypeCode, 14> kTypeCodes{{{"u1", DType::u8},
                                               {"i1", DType::i8},
                                               {"u2", DType::u16},
                                               {"i2", DType::i16},
                                               {"u4", DType::u32},
                                               {"i4", DType::i32},
                                               {"i8", DType::i64},
                                               {"f2", DType::f16},
                                               {"f4", DType::f32},
                                               {"f8", DType::f64},
                                               {"c8", DType::cf32},
                                               {"c16", DType::cf64},
                                               {"b1", DType::boolean},
                                               {"u8", DType::u64}}};

struct Header {
  std::string_view descr;
  bool fortran_order;
  Shape shape;
};

/// Reads the header, which is a Python literal: {'descr': '<f4', 'fortran_order': False, ...}.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr" && !descr) {
        if (accept("[")) throw InputError("it holds a structured array; save one field of it");
        descr = quoted();
      } else if (key == "fortran_order" && !fortran_order) {
        fortran_order = accept("True");
        if (!*fortran_order) expect("False");
      } else if (key == "shape" && !shape) {
        shape = extents();
      } else {
        throw InputError(fmt::format("its header has the unknown or repeated key {:?}", key));
      }
      if (!accept(",") && !rest_.starts_with('}')) malformed("',' or '}'");
    }
    skip_space();
    if (!rest_.empty()) malformed("its end");
    if (!descr || !fortran_order || !shape) {
      throw InputError("its header lacks 'descr', 'fortran_order' or 'shape'");
    }
    return {*descr, *fortran_order, *shape};
  }

 private:
  [[noreturn]] void malformed(std::string_view wanted) const {
    throw InputError(
        fmt::format("its header is malformed: expected {} at {:?}", wanted, rest_.substr(0, 20)));
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(fmt::format("'{}'", token));
  }

  std::string_view quoted() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'' && !accept("'")) malformed("a string");
    const size_t end = rest_.find(quote);
    if (end == std::string_view::npos) malformed("a closing quote");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  Shape extents() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      if (shape.size() == kMaxRank) {
        throw InputError(fmt::format("it has too many axes: the limit is {}", kMaxRank));
      }
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
      if (error != std::errc()) malformed("an extent below 2^40");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 wrote (3L, 4L).
      if (!accept(",") && !rest_.starts_with(')')) malformed("',' or ')'");
    }
    return shape;
  }

  std::string_view rest_;
};

/// Takes the header off the front of `bytes`.
Header take_header(std::string_view& bytes) {
  if (bytes.starts_with('\x80'))
    throw InputError("it is a pickle, which is never loaded; save the array with np.save");
  if (bytes.empty()) throw InputError("the file is empty");
  if (!kNpyMagic.starts_with(bytes.substr(0, kNpyMagic.size())))
    throw InputError("not a .npy file, nor .npz or .safetensors");

  const auto take = [&](size_t count) {
    if (bytes.size() < count) throw InputError("truncated: the file ends inside its header");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  take(kNpyMagic.size());
  const auto major = static_cast<uint8_t>(take(1)[0]);
  const auto minor = static_cast<uint8_t>(take(1)[0]);
  if (major < 1 || major > 3 || minor != 0) {
    throw InputError(
        fmt::format("it has format version {}.{}; versions 1.0 to 3.0 are known", major, minor));
  }
  uint32_t length = 0;
  const std::string_view field = take(major == 1 ? 2 : 4);
  std::memcpy(&length, field.data(), field.size());
  if (length > kMaxHeaderBytes) {
    throw InputError(fmt::format("its header claims {} bytes: the limit is 64 KiB", length));
  }
  return HeaderParser(take(length)).parse();
}

DType dtype_of_code(std::string_view code, std::string_view descr) {
  const auto known = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  if (known != kTypeCodes.end()) return known->dtype;
  if (code.starts_with('O')) {
    throw InputError("it holds pickled Python objects, which are never loaded; save plain numbers");
  }
  throw InputError(fmt::format(
      "its dtype {:?} is not supported; save bool, integers, float16 to float64, complex64 or "
      "complex128",
      descr));
}

}  // namespace

Tensor parse_npy(std::string_view bytes) {
  const Header header = take_header(bytes);
  const std::string_view code =
      header.descr.substr(header.descr.find_first_of("<>|=") == 0 ? 1 : 0);
  const DType dtype = dtype_of_code(code, header.descr);
  const size_t needed = count_of(header.shape) * size_of(dtype);
  if (bytes.size() != needed) {
    throw InputError(fmt::format("{}: {} of shape {} needs {} bytes of data, but the file has {}",
                                 bytes.size() < needed ? "truncated" : "mis-shaped", name_of(dtype),
                                 to_string(header.shape), needed, bytes.size()));
  }

  const auto source = std::as_bytes(std::span(bytes));
  Bytes data(source.begin(), source.end());
  if (header.descr.starts_with('>')) {
    const auto width = static_cast<ptrdiff_t>(size_of(scalar_type(dtype)));
    for (auto at = data.begin(); at != data.end(); at += width) std::reverse(at, at + width);
  }
  if (!header.fortran_order) return Tensor::from_bytes(dtype, header.shape, std::move(data));

  Shape strides = row_major_strides({header.shape.rbegin(), header.shape.rend()});
  std::ranges::reverse(strides);
  return Tensor::view(dtype, header.shape, strides, 0, std::move(data)).contiguous();
}

bool is_npy(std::string_view bytes) { return bytes.starts_with(kNpyMagic); }

DType npy_dtype(DType dtype) {
  if (dtype == DType::bf16 || dtype == DType::f8e4m3 || dtype == DType::f8e5m2) return DType::f32;
  return dtype == DType::cf16 ? DType::cf32 : dtype;
}

std::string npy_bytes(const Tensor& tensor) {
  const Tensor dense = tensor.cast(npy_dtype(tensor.dtype())).contiguous();
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_of(dense.dtype()) == 1 ? '|' : '<',
                  std::ranges::find(kTypeCodes, dense.dtype(), &TypeCode::dtype)->code,
                  fmt::join(dense.shape(), ", "), dense.rank() == 1 ? "," : "");
  // The data start on a multiple of 64 bytes, after the magic, the version and the length.
  header.append(63 - (kNpyMagic.size() + 4 + header.size()) % 64, ' ').push_back('\n');

  std::string file(kNpyMagic);
  file += {1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  file += header;
  file.append(reinterpret_cast<const char*>(dense.storage().data()), dense.storage().size());
  return file;
}

void save_npy(const Tensor& tensor, const std::filesystem::path& path) {
  write_file_atomically(path, npy_bytes(tensor));
}

}  // namespace adjudge
