#include "core/process/child_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <thread>

#include "core/model/error.hpp"

namespace adjudge {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::string_view kFrameMagic = "ADJ1";
constexpr uint64_t kMaxPartBytes = uint64_t{1} << 34;
constexpr size_t kPrintedBytesKept = 2000;

}  // namespace

/// Whole messages over a socket. A subclass says how to wait for it and what its failures mean.
class Framing {
 public:
  explicit Framing(int socket) : socket_(socket) {}
  virtual ~Framing() = default;

  /// False if the other side has gone.
  bool send(const Message& message) {
    const std::array<uint64_t, 2> lengths{message.header.size(), message.payload.size()};
    std::string start(kFrameMagic);
    start.append(reinterpret_cast<const char*>(lengths.data()), sizeof lengths);
    return write(start + message.header) && write(message.payload);
  }

  /// Empty if the other side has gone.
  std::optional<Message> receive() {
    std::string start;
    std::array<uint64_t, 2> lengths{};
    if (!read(kFrameMagic.size(), start)) return std::nullopt;
    if (start != kFrameMagic) on_garbage();
    if (!read(kFrameMagic.size() + sizeof lengths, start)) return std::nullopt;
    std::memcpy(lengths.data(), &start[kFrameMagic.size()], sizeof lengths);
    if (lengths[0] > kMaxPartBytes || lengths[1] > kMaxPartBytes) on_garbage();
    Message message;
    if (!read(lengths[0], message.header) || !read(lengths[1], message.payload))
      return std::nullopt;
    return message;
  }

 protected:
  /// Returns when the socket may be ready; false if it never will be.
  virtual bool wait(short event) {
    pollfd watched{socket_, event, 0};
    ::poll(&watched, 1, -1);
    return true;
  }
  virtual void on_garbage() { throw CannotRun("the parent process speaks another protocol"); }

 private:
  bool may_retry(ssize_t result, short event) {
    return result < 0 && (errno == EINTR || (errno == EAGAIN && wait(event)));
  }

  bool write(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent > 0) bytes.remove_prefix(sent);
      if (sent <= 0 && !may_retry(sent, POLLOUT)) return false;
    }
    return true;
  }

  /// Grows `bytes` to `size` as data arrive, since a claimed length may be false.
  bool read(size_t size, std::string& bytes) {
    for (size_t held = bytes.size(); held < size;) {
      if (held == bytes.size()) bytes.resize(std::min(size, 2 * held + (1 << 20)));
      const ssize_t got = ::recv(socket_, &bytes[held], bytes.size() - held, MSG_DONTWAIT);
      if (got > 0) held += got;
      if (got <= 0 && !may_retry(got, POLLIN)) return false;
    }
    return true;
  }

  int socket_;
};

class ChildProcess::Exchange : public Framing {
 public:
  Exchange(ChildProcess& child, std::chrono::milliseconds timeout)
      : Framing(child.socket_.get()), child_(child), timeout_(timeout) {}

 private:
  bool wait(short event) override {
    // A process that the child forked may hold the socket open, so its end is looked for as well.
    for (bool ended = false;; ended = child_.has_ended()) {
      std::array<pollfd, 2> watched{
          {{child_.socket_.get(), event, 0}, {child_.output_.get(), POLLIN, 0}}};
      ::poll(watched.data(), watched.size(), ended ? 0 : 50);
      if (watched[1].revents != 0) child_.read_output();
      if (watched[0].revents != 0) return true;
      if (ended) return false;
      if (Clock::now() - start_ > timeout_) {
        child_.abandon(fmt::format("{} {:g} s", kTimedOut, timeout_.count() / 1000.0));
      }
    }
  }

  void on_garbage() override { child_.abandon("sent something that is not a reply"); }

  ChildProcess& child_;
  std::chrono::milliseconds timeout_;
  Clock::time_point start_ = Clock::now();
};

ChildProcess::ChildProcess(std::vector<std::string> command)
    : name_(std::filesystem::path(command.at(0)).filename()) {
  std::array<int, 2> pair{};
  socket_ = opened_for_child(
      ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) == 0 ? pair[0] : -1);
  const Descriptor channel(pair[1]);
  output_ = opened_for_child(::pipe2(pair.data(), O_CLOEXEC) == 0 ? pair[0] : -1);
  const Descriptor printing(pair[1]);
  ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
  process_.emplace(std::move(command), printing, printing, channel);
}

void ChildProcess::read_output() {
  std::string chunk(1 << 16, '\0');  // All that a pipe holds.
  const ssize_t got = ::read(output_.get(), chunk.data(), chunk.size());
  if (got == 0) output_ = Descriptor();
  if (got > 0) printed_.append(chunk, 0, got);
  if (printed_.size() <= kPrintedBytesKept) return;
  size_t cut = printed_.size() - kPrintedBytesKept;
  while (cut < printed_.size() && (printed_[cut] & 0xc0) == 0x80) ++cut;  // Inside a character.
  printed_.erase(0, cut);
}

std::string ChildProcess::with_output(const std::string& message) {
  read_output();
  printed_.erase(printed_.find_last_not_of(" \r\n") + 1);
  return printed_.empty() ? message : message + "; it last printed:\n" + printed_;
}

void ChildProcess::abandon(const std::string& cause) {
  process_->end();
  throw Crash(with_output(fmt::format("{} {}", name_, cause)));
}

Message ChildProcess::exchange(const Message& request, std::chrono::milliseconds timeout) {
  printed_.clear();
  Exchange channel(*this, timeout);
  channel.send(request);  // A child that died early may still have left a reply.
  if (std::optional<Message> reply = channel.receive()) return *std::move(reply);
  // The socket closes a moment before the status is known.
  for (const auto deadline = Clock::now() + 2s; !has_ended(); std::this_thread::sleep_for(1ms)) {
    if (Clock::now() > deadline) abandon("closed its connection");
    read_output();
  }
  const Ending end = process_->end();
  abandon(end.signal == 0
              ? fmt::format("exited with status {}", end.status)
              : fmt::format("died of signal {} ({})", end.signal, ::strsignal(end.signal)));
}

std::optional<Message> receive_from_parent() {
  int type = 0;
  socklen_t size = sizeof type;
  if (::getsockopt(kChannel, SOL_SOCKET, SO_TYPE, &type, &size) != 0) {
    throw CannotRun("this program is a helper of adjudge, which starts it when it is needed");
  }
  return Framing(kChannel).receive();
}

void send_to_parent(const Message& reply) { Framing(kChannel).send(reply); }

}  // namespace adjudge
