// Contexts, and the objects that handles stand for.
#pragma once

#include <memory>
#include <vector>

#include "device/substitutes/base/call.hpp"
#include "device/substitutes/base/report.hpp"

namespace adjudge::substitutes {

struct Context;

/// It lasts until it is destroyed or its context ends, and then while anything still shares it.
struct Object : std::enable_shared_from_this<Object> {
  virtual ~Object() = default;
  /// What a note calls it if the program never frees it: "a stream". Empty for no note.
  virtual std::string leak() const { return {}; }

  /// A number that is never given out again, so a stale handle names nothing.
  template <class Handle>
  Handle handle() const {
    return reinterpret_cast<Handle>(number);  // NOLINT(performance-no-int-to-ptr)
  }

  uintptr_t number = 0;
  Site made_at;
  Context* context = nullptr;  ///< Null if it outlives contexts.
};

struct Context : Object {
  unsigned flags = 0;
  /// Set by a kernel's fault. Calls return it once `sticky_error_shows` is set, by a wait.
  int sticky_error = CUDA_SUCCESS;
  bool sticky_error_shows = false;
};

/// Null if this thread has none.
Context* current_context();

/// Gives it a handle, in the current context.
void enrol(const std::shared_ptr<Object>& object);
template <class Kind, class... Arguments>
Kind& create(Arguments&&... arguments) {
  const auto made = std::make_shared<Kind>(std::forward<Arguments>(arguments)...);
  enrol(made);
  return *made;
}

/// Null if the handle names nothing.
Object* find_object(const void* handle);
template <class Kind>
Kind& object(const void* handle, int otherwise = CUDA_ERROR_INVALID_HANDLE) {
  auto* const found = dynamic_cast<Kind*>(find_object(handle));
  if (found == nullptr) throw Refusal{otherwise};
  return *found;
}
template <class Kind>
std::shared_ptr<Kind> share(Kind& held) {
  return std::static_pointer_cast<Kind>(held.shared_from_this());
}

/// Takes its handle away.
void destroy(Object& doomed);
/// Destroys the objects of a context, the youngest first.
void destroy_all_of(const Context& context);
/// Notes the objects that the program has not freed.
void note_leaks();

/// The one `State` of this process. It is never destroyed, since calls come while a program exits.
template <class State>
State& the() {
  static auto* const state = new State;
  return *state;
}

}  // namespace adjudge::substitutes
