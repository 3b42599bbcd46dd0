// SPDX-License-Identifier: GPL-2.0
#include "writeback/fingerprint_write.h"
#include "meta/commit.h"
#include "meta/fingerprint.h"
#include "writeback/state.h"

void gc_fingerprint_write_queue(struct gc_cleaner *cleaner, struct gc_fingerprint_write *write)
{
	spin_lock_irq(cleaner->lock);
	list_add_tail(&write->link, &cleaner->fingerprint_writes);
	gc_wake_cleaner(cleaner);
	spin_unlock_irq(cleaner->lock);
}

/* What is hashed must be what is written, so both come from a private copy. */
static void copy_to_area(const struct gc_io *write, void **area)
{
	for (u32 i = 0; i < write->sectors; i++) {
		u8 *to = gc_sector_in(area, write->sector + i);

		if (write->blocks)
			memcpy(to, gc_sector_in(write->blocks, i), GC_SECTOR_SIZE);
		else
			gc_env_copy_from_request(write->request, write->offset + i, to, 1);
	}
}

static int write_area(struct gc_cleaner *cleaner, struct gc_io write, void **area)
{
	int error;

	copy_to_area(&write, area);
	write.blocks = area;
	write.offset = write.sector;
	error = gc_fingerprint_expect(cleaner->meta, area, write.sector, write.sectors);
	if (!error)
		error = gc_commit_changes(cleaner->meta);
	if (!error)
		error = gc_io_sync(cleaner->disks, write);
	if (!error)
		error = gc_io_flush(cleaner->disks, GC_ORIGIN);
	gc_fingerprint_settle(cleaner->meta, !error);
	return error;
}

void gc_fingerprint_writes_run(struct gc_cleaner *cleaner)
{
	void **area = cleaner->batch.reserve; /* free between batches */
	LIST_HEAD(writes);

	spin_lock_irq(cleaner->lock);
	list_splice_tail_init(&cleaner->fingerprint_writes, &writes);
	spin_unlock_irq(cleaner->lock);
	while (!list_empty(&writes)) {
		struct gc_fingerprint_write *write =
			list_first_entry(&writes, struct gc_fingerprint_write, link);

		list_del(&write->link);
		gc_queue_work(write->done, write_area(cleaner, write->io, area));
	}
}
