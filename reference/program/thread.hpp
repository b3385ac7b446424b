// One thread of a launch. It sees the arrays as they were before the launch, with its own changes,
// and keeps a record of these. What threads do to each other is worked out afterwards.
#pragma once

#include <array>
#include <set>

#include "core/ops/program/options.hpp"
#include "reference/bounds/tape.hpp"
#include "reference/program/launch.hpp"
#include "reference/program/memory.hpp"
#include "reference/program/value.hpp"
#include "reference/texture/mipmap.hpp"
#include "reference/volume/volume.hpp"

namespace adjudge::reference::tile {
struct Triangle;
}

namespace adjudge::reference::program {

using adjudge::program::Object;
using adjudge::program::Options;

struct Items;
struct Hits;

/// Added to a group, it stands for that group's root, whose number is the implementation's own.
inline constexpr int64_t kRootOfGroup = 1 << 30;

/// One scalar of an array. The name is a key of the case's inputs.
struct Address {
  std::string_view array;
  int64_t scalar;

  auto operator<=>(const Address&) const = default;
};

/// A line on which a thread accessed a scalar in each way, if it did.
struct Accesses {
  syntax::Line load;
  syntax::Line store;
  syntax::Line atomic;
};

/// Two threads of a block have accessed a scalar with no barrier between them.
struct Race {
  syntax::Line writing;
  syntax::Line other;
  std::string_view verb;  ///< What the other does: "reads".
};

/// What one thread has done to one scalar.
struct Cell {
  Scalar scalar;
  Accesses lines;
  bool read = false;
  /// A Number for each load of the initial value, since each adds to the gradient by itself.
  std::vector<Number> loads;
  std::optional<Word> stored;
  /// Without a store: the atomic updates so far, all by the builtin `update`, such as "add".
  std::string_view update;
  std::vector<Word> operands;
  int atomics = 0;
  syntax::Line overwritten_on_line;  ///< Where it was written after being read.
  // Among the threads of a block.
  Race race;
  bool is_contested = false;  ///< Their order decides what an atomic returns.
  bool is_open = false;       ///< Their order decides what it ends as.
};

/// Some scalars of one element of an array.
struct Slot {
  std::string array;
  int64_t element = 0;
  int width = 1;  ///< The scalars in a whole element.
  Type type;
  std::vector<int> components;  ///< Empty for all.

  static Slot whole(std::string array, int64_t element, const Type& type);
  Slot field(size_t index) const;
};

/// The element at these indices, one for each axis. Throws a Fault if one is out of range.
Slot element_of(const Array& array, const Shape& indices);
/// A negative index counts from the end. Throws a Fault if it is out of range.
int64_t position_along(const Array& array, size_t axis, int64_t index);

/// A volume argument.
struct Volume {
  std::string name;
  std::optional<nanovdb::ValueType> type;  ///< Empty if it only numbers its active voxels.
  volume::VoxelMap map;
  nanovdb::Transform transform;
  /// By op and type of points, once they are needed.
  mutable std::map<std::pair<adjudge::volume::Job, DType>, volume::Affine> affines;

  // What threads have done with it so far, if the kernel stores to any volume.
  mutable bool is_sampled = false;
  mutable bool is_changed = false;
  /// Those that looked each voxel up, and those that stored to it.
  mutable std::map<volume::Voxel, std::pair<std::set<Shape>, std::set<Shape>>> threads;
};

/// What all threads share.
struct Launch {
  const Case& given;
  Options options;
  Profile profile;
  Demands demands;
  const language::Function* kernel = nullptr;
  std::map<std::string, texture::Mipmap> textures;
  std::map<std::string, Volume> volumes;
  mutable std::map<const Object*, std::shared_ptr<const Items>> items;  ///< Once they are needed.
  /// The scalars that one thread reads while another writes them.
  std::set<Address> contested;
  /// If the threads run one after another: the integers that earlier ones have written.
  std::optional<std::map<Address, int64_t>> integers;
  mutable int64_t steps = 0;  ///< So far, of all threads on all their paths.
  /// Once a wp.func_native has been called: the arrays that it was given, and so may write.
  mutable std::optional<std::set<std::string>> given_to_native;

  /// What a thread finds there when it starts.
  int64_t integer_at(const Address& address) const;
  /// How many threads the block has that starts at these coordinates.
  int lanes_at(const Shape& coordinates) const;
};

/// Where the order of some items is open, a thread is run in each of these.
enum class Order : uint8_t { rising, falling, shuffled, sparing };

class Thread {
 public:
  /// `rounded` is for a path on which rounding has flipped a comparison.
  Thread(const Launch& launch, Shape coordinates, traced::Tape& tape, bool rounded = false)
      : launch_(launch), coordinates_(std::move(coordinates)), tape_(tape), rounded_(rounded) {}

  const Launch& launch() const { return launch_; }
  traced::Tape& tape() const { return tape_; }
  const Shape& coordinates() const { return coordinates_; }
  /// What wp.tid() gives.
  Shape task() const;
  const std::map<Address, Cell>& cells() const { return cells_; }
  /// Throws beyond the launch's demands.
  void count_step();

  Value load(const Slot& slot);
  void store(const Slot& slot, const Value& value);
  /// `builtin` must not depend on order: add, min, max, bit_and, bit_or or bit_xor.
  void update(std::string_view builtin, const Slot& slot, const Data& operand);
  /// In a launch of tiles one Thread stands for a whole block. Unless `lane` is set, every thread
  /// of that does these two.
  void store_in_each_lane(const Slot& slot, const Value& value);
  void update_in_each_lane(std::string_view builtin, const Slot& slot, const Data& operand);

  int lanes_running() const { return lane ? 1 : std::max(launch_.options.tile_block, 1); }
  /// What the block's threads did before this cannot race with what they do after it.
  void barrier();
  /// Only these threads come to a collective primitive, so the others must never come to one again.
  /// False if one of them has.
  bool gather(const std::vector<int>& lanes);
  /// Whether the thread that holds this element of a tile is still there.
  bool holds(int64_t index) const { return gone_.empty() || !gone_[index % gone_.size()]; }
  /// Notes a store to a tile's element. False if another thread has made one since the barrier.
  bool is_sole_writer(const Value* element, int component);

  /// Reads and writes in one step, unless `expected` is given and differs. Gives the old value.
  Value exchange(const Slot& slot, const Data* expected, const Data& value);
  /// What an atomic update is about to return.
  Value load_atomically(const Slot& slot);

  /// A permutation, for items that may come in any order. What depends on it is open.
  std::vector<int> some_order(int count);
  /// Likewise, whether to take an item that may be left out.
  bool takes_optional();

  // For the launch's trace, if it has one.
  bool is_traced() const { return launch_.demands.trace != nullptr && !rounded_; }
  void enter(const syntax::Span& definition) const;
  void reach(const syntax::Span& span) const;
  void turn(const syntax::Span& condition, bool outcome, Margin margin) const;

  syntax::Line line;            ///< Of the statement being run.
  bool gradients_open = false;  ///< It did something whose adjoint depends on the order of threads.
  std::optional<int> lane;      ///< The one thread of its block that is running.
  std::vector<std::shared_ptr<const Hits>> queries;  ///< Of each that it has started.
  OwnMemory memory;
  Order order = Order::rising;
  bool met_open_order = false;
  std::map<std::pair<std::string, volume::Voxel>, Data> stored_voxels;
  std::vector<std::shared_ptr<const tile::Triangle>> factors;  ///< Its Cholesky factors so far.

 private:
  /// The threads of a block that have accessed a scalar in one way.
  struct Visitors {
    std::optional<int> first;
    bool are_several = false;

    void add(int lane);
    bool meet(const Visitors& others) const;
  };
  /// Since the last barrier.
  struct Visits {
    Visitors loaders, storers, updaters;
    int last_storer = -1;
    bool stores_differ = false;
    std::string_view update;
    bool updates_commute = true;
    bool returns = false;  ///< An atomic's result is used.
  };

  std::vector<Address> addresses_of(const Slot& slot) const;
  /// Null unless the threads of a block run one by one.
  Visits* visits_to(const Address& address);
  Cell& cell_at(const Address& address, Scalar scalar);
  Word current(const Address& address, Cell& cell);
  void note_write(const Address& address, Cell& cell);

  const Launch& launch_;
  Shape coordinates_;
  traced::Tape& tape_;
  bool rounded_;
  bool in_atomic_ = false;
  std::vector<int64_t> steps_;  ///< Those that a block takes together, and then by lane.
  std::map<Address, Visits> visits_;
  std::map<std::pair<const Value*, int>, int> tile_writers_;
  std::vector<bool> gone_;  ///< By lane, once one is.
  std::map<Address, Cell> cells_;
};

/// One step of an atomic update.
Word combine(std::string_view builtin, const Word& old, const Word& operand, Scalar scalar);

}  // namespace adjudge::reference::program
