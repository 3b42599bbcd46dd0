/* SPDX-License-Identifier: GPL-2.0 */
/* The part of the kernel's vocabulary that the core speaks, for userspace. */
#ifndef GC_PLATFORM_H
#define GC_PLATFORM_H

#include <endian.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64;
typedef long long s64;

#define U32_MAX 0xffffffffu
#define U64_MAX 0xffffffffffffffffull

#define __printf(string, first) __attribute__((format(printf, string, first)))
#define noinline __attribute__((noinline))
#define __maybe_unused __attribute__((unused))
#define __must_hold(lock)
#define ____cacheline_aligned __attribute__((aligned(64)))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define prefetch(address) __builtin_prefetch(address)

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define DIV_ROUND_UP(n, d) (((n) + (d)-1) / (d))
#define round_down(n, power) ((n) & ~(__typeof__(n))((power)-1))
#define round_up(n, power) round_down((n) + (power)-1, power)
#define min_t(type, a, b) ((type)gc_smaller((type)(a), (type)(b)))
#define max_t(type, a, b) ((type)gc_larger((type)(a), (type)(b)))
#define clamp_t(type, n, low, high) min_t(type, max_t(type, n, low), high)

#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELAXED)

/* The core compares only unsigned numbers this way. */
static inline u64 gc_smaller(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 gc_larger(u64 a, u64 b)
{
	return a > b ? a : b;
}

#define __ffs64(word) ((unsigned int)__builtin_ctzll(word))
#define hweight64(word) ((unsigned int)__builtin_popcountll(word))
#define ilog2(n) (63 - __builtin_clzll(n))
#define is_power_of_2(n) (hweight64(n) == 1)

#define GC_UNALIGNED(bits)                                                                         \
	static inline u##bits get_unaligned_le##bits(const void *from)                             \
	{                                                                                          \
		u##bits value;                                                                     \
		memcpy(&value, from, sizeof(value));                                               \
		return le##bits##toh(value);                                                       \
	}                                                                                          \
	static inline void put_unaligned_le##bits(u##bits value, void *to)                         \
	{                                                                                          \
		value = htole##bits(value);                                                        \
		memcpy(to, &value, sizeof(value));                                                 \
	}
GC_UNALIGNED(16)
GC_UNALIGNED(32)
GC_UNALIGNED(64)

u64 xxh64(const void *data, size_t bytes, u64 seed);
u32 gc_crc32c(u32 crc, const void *data, size_t bytes);
int kstrtoull(const char *text, unsigned int base, u64 *value);
int hex_to_bin(unsigned char digit);

/* Aborts, unless a test has asked otherwise. Returns true. */
bool gc_warn(const char *where, const char *condition);
#define WARN_ON_ONCE(condition) (unlikely(condition) && gc_warn(__func__, #condition))

#include "list.h"
#include "sync.h"

struct gc_event {
	bool signalled;
};

struct gc_disks;
void gc_trace(struct gc_disks *disks, unsigned int event, u64 sector, u32 sectors);

#endif
