// Decides which multiplications and additions to fuse, as ptxas may.
//
// It fuses a product only if sums are all that use it, so no code sees it both rounded and exact.
// Compensated arithmetic, such as libdevice's powf, rests on that.
#pragma once

#include <unordered_map>

#include "device/emulator/program.hpp"

namespace adjudge::emulator {

struct Product {
  Operand result, a, b;
  Type type = Type::f32;
};

/// The products that are still available in the straight-line code being decoded.
class Fusion {
 public:
  explicit Fusion(const ptx::Function& function);

  /// Whether only add and sub without a rounding modifier read what this statement writes.
  bool only_sums_use(const ptx::Statement& multiplication) const;
  void remember(const Product& product);
  const Product* product_in(const Operand& operand, Type type) const;
  void overwrite(const Operand& operand);
  /// At a label, where control may come from elsewhere.
  void forget_all() { products_.clear(); }

 private:
  enum class Mention : uint8_t { sum, other_use, overwrite };

  std::unordered_map<std::string_view, std::vector<std::pair<const ptx::Statement*, Mention>>>
      mentions_;
  std::vector<Product> products_;
};

}  // namespace adjudge::emulator
