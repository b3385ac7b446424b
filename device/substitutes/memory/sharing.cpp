#include "device/substitutes/memory/sharing.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <utility>

#include "device/emulator/addresses.hpp"
#include "device/substitutes/base/gpu.hpp"

namespace adjudge::substitutes {
namespace {

/// The file has this, then the data from kDataOffset on, and then the emulator's notes.
struct FileHead {
  uint64_t magic = 0x65676475'6a6461;
  uint64_t bytes = 0;
};
constexpr uint64_t kDataOffset = 4096;

uint64_t notes_offset(uint64_t bytes) { return kDataOffset + emulator::round_up(bytes, 4096); }
uint64_t file_bytes(uint64_t bytes) { return notes_offset(bytes) + emulator::notes_bytes(bytes); }

uint64_t inode_of(int descriptor) {
  struct stat status{};
  return ::fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

SharedPages::SharedPages(uint64_t bytes)
    : bytes_(bytes), descriptor_(::memfd_create("adjudge", MFD_CLOEXEC)) {
  const FileHead head{.bytes = bytes};
  if (::ftruncate(descriptor_, off_t(file_bytes(bytes))) != 0 ||
      ::write(descriptor_, &head, sizeof head) != sizeof head) {
    close_descriptor();
  }
  map();
}

SharedPages::SharedPages(int descriptor) {
  FileHead head;
  require(::pread(descriptor, &head, sizeof head, 0) == sizeof head &&
          head.magic == FileHead{}.magic);
  bytes_ = head.bytes;
  descriptor_ = ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  map();
}

void SharedPages::map() {
  void* const start = ::mmap(nullptr, file_bytes(bytes_), PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_NORESERVE, descriptor_, 0);
  if (start == MAP_FAILED) {
    close_descriptor();
    throw Refusal{CUDA_ERROR_OUT_OF_MEMORY};
  }
  start_ = static_cast<std::byte*>(start);
}

SharedPages::~SharedPages() {
  ::munmap(start_, file_bytes(bytes_));
  close_descriptor();
}

int SharedPages::duplicate_descriptor() const {
  const int duplicate = ::dup(descriptor_);
  require(duplicate >= 0, CUDA_ERROR_OPERATING_SYSTEM);
  return duplicate;
}

void SharedPages::close_descriptor() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

emulator::Borrowed SharedPages::memory() const {
  return {start_ + kDataOffset, start_ + notes_offset(bytes_)};
}

Ticket export_allocation(Allocation& allocation) {
  if (!allocation.shared) {
    allocation.shared = std::make_shared<SharedPages>(allocation.bytes);
    machine().move(allocation.buffer, allocation.shared->memory());
  }
  const int descriptor = allocation.shared->descriptor();
  return {uint64_t(::getpid()), uint64_t(descriptor), inode_of(descriptor)};
}

Allocation& import_allocation(const Ticket& ticket, MemoryKind kind) {
  const std::string path = fmt::format("/proc/{}/fd/{}", ticket.process, ticket.descriptor);
  struct stat status{};
  require(::stat(path.c_str(), &status) == 0 && status.st_ino == ticket.inode,
          CUDA_ERROR_INVALID_HANDLE);
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "r+e"), std::fclose);
  require(file != nullptr, CUDA_ERROR_MAP_FAILED);
  const auto pages = std::make_shared<SharedPages>(::fileno(file.get()));
  pages->close_descriptor();
  if (kind == MemoryKind::pooled) take_device_memory(pages->bytes());
  const uint64_t base = machine().adopt(0, pages->bytes(), pages->memory(), this_call());
  Allocation& made = enter_allocation(kind, base, pages->bytes());
  made.buffer = base;
  made.shared = pages;
  return made;
}

}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return driver_call(__func__, [&] {
    Allocation* const found = allocation_at(address);
    if (!found || found->kind != MemoryKind::device) throw Refusal{};
    give(handle, std::bit_cast<CUipcMemHandle>(export_allocation(*found)));
  });
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return driver_call(__func__, [&] {
    const auto ticket = std::bit_cast<Ticket>(handle);
    require(address != nullptr && flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    require(ticket.process != uint64_t(::getpid()), CUDA_ERROR_INVALID_CONTEXT);
    for (const auto& [base, each] : allocations()) {
      if (each->kind != MemoryKind::imported || each->inode != ticket.inode) continue;
      ++each->times_opened;
      *address = base;
      return;
    }
    Allocation& made = import_allocation(ticket, MemoryKind::imported);
    made.inode = ticket.inode;
    *address = made.base;
  });
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  return driver_call(__func__, [&] {
    if (--allocation_to_free(address, {MemoryKind::imported}).times_opened == 0) {
      wait_and_free(address, {MemoryKind::imported});
    }
  });
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* pointer) {
  return runtime_call(__func__, [&] {
    cuIpcGetMemHandle(reinterpret_cast<CUipcMemHandle*>(handle), address_of(pointer));
  });
}

cudaError_t cudaIpcOpenMemHandle(void** pointer, cudaIpcMemHandle_t handle, unsigned flags) {
  return runtime_call(__func__, [&] {
    cuIpcOpenMemHandle(as_address(pointer), std::bit_cast<CUipcMemHandle>(handle), flags);
  });
}

cudaError_t cudaIpcCloseMemHandle(void* pointer) {
  return runtime_call(__func__, [&] { cuIpcCloseMemHandle(address_of(pointer)); });
}
