// The control flow of one PTX function, and the registers that each instruction reads and writes.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "properties/mutation/listing.hpp"

namespace adjudge::properties::mutation {

/// Nodes are the function's statements, by index.
class Flow {
 public:
  using Names = std::vector<std::string_view>;
  struct Node {
    std::vector<uint32_t> next;
    std::vector<uint32_t> previous;
    Names reads;  ///< With its guard.
    Names writes;
  };

  explicit Flow(const ptx::Function& function);

  /// False if it has an indirect branch, or one name with two meanings. Nothing else then holds.
  bool understood() const { return understood_; }
  size_t size() const { return nodes_.size(); }
  const Node& node(uint32_t index) const { return nodes_[index]; }
  const Statement& statement(uint32_t index) const { return function_.body[index]; }
  /// All that write a register, anywhere.
  const std::vector<uint32_t>& writers(std::string_view name) const;

  /// Visits each node that can follow `from`, or precede it, once. It goes on past those for which
  /// `visit` is true.
  void walk(uint32_t from, bool forward, const std::function<bool(uint32_t)>& visit) const;
  /// Those that may read the value that `writer` gives to a register.
  std::vector<uint32_t> readers(uint32_t writer, std::string_view name) const;

 private:
  const ptx::Function& function_;
  std::vector<Node> nodes_;
  std::map<std::string_view, std::vector<uint32_t>> writers_;
  bool understood_ = true;
};

/// Whether an instruction only computes registers from registers of its own thread.
bool is_pure(const Statement& instruction);
bool is_one_of(const Statement& instruction, std::initializer_list<std::string_view> opcodes);

}  // namespace adjudge::properties::mutation
