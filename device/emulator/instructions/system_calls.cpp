// The functions that the driver supplies to kernels: vprintf and __assertfail.
#include <fmt/format.h>

#include <cstdio>
#include <cstring>

#include "device/emulator/addresses.hpp"
#include "device/emulator/execute/block.hpp"
#include "device/emulator/instructions/lanewise.hpp"

namespace adjudge::emulator {
namespace {

constexpr size_t kMaxString = size_t{1} << 20;
constexpr size_t kMaxField = 4096;

/// One lane's view of generic memory. The step's last source is a constant 0.
struct Reader {
  Warp& warp;
  const Instruction& in;
  int lane;

  uint64_t argument(int i) const { return Lanes<uint64_t>(warp, in, i)[lane]; }

  template <class T>
  T read(uint64_t address) const {
    Access access(warp, in, Use::read, sizeof(T), kLaneBit[lane], in.source(in.sources - 1),
                  int64_t(address), Space::generic);
    access.next();
    warp.block->work += kMemoryWork;
    T value;
    std::memcpy(&value, access.at(lane), sizeof value);
    return value;
  }

  /// Takes the next of a list of values, each aligned to its size.
  template <class T>
  T take(uint64_t& address) const {
    address = round_up(address, sizeof(T)) + sizeof(T);
    return read<T>(address - sizeof(T));
  }

  std::string string(uint64_t address) const {
    if (address == 0) return "(null)";
    std::string text;
    while (text.size() < kMaxString) {
      const char c = read<char>(address++);
      if (c == '\0') break;
      text += c;
    }
    return text;
  }
};

/// Formats one value. `spec` runs from the % to before the size and conversion letters.
std::string convert(const Reader& reader, const std::string& spec, std::string_view size, char kind,
                    uint64_t& values) {
  const auto print = [&](const std::string& ending, auto value) {
    std::string text(kMaxField, '\0');
    const int length = std::snprintf(text.data(), text.size(), (spec + ending).c_str(), value);
    text.resize(std::clamp<int>(length, 0, kMaxField - 1));
    return text;
  };
  if (kind == '%') return "%";
  if (kind == 's') return print("s", reader.string(reader.take<uint64_t>(values)).c_str());
  if (kind == 'p') return "0x" + print("llx", reader.take<unsigned long long>(values));
  if (kind == 'c') return print("c", reader.take<int>(values));
  if (std::strchr("eEfFgGaA", kind)) return print({kind}, reader.take<double>(values));
  if (!std::strchr("diouxX", kind)) return spec + std::string(size) + kind;
  if (size.empty()) return print({kind}, reader.take<int>(values));
  if (size[0] == 'h')
    return print(std::string(size == "hh" ? "hh" : "h") + kind, reader.take<int>(values));
  return print({'l', 'l', kind}, reader.take<long long>(values));
}

/// Gives the number of values that it used.
uint32_t format(const Reader& reader, std::string& out) {
  const std::string text = reader.string(reader.argument(0));
  uint64_t values = reader.argument(1);
  uint32_t used = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t size =
        text[at] == '%' ? text.find_first_not_of("-+ #0123456789.*", at + 1) : text.npos;
    const size_t kind = text.find_first_not_of("hljzt", size);
    if (kind == text.npos) {
      out += text[at];
      continue;
    }
    std::string spec;
    for (; at < size; ++at) {
      spec += text[at] == '*' ? std::to_string(reader.take<int>(values) % int{kMaxField})
                              : std::string(1, text[at]);
    }
    out +=
        convert(reader, spec, std::string_view(text).substr(size, kind - size), text[kind], values);
    used += text[kind] != '%';
    at = kind;
  }
  return used;
}

void print(Warp& warp, const Instruction& in, Mask lanes) {
  if (warp.block->grid->parallel) throw OrderMatters{};
  std::string& printed = warp.block->outcome->printed;
  uint32_t used[kLanes] = {};
  for_each_bit(lanes, [&](int lane) {
    std::string line;
    used[lane] = format({warp, in, lane}, line);
    if (printed.size() < warp.block->grid->launch.most_printed) printed += line;
  });
  warp.set(in.dest(0), used, lanes);
}

void fail_assertion(Warp& warp, const Instruction& in, Mask lanes) {
  Block& block = *warp.block;
  for_each_bit(lanes, [&](int lane) {
    const Reader own{warp, in, lane};
    const Extent& b = block.index;
    const Extent t = coordinates(warp.index * kLanes + lane, block.grid->launch.block);
    block.outcome->assertions +=
        fmt::format("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n",
                    own.string(own.argument(1)), Lanes<uint32_t>(warp, in, 2)[lane],
                    own.string(own.argument(3)), b[0], b[1], b[2], t[0], t[1], t[2],
                    own.string(own.argument(0)));
  });
  const Reader reader{warp, in, first_of(lanes)};
  const std::string file = reader.string(reader.argument(1));
  fault(warp, in, reader.lane,
        "assertion `" + reader.string(reader.argument(0)) + "` failed at " +
            file.substr(file.find_last_of('/') + 1) + ":" +
            std::to_string(Lanes<uint32_t>(warp, in, 2)[reader.lane]));
}

}  // namespace

bool decode_system_call(Decoder& d, std::string_view name, const Call& site) {
  if (decode_heap_call(d, name, site)) return true;
  const bool prints = name == "vprintf";
  if (!prints && name != "__assertfail") return false;
  if (site.arguments.size() != (prints ? 2 : 5)) d.fail("the number of arguments is wrong");
  Decoder::Operands sources;
  for (size_t i = 0; i < (prints ? 2 : 4); ++i) {
    const Type type = i == 2 ? Type::b32 : Type::b64;
    sources.push_back(d.temporary(width_of(type)));
    emit_load(d, {sources.back()}, d.in_frame(site.arguments[i]), type);
  }
  sources.push_back(d.constant(0, Width::wide));
  const Operand result = d.compute(prints ? print : fail_assertion, Width::word, sources);
  for (const Field& field : site.results) emit_store(d, d.in_frame(field), {result}, Type::b32);
  return true;
}

}  // namespace adjudge::emulator
