// SPDX-License-Identifier: GPL-2.0
#include "meta/verify.h"
#include "base/stats.h"
#include "device/checksums.h"
#include "meta/state.h"

struct gc_extent *gc_extent_at(const struct gc_meta *meta, struct gc_place place)
{
	struct gc_extent *extent = gc_index_first(meta->index, place.origin, place.origin + 1);

	lockdep_assert_held(meta->lock);
	return extent && extent->ssd + (place.origin - extent->origin) == place.ssd ? extent : NULL;
}

static void count_error(struct gc_meta *meta, struct gc_place place)
{
	lockdep_assert_held(meta->lock);
	gc_env_warn(meta->disks, "the SSD returned wrong data for sector %llu of the volume",
		    gc_sectors(place.origin));
	if (!meta->counters[GC_CHECKSUM_ERRORS]++)
		gc_env_state_changed(meta->disks);
}

bool gc_verify(struct gc_meta *meta, struct gc_place place, const void *data)
{
	u32 stored = gc_stored_checksum(meta->ssd, place.ssd);
	const struct gc_extent *extent;
	bool usable = false;

	if (likely(stored == GC_CHECKSUM_UNKNOWN || stored == gc_checksum(data)))
		return true;
	spin_lock_irq(meta->lock);
	extent = gc_extent_at(meta, place);
	/* The origin can stand in for clean data. Nothing speaks against the dirty. */
	if (stored == GC_CHECKSUM_MISSING)
		usable = extent && (extent->flags & GC_DIRTY);
	else if (!extent || !(extent->flags & GC_LOST))
		count_error(meta, place);
	spin_unlock_irq(meta->lock);
	return usable;
}

/* A buffer that changed in flight has left a mirror's legs different, and one would count as lost. */
static bool may_adopt(const struct gc_meta *meta, const struct gc_extent *extent)
{
	return extent && gc_ssd_works(meta->ssd) && gc_journal_has_space(meta, 1) &&
	       !((extent->flags & GC_DIRTY) && READ_ONCE(meta->disks->ssd_mirrored));
}

void gc_adopt_checksum(struct gc_meta *meta, struct gc_place place, const void *data)
{
	struct gc_run run = { place.ssd, 1 };
	u32 checksum;

	if (!gc_count_unchecked(meta->ssd, run))
		return;
	checksum = gc_checksum(data);
	spin_lock_irq(meta->lock);
	if (may_adopt(meta, gc_extent_at(meta, place))) {
		WRITE_ONCE(gc_checksums(meta->ssd)[place.ssd], checksum);
		meta->index->totals.unchecked--;
		gc_journal_checksums(meta, run);
	}
	spin_unlock_irq(meta->lock);
}

/* Only when both superblocks keep older versions away may the log have what those cannot read. */
int gc_upgrade(struct gc_meta *meta)
{
	u32 *checksums = gc_env_alloc(gc_checksums_bytes(&meta->super.layout));
	int error;

	if (!checksums)
		return -ENOMEM;
	spin_lock_irq(meta->lock);
	meta->committer.upgrades = true;
	meta->committer.settings_changed = true;
	error = gc_block_for_commit(meta, gc_journal_open(meta));
	if (!error && !gc_ssd_works(meta->ssd))
		error = -EIO;
	if (!error) {
		meta->super.layout.checksums = true;
		meta->index->totals.unchecked = meta->index->totals.used;
		smp_store_release(&meta->ssd->checksums, checksums);
	}
	spin_unlock_irq(meta->lock);
	if (error)
		gc_env_free(checksums);
	return error;
}
