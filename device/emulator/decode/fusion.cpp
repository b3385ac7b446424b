#include "device/emulator/decode/fusion.hpp"

namespace adjudge::emulator {
namespace {

constexpr size_t kMaxProducts = 256;

bool same_register(const Operand& a, const Operand& b) {
  return !a.constant && !b.constant && a.offset == b.offset;
}

bool is_plain_sum(const ptx::Statement& statement) {
  const auto rounds = [](std::string_view modifier) {
    return modifier.size() == 2 && modifier[0] == 'r';
  };
  return (statement.name == "add" || statement.name == "sub") &&
         std::ranges::none_of(statement.modifiers, rounds);
}

}  // namespace

Fusion::Fusion(const ptx::Function& function) {
  for (const ptx::Statement& statement : function.body) {
    const Mention read = is_plain_sum(statement) ? Mention::sum : Mention::other_use;
    // Backward, because the destination is written after the sources are read.
    for (size_t i = statement.operands.size(); i-- > 0;) {
      if (i == 0 && !statement.guard.empty()) continue;
      const auto note = [&](const ptx::Term& term) {
        if (!term.name.empty())
          mentions_[term.name].emplace_back(&statement, i == 0 ? Mention::overwrite : read);
      };
      note(statement.operands[i]);
      std::ranges::for_each(statement.operands[i].parts, note);
    }
  }
}

bool Fusion::only_sums_use(const ptx::Statement& multiplication) const {
  const auto found = mentions_.find(multiplication.operands[0].name);
  if (found == mentions_.end() || !multiplication.guard.empty()) return false;
  for (const auto& [statement, mention] : found->second) {
    if (statement > &multiplication && mention != Mention::sum)
      return mention == Mention::overwrite;
  }
  return true;
}

void Fusion::remember(const Product& product) {
  if (products_.size() == kMaxProducts) products_.erase(products_.begin());
  products_.push_back(product);
}

const Product* Fusion::product_in(const Operand& operand, Type type) const {
  for (const Product& product : products_) {
    if (same_register(product.result, operand) && product.type == type) return &product;
  }
  return nullptr;
}

void Fusion::overwrite(const Operand& operand) {
  std::erase_if(products_,
                [&](const Product& product) { return same_register(operand, product.result); });
}

}  // namespace adjudge::emulator
