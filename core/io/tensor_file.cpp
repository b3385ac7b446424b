#include "core/io/tensor_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
// miniz would otherwise take zlib's names.
#define MINIZ_NO_ZLIB_COMPATIBLE_NAMES
#include <miniz/miniz.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "core/io/files.hpp"
#include "core/io/json.hpp"
#include "core/io/npy.hpp"
#include "core/io/text.hpp"
#include "core/model/error.hpp"

namespace adjudge {
namespace {

constexpr size_t kMaxTensorFileBytes = size_t{1} << 31;

size_t choose_member(std::vector<std::string> names, const std::string& member) {
  constexpr size_t kMostNamed = 20;
  if (member.empty() && names.size() == 1) return 0;
  if (const auto found = std::ranges::find(names, member); found != names.end())
    return found - names.begin();
  if (names.empty()) throw InputError("it holds no tensor");
  if (names.size() > kMostNamed) {
    names.resize(kMostNamed);
    names.emplace_back("and more");
  }
  throw InputError(fmt::format(
      "{}; it holds: {}",
      member.empty() ? "name one member of it" : fmt::format("it has no member {:?}", member),
      fmt::join(names, ", ")));
}

Tensor parse_npz(std::string_view bytes, const std::string& member) {
  mz_zip_archive zip{};
  const auto require = [&](bool holds) {
    if (holds) return;
    throw InputError(fmt::format("the archive is truncated or corrupt: {}",
                                 mz_zip_get_error_string(mz_zip_get_last_error(&zip))));
  };
  require(mz_zip_reader_init_mem(&zip, bytes.data(), bytes.size(), 0) != 0);
  const std::unique_ptr<mz_zip_archive, decltype(&mz_zip_reader_end)> owner(&zip,
                                                                            mz_zip_reader_end);
  std::vector<std::string> names;
  std::vector<uint64_t> sizes;
  for (mz_uint index = 0; index < mz_zip_reader_get_num_files(&zip); ++index) {
    mz_zip_archive_file_stat entry{};
    require(mz_zip_reader_file_stat(&zip, index, &entry) != 0);
    std::string_view name = entry.m_filename;
    if (name.ends_with("/data.pkl")) {
      throw InputError(
          "it is a PyTorch .pt file, whose pickle is never loaded; save the tensor with "
          "safetensors.torch.save_file, or np.save(FILE, tensor.numpy())");
    }
    names.emplace_back(name.substr(0, name.size() - (name.ends_with(".npy") ? 4 : 0)));
    sizes.push_back(entry.m_uncomp_size);
  }
  const size_t index = choose_member(names, member);
  if (sizes[index] > kMaxTensorFileBytes)
    throw InputError(fmt::format("its member {:?} is too large: the limit is 2 GiB", names[index]));
  std::string content(sizes[index], '\0');
  require(mz_zip_reader_extract_to_mem(&zip, index, content.data(), content.size(), 0) != 0);
  return parse_npy(content);
}

DType safetensors_dtype(const JsonNode& node) {
  constexpr std::array kTypes{std::pair{"BOOL", DType::boolean}, std::pair{"U8", DType::u8},
                              std::pair{"I8", DType::i8},        std::pair{"U16", DType::u16},
                              std::pair{"I16", DType::i16},      std::pair{"U32", DType::u32},
                              std::pair{"I32", DType::i32},      std::pair{"U64", DType::u64},
                              std::pair{"I64", DType::i64},      std::pair{"F16", DType::f16},
                              std::pair{"BF16", DType::bf16},    std::pair{"F32", DType::f32},
                              std::pair{"F64", DType::f64},      std::pair{"C64", DType::cf32}};
  for (const auto& [name, dtype] : kTypes) {
    if (node.text() == name) return dtype;
  }
  node.fail(fmt::format("{:?} is not supported", node.text()));
}

/// The file is the length of a JSON header, that header, and the data.
Tensor parse_safetensors(std::string_view bytes, const std::string& member) {
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  if (length > bytes.size()) throw InputError("truncated: the file ends inside its header");
  const JsonNode header = JsonNode::parse(std::string(bytes.substr(0, length)));
  const auto data = std::as_bytes(std::span(bytes.substr(length)));

  std::vector<std::string> names;
  for (const auto& entry : header.members()) names.push_back(entry.first);
  std::erase(names, "__metadata__");
  const JsonNode entry = header.at(names[choose_member(names, member)]);
  const Shape shape = entry.at("shape").integers();
  if (shape.size() > kMaxRank) entry.fail(fmt::format("too many axes: the limit is {}", kMaxRank));
  const JsonNode offsets = entry.at("data_offsets");
  if (offsets.size() != 2) offsets.fail("expected [begin, end]");
  const int64_t begin = offsets[0].integer(0);
  const int64_t end = offsets[1].integer(begin);
  if (end > std::ssize(data)) {
    throw InputError(
        fmt::format("truncated: it needs {} bytes of data, but has {}", end, data.size()));
  }
  return Tensor::from_bytes(safetensors_dtype(entry.at("dtype")), shape,
                            {data.begin() + begin, data.begin() + end});
}

Tensor parse_tensor(std::string_view bytes, const std::string& member) {
  // The length that starts a .safetensors file can look like any signature, so that test is first.
  if (bytes.size() > 8 && bytes.substr(4, 5) == std::string_view("\0\0\0\0{", 5))
    return parse_safetensors(bytes, member);
  if (bytes.starts_with("PK")) return parse_npz(bytes, member);
  Tensor tensor = parse_npy(bytes);
  if (!member.empty())
    throw InputError(fmt::format("a .npy file holds one array, and no member {:?}", member));
  return tensor;
}

}  // namespace

Tensor load_tensor(const std::filesystem::path& path, const std::string& member) {
  const std::string bytes = read_file(path, kMaxTensorFileBytes);
  return blaming(path, [&] { return parse_tensor(bytes, member); });
}

}  // namespace adjudge
