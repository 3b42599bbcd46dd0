// SPDX-License-Identifier: GPL-2.0
#include "cache.h"

void gc_totals_add(struct gc_totals *totals, const struct gc_extent *extent, int sign)
{
	int blocks = sign * extent->blocks;

	totals->used += blocks;
	if (extent->flags & GC_DIRTY) {
		totals->dirty += blocks;
		totals->dirty_extents += sign;
	} else if (!(extent->flags & GC_PINNED)) {
		totals->evictable += blocks;
	}
	if (extent->flags & GC_LOST)
		totals->lost += blocks;
	if (extent->flags & GC_PINNED) {
		totals->pinned += blocks;
		totals->pinned_extents += sign;
	}
}

/* Every change to an extent lies between these two. */
static void begin_change(struct gc_cache *cache, const struct gc_extent *extent)
{
	gc_totals_add(&cache->totals, extent, -1);
}

static void end_change(struct gc_cache *cache, const struct gc_extent *extent)
{
	gc_totals_add(&cache->totals, extent, 1);
	if (extent->flags & GC_DIRTY)
		gc_index_note_dirty(&cache->index, gc_slot_of(&cache->index, extent));
	gc_journal_extent(cache, extent);
}

static void give_up_blocks(struct gc_cache *cache, const struct gc_extent *extent, u64 start,
			   u64 end)
{
	gc_limbo_add(cache, (struct gc_run){ extent->ssd + (start - extent->origin), end - start });
	if (!(extent->flags & GC_DIRTY))
		gc_journal_clean_dropped(&cache->journal, start);
}

static void unlink_extent(struct gc_cache *cache, u32 *link)
{
	struct gc_extent *extent = &cache->index.slots[*link];

	give_up_blocks(cache, extent, extent->origin, gc_extent_end(extent));
	begin_change(cache, extent);
	WRITE_ONCE(*link, extent->next);
	gc_index_free_slot(&cache->index, extent);
	gc_room_changed(cache);
	gc_journal_extent(cache, extent);
}

static void narrow(struct gc_extent *extent, u64 start, u64 end)
{
	WRITE_ONCE(extent->ssd, extent->ssd + (start - extent->origin));
	WRITE_ONCE(extent->origin, start);
	WRITE_ONCE(extent->blocks, end - start);
}

static void trim(struct gc_cache *cache, struct gc_extent *extent, u64 start, u64 end)
{
	begin_change(cache, extent);
	narrow(extent, start, end);
	end_change(cache, extent);
}

/* Leaves @extent with what lies before @start, and a new one with what lies from @end on. */
static struct gc_extent *split(struct gc_cache *cache, struct gc_extent *extent, u64 start, u64 end)
{
	struct gc_extent *rest = gc_index_take_slot(&cache->index, extent->origin);

	gc_extent_store(rest, gc_extent_load(extent));
	narrow(rest, end, gc_extent_end(extent));
	end_change(cache, rest);
	WRITE_ONCE(extent->next, gc_slot_of(&cache->index, rest));
	trim(cache, extent, extent->origin, start);
	return rest;
}

/* Takes the range out of an extent that reaches beyond it on one side or both. */
static void cut(struct gc_cache *cache, struct gc_extent *extent, u64 start, u64 end)
{
	u64 last = gc_extent_end(extent);

	if (extent->origin >= start) {
		give_up_blocks(cache, extent, extent->origin, end);
		trim(cache, extent, end, last);
	} else if (last > end && gc_index_available(&cache->index)) {
		give_up_blocks(cache, extent, start, end);
		split(cache, extent, start, end);
	} else if (last <= end || !(extent->flags & GC_DIRTY)) {
		give_up_blocks(cache, extent, start, last);
		trim(cache, extent, extent->origin, start);
	}
}

/* Within a region, and a change of its version. @heir gets the pin and the hits of what goes. */
static void carve(struct gc_cache *cache, u32 *link, u64 start, u64 end, enum gc_which which,
		  struct gc_extent *heir)
{
	struct gc_extent *extent;

	while ((extent = gc_index_before(&cache->index, *link, end))) {
		if (heir) {
			heir->flags |= extent->flags & GC_PINNED;
			heir->hits = max_t(u8, heir->hits, READ_ONCE(extent->hits));
		}
		if (which == GC_ONLY_CLEAN && (extent->flags & GC_DIRTY)) {
			link = &extent->next;
		} else if (extent->origin >= start && gc_extent_end(extent) <= end) {
			unlink_extent(cache, link);
		} else {
			cut(cache, extent, start, end);
			link = &extent->next;
		}
	}
}

void gc_map_drop(struct gc_cache *cache, u64 start, u64 end, enum gc_which which)
{
	for (; start < end; start = gc_region_end(start)) {
		seqcount_t *version = gc_version_of(&cache->index, start);

		raw_write_seqcount_begin(version);
		carve(cache, gc_index_seek(&cache->index, start), start,
		      min_t(u64, end, gc_region_end(start)), which, NULL);
		raw_write_seqcount_end(version);
	}
}

static bool continues(const struct gc_extent *left, const struct gc_extent *right)
{
	return gc_extent_end(left) == right->origin && left->ssd + left->blocks == right->ssd &&
	       left->flags == right->flags && right->origin % GC_REGION_BLOCKS;
}

/* Takes out what @new overlaps, and returns the link where it belongs. */
static u32 *make_way(struct gc_cache *cache, struct gc_extent *new, u32 *bucket)
{
	u32 *link = gc_index_advance(&cache->index, bucket, new->origin);

	if (!gc_index_before(&cache->index, *link, gc_extent_end(new)))
		return link;
	carve(cache, link, new->origin, gc_extent_end(new), GC_CLEAN_AND_DIRTY, new);
	return gc_index_advance(&cache->index, link, new->origin);
}

static void link_new(struct gc_cache *cache, const struct gc_extent *new, u32 *link, bool first)
{
	struct gc_index *index = &cache->index;
	struct gc_extent *extent = first ? NULL : container_of(link, struct gc_extent, next);

	if (extent && continues(extent, new) && gc_policy_may_merge(&cache->policy, extent, new)) {
		begin_change(cache, extent);
		WRITE_ONCE(extent->blocks, extent->blocks + new->blocks);
		WRITE_ONCE(extent->stamp, new->stamp);
	} else {
		extent = gc_index_take_slot(index, new->origin);
		gc_extent_store(extent, *new);
		WRITE_ONCE(extent->next, *link);
		WRITE_ONCE(*link, gc_slot_of(index, extent));
	}
	end_change(cache, extent);
}

bool gc_map_insert(struct gc_cache *cache, u64 start, struct gc_run run, u8 flags, u8 hits)
{
	u64 end = start + run.blocks;

	if (!gc_invariant(cache, cache->index.count - cache->index.used >=
					 gc_slots_needed(start, run.blocks)))
		return false;
	gc_journal_new_data(&cache->journal, run);
	for (u64 at = start; at < end; at = gc_region_end(at)) {
		seqcount_t *version = gc_version_of(&cache->index, at);
		u32 *bucket = gc_chain_of(&cache->index, at);
		struct gc_extent new = {
			.origin = at,
			.ssd = run.start + (at - start),
			.blocks = min_t(u64, end, gc_region_end(at)) - at,
			.flags = flags,
			.hits = hits,
		};
		u32 *link;

		gc_policy_stamp(&cache->policy, &new);
		raw_write_seqcount_begin(version);
		link = make_way(cache, &new, bucket);
		if ((new.flags &GC_PINNED) && !gc_may_pin(cache, &new))
			new.flags &= ~GC_PINNED;
		link_new(cache, &new, link, link == bucket);
		raw_write_seqcount_end(version);
	}
	return true;
}

void gc_map_remove(struct gc_cache *cache, struct gc_extent *extent)
{
	gc_map_drop(cache, extent->origin, gc_extent_end(extent), GC_CLEAN_AND_DIRTY);
}

void gc_map_set_flags(struct gc_cache *cache, struct gc_extent *extent, u8 flags)
{
	seqcount_t *version = gc_version_of(&cache->index, extent->origin);

	raw_write_seqcount_begin(version);
	if ((extent->flags ^ flags) & GC_STORED_FLAGS) {
		begin_change(cache, extent);
		WRITE_ONCE(extent->flags, flags);
		end_change(cache, extent);
	} else {
		WRITE_ONCE(extent->flags, flags);
	}
	raw_write_seqcount_end(version);
}

/* Splits off what lies outside the range, as far as there are slots. Returns the part inside. */
static struct gc_extent *isolate(struct gc_cache *cache, struct gc_extent *extent, u64 start,
				 u64 end)
{
	seqcount_t *version = gc_version_of(&cache->index, extent->origin);

	raw_write_seqcount_begin(version);
	if (extent->origin < start && gc_index_available(&cache->index))
		extent = split(cache, extent, start, start);
	if (gc_extent_end(extent) > end && gc_index_available(&cache->index))
		split(cache, extent, end, end);
	raw_write_seqcount_end(version);
	return extent;
}

static void mark_lost(struct gc_cache *cache, struct gc_extent *extent, u64 start, u64 end,
		      u8 lost_flags)
{
	if ((extent->flags & lost_flags) == lost_flags)
		return;
	if (!cache->totals.lost)
		gc_env_state_changed(cache->disks);
	gc_env_warn(cache->disks, "the SSD cannot read dirty data at sector %llu of the volume",
		    gc_sectors(start));
	extent = isolate(cache, extent, start, end);
	gc_map_set_flags(cache, extent, (extent->flags | lost_flags) & ~GC_WRITING_BACK);
}

bool gc_map_unreadable(struct gc_cache *cache, u64 start, struct gc_run run, u8 lost_flags)
{
	u64 at = start, end = start + run.blocks;
	struct gc_extent *extent;
	bool dirty = false;

	while ((extent = gc_index_first(&cache->index, at, end))) {
		u64 from = max_t(u64, at, extent->origin);

		at = min_t(u64, end, gc_extent_end(extent));
		if (extent->ssd + (from - extent->origin) != run.start + (from - start))
			continue;
		if (extent->flags & GC_DIRTY) {
			mark_lost(cache, extent, from, at, lost_flags);
			dirty = true;
		} else {
			gc_map_drop(cache, from, at, GC_ONLY_CLEAN);
		}
	}
	return dirty;
}

bool gc_map_has_dirty(const struct gc_index *index, u64 start, u64 end)
{
	const struct gc_extent *extent;

	gc_for_each_extent(extent, index, start, end)
		if (extent->flags & GC_DIRTY)
			return true;
	return false;
}
