// Advice on managed memory. It never moves, so all that advice does is to be remembered.
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <span>

#include "device/emulator/addresses.hpp"
#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/memory/ranges.hpp"
#include "device/substitutes/streams/work.hpp"

namespace adjudge::substitutes {
namespace {

/// Places are numbered as devices are, with CU_DEVICE_CPU and CU_DEVICE_INVALID.
struct Advice {
  int read_mostly = 0;
  int preferred = CU_DEVICE_INVALID;
  int last_prefetch = CU_DEVICE_INVALID;
  int accessed_by_device = 0;
  int accessed_by_host = 0;
};

struct AdviceByPage : Object {
  std::map<uint64_t, Advice> from{{0, {}}};  ///< Each holds up to the next.
};

/// The pages of managed memory that a range touches.
class AdvisedPages {
 public:
  AdvisedPages(uint64_t address, uint64_t bytes) {
    Allocation* const own = allocation_at(address);
    if (!own || !own->is_managed() || bytes == 0) throw Refusal{};
    const uint64_t page = ::getpagesize();
    require(bytes <= emulator::round_up(own->base + own->bytes, page) - address);
    if (!own->details) own->details = std::make_shared<AdviceByPage>();
    auto& all = static_cast<AdviceByPage&>(*own->details).from;
    const auto split = [&](uint64_t at) {
      return all.emplace(at, std::prev(all.upper_bound(at))->second).first;
    };
    parts_ = {split(address / page * page), split(emulator::round_up(address + bytes, page))};
  }

  void set(int Advice::* field, int value) const {
    for (auto& [start, advice] : parts_) advice.*field = value;
  }
  /// `otherwise` if the pages differ.
  int common(int Advice::* field, int otherwise) const {
    const int first = parts_.begin()->second.*field;
    const auto same = [&](const auto& part) { return part.second.*field == first; };
    return std::ranges::all_of(parts_, same) ? first : otherwise;
  }

 private:
  std::ranges::subrange<std::map<uint64_t, Advice>::iterator> parts_;
};

int place_number(const CUmemLocation& location) {
  require(location.type >= CU_MEM_LOCATION_TYPE_DEVICE &&
          location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
  if (location.type != CU_MEM_LOCATION_TYPE_DEVICE) return CU_DEVICE_CPU;
  require_device(location.id);
  return 0;
}

int place_type(int number) {
  return number == CU_DEVICE_INVALID ? CU_MEM_LOCATION_TYPE_INVALID
         : number == CU_DEVICE_CPU   ? CU_MEM_LOCATION_TYPE_HOST
                                     : CU_MEM_LOCATION_TYPE_DEVICE;
}

int range_attribute(const AdvisedPages& pages, CUmem_range_attribute attribute) {
  const int preferred = pages.common(&Advice::preferred, CU_DEVICE_INVALID);
  const int prefetched = pages.common(&Advice::last_prefetch, CU_DEVICE_INVALID);
  switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY:
      return pages.common(&Advice::read_mostly, 0);
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION:
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID:
      return preferred;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE:
      return place_type(preferred);
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION:
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID:
      return prefetched;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE:
      return place_type(prefetched);
    default:
      throw Refusal{};
  }
}

/// It touches nothing, but in the legacy stream it orders the others.
struct Hint : Work {
  void run(Footprint& /*footprint*/) const override {}
  std::string name() const override { return caller.name; }
  CUgraphNodeType node_type() const override { return CU_GRAPH_NODE_TYPE_EMPTY; }
  void describe(CUgraphNodeParams& /*node*/) const override {}

  Caller caller;
};

}  // namespace
}  // namespace adjudge::substitutes

using namespace adjudge::substitutes;

CUresult cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice,
                     CUmemLocation location) {
  return driver_call(__func__, [&] {
    const AdvisedPages pages(address, bytes);
    switch (advice) {
      case CU_MEM_ADVISE_SET_READ_MOSTLY:
      case CU_MEM_ADVISE_UNSET_READ_MOSTLY:
        return pages.set(&Advice::read_mostly, advice == CU_MEM_ADVISE_SET_READ_MOSTLY);
      case CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
        return pages.set(&Advice::preferred, place_number(location));
      case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION:
        return pages.set(&Advice::preferred, CU_DEVICE_INVALID);
      case CU_MEM_ADVISE_SET_ACCESSED_BY:
      case CU_MEM_ADVISE_UNSET_ACCESSED_BY:
        return pages.set(
            place_number(location) == 0 ? &Advice::accessed_by_device : &Advice::accessed_by_host,
            advice == CU_MEM_ADVISE_SET_ACCESSED_BY);
    }
    throw Refusal{};
  });
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUmemLocation location,
                            unsigned flags, CUstream stream) {
  return driver_call(__func__, [&] {
    require(flags == 0);
    AdvisedPages(address, bytes).set(&Advice::last_prefetch, place_number(location));
    submit(stream, std::make_shared<Hint>());
  });
}

CUresult cuMemPrefetchBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count,
                                 CUmemLocation* locations, size_t* firsts, size_t location_count,
                                 unsigned long long flags, CUstream stream) {
  return driver_call(__func__, [&] {
    require(addresses && sizes && locations && firsts && flags == 0);
    require(location_count != 0 && location_count <= count && firsts[0] == 0);
    for (size_t i = 0, own = 0; i < count; ++i) {
      if (own + 1 < location_count && firsts[own + 1] == i) ++own;
      cuMemPrefetchAsync(addresses[i], sizes[i], locations[own], 0, stream);
    }
  });
}

/// The GPU has concurrent managed access, so the host may use the memory whatever it is attached
/// to.
CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t bytes,
                                unsigned flags) {
  return driver_call(__func__, [&] {
    const Allocation* const own = allocation_at(address);
    require(own && own->is_managed() && own->base == address &&
            (bytes == 0 || bytes == own->bytes));
    require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
            (flags == CU_MEM_ATTACH_SINGLE && (stream || has_per_thread_stream())));
    submit(stream, std::make_shared<Hint>());
  });
}

CUresult cuMemRangeGetAttribute(void* data, size_t data_bytes, CUmem_range_attribute attribute,
                                CUdeviceptr address, size_t bytes) {
  return driver_call(__func__, [&] {
    const AdvisedPages pages(address, bytes);
    require(data != nullptr && data_bytes != 0 && data_bytes % sizeof(int) == 0);
    std::vector<int> values;
    if (attribute != CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY) {
      require(data_bytes == sizeof(int));
      values.push_back(range_attribute(pages, attribute));
    } else {
      if (pages.common(&Advice::accessed_by_device, 0)) values.push_back(0);
      if (pages.common(&Advice::accessed_by_host, 0)) values.push_back(CU_DEVICE_CPU);
      values.resize(data_bytes / sizeof(int), CU_DEVICE_INVALID);
    }
    std::ranges::copy(values, static_cast<int*>(data));
  });
}

CUresult cuMemRangeGetAttributes(void** data, size_t* data_bytes, CUmem_range_attribute* attributes,
                                 size_t count, CUdeviceptr address, size_t bytes) {
  return driver_call(__func__, [&] {
    require(data && data_bytes && attributes);
    for (size_t i = 0; i < count; ++i) {
      cuMemRangeGetAttribute(data[i], data_bytes[i], attributes[i], address, bytes);
    }
  });
}

cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise advice,
                          cudaMemLocation location) {
  return runtime_call(__func__, [&] {
    cuMemAdvise(address_of(pointer), bytes, CUmem_advise(advice),
                std::bit_cast<CUmemLocation>(location));
  });
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    cuMemPrefetchAsync(address_of(pointer), bytes, std::bit_cast<CUmemLocation>(location), flags,
                       stream);
  });
}

cudaError_t cudaMemPrefetchBatchAsync(void** pointers, size_t* sizes, size_t count,
                                      cudaMemLocation* locations, size_t* firsts,
                                      size_t location_count, unsigned long long flags,
                                      cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    cuMemPrefetchBatchAsync(as_address(pointers), sizes, count,
                            reinterpret_cast<CUmemLocation*>(locations), firsts, location_count,
                            flags, stream);
  });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t bytes,
                                     unsigned flags) {
  return runtime_call(__func__,
                      [&] { cuStreamAttachMemAsync(stream, address_of(pointer), bytes, flags); });
}

cudaError_t cudaMemRangeGetAttribute(void* data, size_t data_bytes, cudaMemRangeAttribute attribute,
                                     const void* pointer, size_t bytes) {
  return runtime_call(__func__, [&] {
    cuMemRangeGetAttribute(data, data_bytes, CUmem_range_attribute(attribute), address_of(pointer),
                           bytes);
  });
}

cudaError_t cudaMemRangeGetAttributes(void** data, size_t* data_bytes,
                                      cudaMemRangeAttribute* attributes, size_t count,
                                      const void* pointer, size_t bytes) {
  return runtime_call(__func__, [&] {
    cuMemRangeGetAttributes(data, data_bytes, reinterpret_cast<CUmem_range_attribute*>(attributes),
                            count, address_of(pointer), bytes);
  });
}
