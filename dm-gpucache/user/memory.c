// SPDX-License-Identifier: GPL-2.0
/* The core's memory, kept on a list so that a simulated power cut can free all of it. */
#include <sys/mman.h>

#include "internal.h"

#define CACHE_LINE 64
#define MAPPED_BYTES (4u << 20)

struct allocation {
	struct list_head link;
	void *base;
	size_t mapped; /* 0 if from the heap */
} ____cacheline_aligned;

static LIST_HEAD(allocations);
static size_t allocation_count;

static bool made_to_fail(void)
{
	return gc_runtime_hooks.fail_allocation && gc_runtime_hooks.fail_allocation();
}

static void track(struct allocation *allocation, void *base, size_t mapped)
{
	allocation->base = base;
	allocation->mapped = mapped;
	list_add_tail(&allocation->link, &allocations);
	allocation_count++;
}

static void release(struct allocation *allocation)
{
	list_del(&allocation->link);
	allocation_count--;
	if (allocation->mapped)
		munmap(allocation->base, allocation->mapped);
	else
		free(allocation->base);
}

/* Large tables get huge pages, as they do in the kernel. */
static void *map_zeroed(size_t bytes)
{
	void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		return NULL;
	madvise(base, bytes, MADV_HUGEPAGE);
	return base;
}

static void *heap_zeroed(size_t bytes)
{
	void *base;

	return posix_memalign(&base, CACHE_LINE, bytes) ? NULL : memset(base, 0, bytes);
}

void *gc_env_alloc_nowait(size_t bytes)
{
	size_t total = sizeof(struct allocation) + bytes;
	bool mapped = bytes >= MAPPED_BYTES;
	struct allocation *allocation;

	if (made_to_fail())
		return NULL;
	allocation = mapped ? map_zeroed(total) : heap_zeroed(total);
	if (!allocation)
		return NULL;
	track(allocation, allocation, mapped ? total : 0);
	return allocation + 1;
}

void *gc_env_alloc(size_t bytes)
{
	gc_might_sleep(__func__);
	return gc_env_alloc_nowait(bytes);
}

void gc_env_free(void *memory)
{
	gc_might_sleep(__func__);
	if (memory)
		release((struct allocation *)memory - 1);
}

/* A block is aligned for O_DIRECT, so its bookkeeping follows it. */
static struct allocation *block_allocation(void *block)
{
	return (void *)((char *)block + GC_BLOCK_SIZE);
}

void *gc_env_block_alloc(void)
{
	void *block;

	gc_might_sleep(__func__);
	if (made_to_fail() ||
	    posix_memalign(&block, GC_BLOCK_SIZE, GC_BLOCK_SIZE + sizeof(struct allocation)))
		return NULL;
	track(block_allocation(block), block, 0);
	return block;
}

void gc_env_block_free(void *block)
{
	if (block)
		release(block_allocation(block));
}

void gc_memory_reset(void)
{
	while (!list_empty(&allocations))
		release(list_first_entry(&allocations, struct allocation, link));
}

size_t gc_runtime_allocations(void)
{
	return allocation_count;
}
