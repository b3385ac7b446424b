// Stands in front of the C library's input and output, for the sake of SystemCallAccess.
#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <climits>
#include <cstdio>
#include <list>

#include "device/substitutes/streams/guards.hpp"

namespace adjudge::substitutes {
namespace {

/// The parts of the caller's memory that one call uses.
class CallBuffers {
 public:
  explicit CallBuffers(bool writes) : writes_(writes) {}

  void add(const void* data, size_t bytes) {
    if (bytes != 0 && SystemCallAccess::is_needed(data)) parts_.emplace_back(data, bytes, writes_);
  }
  void add(const iovec* parts, size_t count) {
    for (size_t i = 0; parts && count <= IOV_MAX && i < count; ++i)
      add(parts[i].iov_base, parts[i].iov_len);
  }
  void add(const msghdr* message) {
    if (message != nullptr) add(message->msg_iov, message->msg_iovlen);
  }

 private:
  bool writes_;
  std::list<SystemCallAccess> parts_;
};

/// The C library is not next if it was loaded first, as when only a program's libraries link CUDA.
void* behind_ours(const char* name) {
  void* const next = ::dlsym(RTLD_NEXT, name);
  return next != nullptr ? next : ::dlsym(::dlopen("libc.so.6", RTLD_LAZY), name);
}

constexpr bool kFills = true;
constexpr bool kSends = false;

}  // namespace

// All of these take at most six integers or pointers, and pass on what they do not look at.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define IN_FRONT_OF(name, writes, A, B, ...)                                                  \
  [[gnu::visibility("default")]] size_t before_##name(A a, B b, size_t c, size_t d, size_t e, \
                                                      size_t f) asm(#name);                   \
  size_t before_##name(A a, B b, size_t c, size_t d, size_t e, size_t f) {                    \
    static const auto next = reinterpret_cast<decltype(&before_##name)>(behind_ours(#name));  \
    CallBuffers buffers(writes);                                                              \
    buffers.add(__VA_ARGS__);                                                                 \
    return next(a, b, c, d, e, f);                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define OF_DESCRIPTOR(name, writes) IN_FRONT_OF(name, writes, int, void*, b, c)
#define OF_VECTOR(name, writes) IN_FRONT_OF(name, writes, int, iovec*, b, unsigned(c))
#define OF_FILE(name, writes) IN_FRONT_OF(name, writes, void*, size_t, a, b* c)

OF_DESCRIPTOR(read, kFills)
OF_DESCRIPTOR(pread, kFills)
OF_DESCRIPTOR(pread64, kFills)
OF_DESCRIPTOR(recv, kFills)
OF_DESCRIPTOR(recvfrom, kFills)
OF_DESCRIPTOR(__read_chk, kFills)
OF_DESCRIPTOR(__pread_chk, kFills)
OF_DESCRIPTOR(__pread64_chk, kFills)
OF_DESCRIPTOR(write, kSends)
OF_DESCRIPTOR(pwrite, kSends)
OF_DESCRIPTOR(pwrite64, kSends)
OF_DESCRIPTOR(send, kSends)
OF_DESCRIPTOR(sendto, kSends)
OF_VECTOR(readv, kFills)
OF_VECTOR(preadv, kFills)
OF_VECTOR(preadv64, kFills)
OF_VECTOR(writev, kSends)
OF_VECTOR(pwritev, kSends)
OF_VECTOR(pwritev64, kSends)
OF_FILE(fread, kFills)
OF_FILE(fread_unlocked, kFills)
OF_FILE(fwrite, kSends)
OF_FILE(fwrite_unlocked, kSends)
IN_FRONT_OF(__fread_chk, kFills, void*, size_t, a, c* d)
IN_FRONT_OF(getrandom, kFills, void*, size_t, a, b)
IN_FRONT_OF(recvmsg, kFills, int, msghdr*, b)
IN_FRONT_OF(sendmsg, kSends, int, msghdr*, b)

bool may_guard_parts_of_pages() {
  static const bool comes_first =
      ::dlsym(::dlopen(nullptr, RTLD_LAZY), "read") == reinterpret_cast<void*>(&before_read);
  return comes_first;
}

}  // namespace adjudge::substitutes
