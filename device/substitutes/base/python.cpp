#include "device/substitutes/base/python.hpp"

#include <dlfcn.h>

#include <filesystem>

namespace adjudge::substitutes {
namespace {

/// A function of the interpreter that this process may hold. All of these are in its stable ABI.
template <class Signature>
Signature* of_python(const char* name) {
  return reinterpret_cast<Signature*>(::dlsym(RTLD_DEFAULT, name));
}

}  // namespace

std::string python_line() {
  static const auto text_of = of_python<const char*(void*, void*)>("PyUnicode_AsUTF8AndSize");
  static const auto code_of = of_python<void*(void*)>("PyFrame_GetCode");
  if (code_of == nullptr) return {};
  static const auto is_running = of_python<int()>("Py_IsInitialized");
  static const auto own_state = of_python<void*()>("PyGILState_GetThisThreadState");
  static const auto take_lock = of_python<int()>("PyGILState_Ensure");
  static const auto give_lock = of_python<void(int)>("PyGILState_Release");
  static const auto has_error = of_python<void*()>("PyErr_Occurred");
  static const auto clear_error = of_python<void()>("PyErr_Clear");
  static const auto top_frame = of_python<void*()>("PyEval_GetFrame");
  static const auto line_of = of_python<int(void*)>("PyFrame_GetLineNumber");
  static const auto attribute = of_python<void*(void*, const char*)>("PyObject_GetAttrString");
  static const auto release = of_python<void(void*)>("Py_DecRef");
  if (is_running() == 0 || own_state() == nullptr) return {};
  std::string place;
  const int before = take_lock();
  if (void* const frame = has_error() ? nullptr : top_frame()) {
    void* const code = code_of(frame);
    void* const file = attribute(code, "co_filename");
    if (const char* const path = file ? text_of(file, nullptr) : nullptr)
      place =
          std::filesystem::path(path).filename().string() + ":" + std::to_string(line_of(frame));
    clear_error();
    release(file);
    release(code);
  }
  give_lock(before);
  return place;
}

}  // namespace adjudge::substitutes
