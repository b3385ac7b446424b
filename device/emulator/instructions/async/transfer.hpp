// The data of one thread's bulk copy or st.async, on their way from source to destination.
#pragma once

#include "device/emulator/checks/async/operation.hpp"
#include "device/emulator/checks/findings.hpp"
#include "device/emulator/execute/mbarrier.hpp"
#include "device/emulator/instructions/instructions.hpp"

namespace adjudge::emulator {

constexpr uint32_t kBulkPiece = 16;

/// Where the data lie in memory.
struct Layout {
  struct Piece {
    uint64_t address = 0;
    uint32_t at = 0;  ///< In the data.
  };

  Space space = Space::generic;
  std::vector<Piece> pieces;  ///< Of 16 bytes.
  std::vector<Piece> rest;    ///< Smaller ones, at the edge of a tensor.
  uint32_t rest_bytes = 0;

  static Layout run(Space space, uint64_t address, uint32_t bytes);
};

class Transfer {
 public:
  Transfer(Warp& warp, const Instruction& in, int lane, AsyncOperation::Kind kind)
      : operation{.kind = kind, .lane = lane}, warp_(warp), in_(in) {}

  /// Faults if no block has so much shared memory.
  void resize(uint64_t bytes);
  /// Makes `write` combine elements of this type with those that are there.
  void reduce(std::string_view name, Type type, bool flushes);
  void read(const Layout& from, const Event& done);
  /// With a `rank`, to the same place in that block.
  void write(const Layout& to, const Event& done, std::optional<uint32_t> rank = {});
  /// The barrier that it signals. It must be in the block that holds `beside`.
  MbarrierUse barrier(Space space, uint64_t address, uint64_t beside) const;
  [[noreturn]] void fail(const std::string& what, Defect defect = Defect::fault,
                         const std::string& more = {}) const;

  std::vector<std::byte> data;
  std::vector<uint8_t> unwritten;
  AsyncOperation operation;

 private:
  template <class Visit>
  void for_each_piece(const Layout& layout, Use use, std::optional<uint32_t> rank, Visit visit);
  void store(const Access& access, int lane, uint32_t at);

  Warp& warp_;
  const Instruction& in_;
  Update update_ = nullptr;
  uint32_t element_bytes_ = 0;
};

/// The operations of a reduction, from index 1 on.
constexpr std::string_view kReductions[] = {"",    "add", "min", "max", "inc",
                                            "dec", "and", "or",  "xor"};
/// Takes one, and gives its index.
uint32_t take_reduction(Decoder& d);
/// Null if the type has no such reduction.
Update reduction_named(std::string_view name, Type type, bool flushes);

}  // namespace adjudge::emulator
