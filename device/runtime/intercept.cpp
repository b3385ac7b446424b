#include "device/runtime/intercept.hpp"

#include <map>
#include <mutex>

namespace adjudge::device {
namespace {

class InterceptedSession : public Session {
 public:
  InterceptedSession(std::unique_ptr<Session> inner, Interceptor interceptor)
      : inner_(std::move(inner)), interceptor_(std::move(interceptor)) {}

  Address allocate(size_t bytes, const std::string& label) override {
    return inner_->allocate(bytes, label);
  }
  Address allocate_filled(size_t bytes, std::span<const std::byte> pattern,
                          const std::string& label) override {
    return inner_->allocate_filled(bytes, pattern, label);
  }
  void free_buffers() override { inner_->free_buffers(); }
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
  void mark_unwritten(Address from, std::span<const uint8_t> marks) override {
    inner_->mark_unwritten(from, marks);
  }

  LaunchResult launch(const Module& module, const Launch& launch) override {
    return interceptor_(*inner_, dynamic_cast<const InterceptedModule&>(module), launch);
  }

 private:
  std::unique_ptr<Session> inner_;
  Interceptor interceptor_;
};

class InterceptedDevice : public Device {
 public:
  InterceptedDevice(std::shared_ptr<Device> inner, std::function<Interceptor()> for_session)
      : inner_(std::move(inner)), for_session_(std::move(for_session)) {}

  DeviceInfo info() const override { return inner_->info(); }
  std::shared_ptr<const Module> load(const std::string& ptx) override {
    const auto module = std::make_shared<InterceptedModule>();
    module->ptx = std::make_shared<const std::string>(ptx);
    module->inner = inner_->load(ptx);
    const std::scoped_lock lock(mutex_);
    return modules_.try_emplace(*module->ptx, module).first->second;
  }
  std::unique_ptr<Session> open_session() override {
    return std::make_unique<InterceptedSession>(inner_->open_session(), for_session_());
  }

 private:
  std::shared_ptr<Device> inner_;
  std::function<Interceptor()> for_session_;
  std::mutex mutex_;
  std::map<std::string_view, std::shared_ptr<const Module>> modules_;
};

}  // namespace

std::shared_ptr<Device> intercept(std::shared_ptr<Device> inner,
                                  std::function<Interceptor()> for_session) {
  return std::make_shared<InterceptedDevice>(std::move(inner), std::move(for_session));
}

}  // namespace adjudge::device
