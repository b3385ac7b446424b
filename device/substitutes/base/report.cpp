#include "device/substitutes/base/report.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include <utility>

#include "device/substitutes/base/objects.hpp"

namespace adjudge::substitutes {
namespace {

struct Log {
  const std::string path = std::getenv(kLogVariable) ? std::getenv(kLogVariable) : "";
  std::mutex mutex;
  std::set<std::string> told;
  std::string printed;
};

bool is_news(Topic topic, const std::string& key) {
  Log& log = the<Log>();
  const std::scoped_lock lock(log.mutex);
  return log.told.insert(static_cast<char>(topic) + key).second;
}

void tell_once(Topic topic, const Finding& finding) {
  if (is_news(topic, finding.kernel + kEndOfField + finding.kind + kEndOfField + finding.place))
    tell(topic, {finding.kernel, finding.kind, finding.place, finding.text});
}

}  // namespace

void tell(Topic topic, const std::vector<std::string>& fields) {
  const std::string& path = the<Log>().path;
  if (path.empty()) {
    if (topic == Topic::finding || topic == Topic::gap || topic == Topic::stop)
      std::fprintf(stderr, "adjudge's driver: %s\n", fields.back().c_str());
    return;
  }
  std::string message(1, static_cast<char>(topic));
  for (const std::string& field : fields) {
    for (const char c : field) message += c == kEndOfField || c == kEndOfMessage ? '?' : c;
    message += kEndOfField;
  }
  message += kEndOfMessage;
  // Opened each time, because a program may close descriptors that it does not know.
  const int file = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  const bool written = ::write(file, message.data(), message.size()) == std::ssize(message);
  if (!written) {
    std::perror(("adjudge: cannot write to " + path).c_str());
    std::_Exit(3);
  }
  ::close(file);
}

void hold_printed(const std::string& text) {
  constexpr size_t kMostHeld = size_t{1} << 20;
  Log& log = the<Log>();
  std::unique_lock lock(log.mutex);
  log.printed += text;
  if (log.printed.size() < kMostHeld) return;
  lock.unlock();
  show_printed();
}

void show_printed() {
  Log& log = the<Log>();
  std::unique_lock lock(log.mutex);
  const std::string text = std::exchange(log.printed, {});
  lock.unlock();
  if (text.empty()) return;
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void report(const Finding& finding) { tell_once(Topic::finding, finding); }
void note(const Finding& finding) { tell_once(Topic::note, finding); }

void leave_unjudged(const std::string& what, const std::string& why) {
  if (is_news(Topic::gap, what + why)) tell(Topic::gap, {what, why});
}

void decline(const std::string& what, const std::string& why) {
  if (is_news(Topic::declined, what + why)) tell(Topic::declined, {what, why});
}

void stop(const std::string& what, const std::string& why) {
  tell(Topic::stop, {what, why});
  show_printed();
  std::fflush(nullptr);
  std::_Exit(3);
}

void not_implemented(const std::string& what) {
  stop(what,
       "adjudge does not implement " + what + ", which the program calls at " + call_site().text());
}

}  // namespace adjudge::substitutes
