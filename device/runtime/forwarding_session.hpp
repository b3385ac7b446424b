// A base for sessions that watch or change launches, and leave memory to another.
#pragma once

#include "device/runtime/device.hpp"

namespace adjudge::device {

class ForwardingSession : public Session {
 public:
  explicit ForwardingSession(std::unique_ptr<Session> inner) : inner_(std::move(inner)) {}

  Address allocate(size_t bytes, const std::string& label) override {
    return inner_->allocate(bytes, label);
  }
  Address allocate_filled(size_t bytes, std::span<const std::byte> pattern,
                          const std::string& label) override {
    return inner_->allocate_filled(bytes, pattern, label);
  }
  void write(Address to, std::span<const std::byte> bytes) override { inner_->write(to, bytes); }
  void read(Address from, std::span<std::byte> bytes) override { inner_->read(from, bytes); }
  std::vector<Range> touched(Address buffer) override { return inner_->touched(buffer); }
  TextureHandle create_texture(const TextureDescription& description,
                               std::span<const std::byte> texels) override {
    return inner_->create_texture(description, texels);
  }
  void read_unwritten(Address from, std::span<uint8_t> marks) override {
    inner_->read_unwritten(from, marks);
  }

 protected:
  Session& inner() { return *inner_; }

 private:
  std::unique_ptr<Session> inner_;
};

}  // namespace adjudge::device
