// Bits of Instruction::mode for accesses and fences. The low byte is the handler's own.
#pragma once

#include <cstdint>

namespace adjudge::emulator {

constexpr uint32_t kStrong = 1 << 8;  ///< Volatile or atomic.
constexpr uint32_t kVolatile = 1 << 9;
constexpr uint32_t kAcquire = 1 << 10;
constexpr uint32_t kRelease = 1 << 11;
constexpr uint32_t kSequential = 1 << 12;  ///< fence.sc, which is what __threadfence() is.
/// .cta, or with kClusterScope .cluster. In a launch without clusters, each block is one.
constexpr uint32_t kBlockScope = 1 << 13;
constexpr uint32_t kSystemScope = 1 << 30;
constexpr uint32_t kClusterScope = 1 << 25;
/// A write that the async proxy sees with no proxy fence: cp.async, or that of an mbarrier.
constexpr uint32_t kNeedsNoProxyFence = 1 << 26;
constexpr uint32_t kNonCoherent = 1 << 14;  ///< ld.global.nc
constexpr uint32_t kAtomic = 1 << 15;       ///< atom or red
constexpr uint32_t kCompareSwap = 1 << 16;
constexpr uint32_t kExchange = 1 << 17;
/// An integer add, inc or dec that names no ordering, as atomicInc does.
constexpr uint32_t kTicket = 1 << 18;

/// A read of a texture or a surface. Their cache is as stale as that of ld.global.nc.
constexpr uint32_t kTextureCache = 1U << 31;

// What the code does with the value of a read; see classify_reads.

constexpr uint32_t kPoll = 1 << 19;  ///< It ends a loop, or decides what follows a fence.
constexpr uint32_t kOnlyDecides = 1 << 20;
constexpr uint32_t kSeedsSwap = 1 << 21;  ///< It is the first guess of a compare-and-swap loop.

// Threads that store to one address may have different values; see classify_stores.

constexpr uint32_t kVariesByThread = 1 << 22;
constexpr uint32_t kVariesByBlock = 1 << 23;
/// They store copies of one value. Those may differ in the last bits: the lanes of a butterfly sum
/// each fuse another product into it.
constexpr uint32_t kReplicated = 1 << 24;

}  // namespace adjudge::emulator
