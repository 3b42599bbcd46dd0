// SPDX-License-Identifier: GPL-2.0
#include "writeback/dirty_list.h"
#include "writeback/fingerprint_write.h"
#include "writeback/state.h"

/* So a scan visits at most this many slots for each extent that it plans. */
#define SLOTS_PER_ENTRY 32u
#define MIN_ENTRIES 16u
/* Writeback stands still while they are sorted. */
#define MAX_ENTRIES (1u << 19)

static u32 list_capacity(const struct gc_layout *layout)
{
	return clamp_t(u32, gc_base_extents(layout) / SLOTS_PER_ENTRY, MIN_ENTRIES, MAX_ENTRIES);
}

u64 gc_dirty_list_bytes(const struct gc_layout *layout)
{
	return (u64)list_capacity(layout) * sizeof(u64);
}

bool gc_dirty_list_init(struct gc_dirty_list *list, const struct gc_layout *layout)
{
	list->capacity = list_capacity(layout);
	list->regions = gc_env_alloc(gc_dirty_list_bytes(layout));
	return list->regions;
}

static void replace_top(u64 *heap, u32 count, u64 value)
{
	u32 at = 0, child;

	while ((child = 2 * at + 1) < count) {
		child += child + 1 < count && heap[child + 1] > heap[child];
		if (heap[child] <= value)
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = value;
}

static void offer(struct gc_dirty_list *list, u64 region)
{
	u64 *heap = list->regions;
	u32 at = list->count;

	if (at == list->capacity) {
		if (region < heap[0])
			replace_top(heap, at, region);
		return;
	}
	for (list->count++; at && heap[(at - 1) / 2] < region; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = region;
}

static void note_block(struct gc_scanner *scanner, u64 block)
{
	struct gc_dirty_list *list = container_of(scanner, struct gc_dirty_list, scanner);

	if (block / GC_REGION_BLOCKS >= list->from)
		offer(list, block / GC_REGION_BLOCKS);
}

static void scan_group(struct gc_cleaner *cleaner, struct gc_dirty_list *list, u32 group)
{
	struct gc_index *index = cleaner->index;
	u32 first = group * GC_SLOT_GROUP;
	bool any_dirty = false;

	spin_lock_irq(cleaner->lock);
	for (u32 slot = first; slot < first + GC_SLOT_GROUP && slot <= index->high_water; slot++) {
		const struct gc_extent *extent = gc_slot(index, slot);

		if ((extent->flags & (GC_DIRTY | GC_LOST)) != GC_DIRTY)
			continue;
		any_dirty = true;
		note_block(&list->scanner, extent->origin);
	}
	if (!any_dirty)
		index->dirty_groups[group / 64] &= ~(1ull << group % 64);
	spin_unlock_irq(cleaner->lock);
}

static void sort_heap(u64 *heap, u32 count)
{
	while (count-- > 1) {
		u64 last = heap[count];

		heap[count] = heap[0];
		replace_top(heap, count, last);
		if (count % 4096 == 0)
			gc_env_yield();
	}
}

/* A large cache takes seconds to scan, and nobody should wait for that. False means stop. */
static bool breathe(struct gc_cleaner *cleaner)
{
	gc_fingerprint_writes_run(cleaner);
	gc_env_yield();
	return !READ_ONCE(cleaner->task.stop);
}

static void set_scanner(struct gc_cleaner *cleaner, struct gc_scanner *scanner)
{
	spin_lock_irq(cleaner->lock);
	cleaner->index->scanner = scanner;
	spin_unlock_irq(cleaner->lock);
}

static bool scan_slots(struct gc_cleaner *cleaner, struct gc_dirty_list *list)
{
	for (u32 word = 0; word <= READ_ONCE(cleaner->index->count) / GC_SLOT_GROUP / 64; word++) {
		u64 groups = READ_ONCE(cleaner->index->dirty_groups[word]);

		if (groups && !breathe(cleaner))
			return false;
		for (; groups; groups &= groups - 1)
			scan_group(cleaner, list, word * 64 + __ffs64(groups));
	}
	return true;
}

static void scan_round(struct gc_cleaner *cleaner, struct gc_dirty_list *list)
{
	bool whole;

	list->count = 0;
	list->next = 0;
	if (!list->from)
		list->pass_began = gc_env_now_ms();
	list->scanner.tell = note_block;
	set_scanner(cleaner, &list->scanner);
	whole = scan_slots(cleaner, list);
	set_scanner(cleaner, NULL);
	if (!whole) {
		list->count = 0;
		return;
	}
	sort_heap(list->regions, list->count);
	list->last_round = list->count < list->capacity;
	list->from = list->last_round ? 0 : list->regions[list->count - 1] + 1;
}

bool gc_dirty_list_next(struct gc_cleaner *cleaner, struct gc_dirty_list *list, u64 *region)
{
	if (list->next == list->count && !list->last_round)
		scan_round(cleaner, list);
	if (list->next == list->count) {
		list->last_round = false;
		return false;
	}
	*region = list->regions[list->next];
	while (list->next < list->count && list->regions[list->next] == *region)
		list->next++;
	return true;
}

void gc_dirty_list_put_back(struct gc_dirty_list *list)
{
	list->next--;
}
