// Another process's memory, which is on a device for the time of one launch.
#pragma once

#include "core/process/child_process.hpp"
#include "device/runtime/device.hpp"

namespace adjudge::device {

class BorrowedMemory {
 public:
  /// Frees the session's buffers, and uploads the call's "buffers", whose bytes follow each other
  /// in `content`. That must outlive this. Elements that hold their type's poison count as
  /// unwritten.
  BorrowedMemory(Session& session, const JsonNode& call, std::string_view content);

  /// Writes addresses where the call's "pointers" say: into the arguments, or into a buffer.
  void link(const JsonNode& pointers, std::vector<Bytes>& arguments);
  std::vector<Address> addresses() const;
  /// Lists [buffer, offset, bytes] for each stretch that has changed, and appends those to
  /// `payload`.
  Json changes(std::string& payload);

 private:
  struct Loan {
    Address address = 0;
    std::string_view before;
  };

  Session& session_;
  std::vector<Loan> loans_;
};

}  // namespace adjudge::device
