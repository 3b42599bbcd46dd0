// SPDX-License-Identifier: GPL-2.0
#include "meta/map.h"
#include "device/checksums.h"
#include "meta/state.h"
#include "policy/policy.h"

/* Every change to an extent lies between these two. */
static void begin_change(struct gc_meta *meta, const struct gc_extent *extent)
{
	gc_totals_add(&meta->index->totals, extent, -1);
}

static void end_change(struct gc_meta *meta, const struct gc_extent *extent)
{
	gc_totals_add(&meta->index->totals, extent, 1);
	if (extent->flags & GC_DIRTY)
		gc_index_note_dirty(meta->index, gc_slot_of(meta->index, extent));
	gc_journal_extent(meta, extent);
}

static void may_move(struct gc_meta *meta, const struct gc_extent *extent)
{
	struct gc_scanner *scanner = meta->index->scanner;

	if (unlikely(scanner) && (extent->flags & GC_DIRTY))
		scanner->tell(scanner, extent->origin);
}

static void give_up_blocks(struct gc_meta *meta, const struct gc_extent *extent, u64 start, u64 end)
{
	struct gc_run run = { extent->ssd + (start - extent->origin), end - start };

	may_move(meta, extent);
	if (unlikely(meta->index->totals.unchecked))
		meta->index->totals.unchecked -= gc_count_unchecked(meta->ssd, run);
	/* Without commits, the blocks are never free again. */
	if (gc_ssd_works(meta->ssd) && gc_invariant(meta, gc_pending_free_space(meta->pending)))
		gc_pending_free_add(meta->pending, run);
	if (!(extent->flags & GC_DIRTY))
		gc_journal_clean_dropped(&meta->journal, start);
}

static void unlink_extent(struct gc_meta *meta, u32 *link)
{
	struct gc_extent *extent = gc_slot(meta->index, *link);

	give_up_blocks(meta, extent, extent->origin, gc_extent_end(extent));
	begin_change(meta, extent);
	WRITE_ONCE(*link, extent->next);
	gc_index_free_slot(meta->index, extent);
	gc_reserve_changed(meta);
	gc_journal_extent(meta, extent);
}

static void narrow(struct gc_extent *extent, u64 start, u64 end)
{
	WRITE_ONCE(extent->ssd, extent->ssd + (start - extent->origin));
	WRITE_ONCE(extent->origin, start);
	WRITE_ONCE(extent->blocks, end - start);
}

static void trim(struct gc_meta *meta, struct gc_extent *extent, u64 start, u64 end)
{
	begin_change(meta, extent);
	narrow(extent, start, end);
	end_change(meta, extent);
}

static bool may_split(struct gc_meta *meta)
{
	return gc_index_available(meta->index) &&
	       gc_invariant(meta, meta->index->used < meta->index->count);
}

/* Leaves @extent with what lies before @start, and a new one with what lies from @end on. */
static struct gc_extent *split(struct gc_meta *meta, struct gc_extent *extent, u64 start, u64 end)
{
	struct gc_extent *rest = gc_index_take_slot(meta->index, extent->origin);

	may_move(meta, extent);
	gc_extent_store(rest, gc_extent_load(extent));
	narrow(rest, end, gc_extent_end(extent));
	end_change(meta, rest);
	WRITE_ONCE(extent->next, gc_slot_of(meta->index, rest));
	trim(meta, extent, extent->origin, start);
	return rest;
}

/* Takes the range out of an extent that reaches beyond it on one side or both. */
static void cut(struct gc_meta *meta, struct gc_extent *extent, u64 start, u64 end)
{
	u64 last = gc_extent_end(extent);

	if (extent->origin >= start) {
		give_up_blocks(meta, extent, extent->origin, end);
		trim(meta, extent, end, last);
	} else if (last > end && may_split(meta)) {
		give_up_blocks(meta, extent, start, end);
		split(meta, extent, start, end);
	} else if (last <= end || !(extent->flags & GC_DIRTY)) {
		give_up_blocks(meta, extent, start, last);
		trim(meta, extent, extent->origin, start);
	}
}

/* Within a region, and a change of its seqcount. @heir gets the pin and the hits of what goes. */
static void punch(struct gc_meta *meta, u32 *link, u64 start, u64 end, enum gc_which which,
		  struct gc_extent *heir)
{
	struct gc_extent *extent;

	while ((extent = gc_index_before(meta->index, *link, end))) {
		if (heir) {
			heir->flags |= extent->flags & GC_PINNED;
			heir->hits = max_t(u8, heir->hits, READ_ONCE(extent->hits));
		}
		if (which == GC_ONLY_CLEAN && (extent->flags & GC_DIRTY)) {
			link = &extent->next;
		} else if (extent->origin >= start && gc_extent_end(extent) <= end) {
			unlink_extent(meta, link);
		} else {
			cut(meta, extent, start, end);
			link = &extent->next;
		}
	}
}

void gc_map_drop(struct gc_meta *meta, u64 start, u64 end, enum gc_which which)
{
	lockdep_assert_held(meta->lock);
	for (; start < end; start = gc_region_end(start)) {
		seqcount_t *seqcount = gc_seqcount_of(meta->index, start);

		raw_write_seqcount_begin(seqcount);
		punch(meta, gc_index_seek(meta->index, start), start,
		      min_t(u64, end, gc_region_end(start)), which, NULL);
		raw_write_seqcount_end(seqcount);
	}
}

static bool continues(const struct gc_extent *left, const struct gc_extent *right)
{
	return gc_extent_end(left) == right->origin && left->ssd + left->blocks == right->ssd &&
	       left->flags == right->flags && right->origin % GC_REGION_BLOCKS;
}

/* Takes out what @new overlaps, and returns the link where it belongs. */
static u32 *make_way(struct gc_meta *meta, struct gc_extent *new, u32 *bucket)
{
	u32 *link = gc_index_advance(meta->index, bucket, new->origin);

	if (!gc_index_before(meta->index, *link, gc_extent_end(new)))
		return link;
	punch(meta, link, new->origin, gc_extent_end(new), GC_CLEAN_AND_DIRTY, new);
	return gc_index_advance(meta->index, link, new->origin);
}

static void link_new(struct gc_meta *meta, const struct gc_extent *new, u32 *link, bool first)
{
	struct gc_index *index = meta->index;
	struct gc_extent *extent = first ? NULL : container_of(link, struct gc_extent, next);

	if (extent && continues(extent, new) && gc_policy_may_merge(meta->policy, extent, new)) {
		begin_change(meta, extent);
		WRITE_ONCE(extent->blocks, extent->blocks + new->blocks);
		WRITE_ONCE(extent->stamp, new->stamp);
	} else {
		extent = gc_index_take_slot(index, new->origin);
		gc_extent_store(extent, *new);
		WRITE_ONCE(extent->next, *link);
		WRITE_ONCE(*link, gc_slot_of(index, extent));
	}
	end_change(meta, extent);
}

bool gc_map_insert(struct gc_meta *meta, u64 start, struct gc_run run, u8 flags, u8 hits)
{
	u64 end = start + run.blocks;

	lockdep_assert_held(meta->lock);
	if (!gc_invariant(meta, meta->index->count - meta->index->used >=
					gc_slots_needed(start, run.blocks)))
		return false;
	gc_journal_new_data(&meta->journal, run);
	gc_journal_checksums(meta, run);
	/* It was under way when the cache got checksums. */
	if (unlikely(gc_stored_checksum(meta->ssd, run.start) == GC_CHECKSUM_UNKNOWN))
		meta->index->totals.unchecked += gc_count_unchecked(meta->ssd, run);
	for (u64 at = start; at < end; at = gc_region_end(at)) {
		seqcount_t *seqcount = gc_seqcount_of(meta->index, at);
		u32 *bucket = gc_chain_of(meta->index, at);
		struct gc_extent new = {
			.origin = at,
			.ssd = run.start + (at - start),
			.blocks = min_t(u64, end, gc_region_end(at)) - at,
			.flags = flags,
			.hits = hits,
		};
		u32 *link;

		gc_policy_stamp(meta->policy, &new);
		raw_write_seqcount_begin(seqcount);
		link = make_way(meta, &new, bucket);
		if ((new.flags &GC_PINNED) && !gc_may_pin(meta, &new))
			new.flags &= ~GC_PINNED;
		link_new(meta, &new, link, link == bucket);
		raw_write_seqcount_end(seqcount);
	}
	return true;
}

void gc_map_remove(struct gc_meta *meta, struct gc_extent *extent)
{
	lockdep_assert_held(meta->lock);
	gc_map_drop(meta, extent->origin, gc_extent_end(extent), GC_CLEAN_AND_DIRTY);
}

void gc_map_set_flags(struct gc_meta *meta, struct gc_extent *extent, u8 flags)
{
	seqcount_t *seqcount = gc_seqcount_of(meta->index, extent->origin);

	lockdep_assert_held(meta->lock);
	raw_write_seqcount_begin(seqcount);
	if ((extent->flags ^ flags) & GC_STORED_FLAGS) {
		begin_change(meta, extent);
		WRITE_ONCE(extent->flags, flags);
		end_change(meta, extent);
	} else {
		WRITE_ONCE(extent->flags, flags);
	}
	raw_write_seqcount_end(seqcount);
}

/* Splits off what lies outside the range, as far as there are slots. Returns the part inside. */
static struct gc_extent *isolate(struct gc_meta *meta, struct gc_extent *extent, u64 start, u64 end)
{
	seqcount_t *seqcount = gc_seqcount_of(meta->index, extent->origin);

	raw_write_seqcount_begin(seqcount);
	if (extent->origin < start && may_split(meta))
		extent = split(meta, extent, start, start);
	if (gc_extent_end(extent) > end && may_split(meta))
		split(meta, extent, end, end);
	raw_write_seqcount_end(seqcount);
	return extent;
}

static void mark_lost(struct gc_meta *meta, struct gc_extent *extent, u64 start, u64 end,
		      u8 lost_flags)
{
	if ((extent->flags & lost_flags) == lost_flags)
		return;
	if (!meta->index->totals.lost)
		gc_env_state_changed(meta->disks);
	gc_env_warn(meta->disks, "the SSD cannot read dirty data at sector %llu of the volume",
		    gc_sectors(start));
	extent = isolate(meta, extent, start, end);
	gc_map_set_flags(meta, extent, (extent->flags | lost_flags) & ~GC_WRITING_BACK);
}

bool gc_map_unreadable(struct gc_meta *meta, u64 start, struct gc_run run, u8 lost_flags)
{
	u64 at = start, end = start + run.blocks;
	struct gc_extent *extent;
	bool dirty = false;

	lockdep_assert_held(meta->lock);
	while ((extent = gc_index_first(meta->index, at, end))) {
		u64 from = max_t(u64, at, extent->origin);

		at = min_t(u64, end, gc_extent_end(extent));
		if (extent->ssd + (from - extent->origin) != run.start + (from - start))
			continue;
		if (extent->flags & GC_DIRTY) {
			mark_lost(meta, extent, from, at, lost_flags);
			dirty = true;
		} else {
			gc_map_drop(meta, from, at, GC_ONLY_CLEAN);
		}
	}
	return dirty;
}
