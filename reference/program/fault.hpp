// The ways in which interpreting a program can end without a result.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>

#include "core/language/tree.hpp"

namespace adjudge::reference::program {

using language::Scalar;
using language::Type;
using Kind = Type::Kind;

/// What a case lacks that its kernel turned out to want. Whoever makes up inputs can supply it.
struct Need {
  enum class Kind : uint8_t {
    extent,    ///< The array `name` must reach `index` along `axis`.
    channels,  ///< The texture `name` is sampled as `type`.
    volume,    ///< The volume `name` is read as `type`.
    tiles,     ///< The launch must be in blocks.
  };
  Kind kind;
  std::string name;
  int axis = 0;
  int64_t index = 0;
  Type type;
};

/// A mistake in a program or its inputs. The interpreter adds the place to the message.
struct Fault : language::Refusal {
  using Refusal::Refusal;
  explicit Fault(const Refusal& refusal) : Refusal(refusal) {}

  Fault reworded(const std::string& message) const {
    Fault other = *this;
    other.reword(message);
    return other;
  }

  std::shared_ptr<const Need> need;
};

/// The file's constants keep the `def` of a kernel from running.
struct RuledOut : InputError {
  using InputError::InputError;
};

template <class... Arguments>
[[noreturn]] void lack(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  Fault beyond(fmt::format(format, std::forward<Arguments>(arguments)...));
  beyond.is_lack = true;
  throw std::move(beyond);
}

template <class... Arguments>
[[noreturn]] void fault(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Fault(fmt::format(format, std::forward<Arguments>(arguments)...));
}

[[noreturn]] inline void fault(Need need, const std::string& message) {
  Fault wanting(message);
  wanting.need = std::make_shared<Need>(std::move(need));
  throw std::move(wanting);
}

/// The program may be right, but rounding or the order of threads leaves what it does next open.
struct Undetermined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An integer's value depends on the order of threads, as that of a counter does.
struct OrderDecides : Undetermined {
  using Undetermined::Undetermined;
};

}  // namespace adjudge::reference::program
