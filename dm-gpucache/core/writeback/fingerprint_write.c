// SPDX-License-Identifier: GPL-2.0
#include "writeback/fingerprint_write.h"
#include "meta/commit.h"
#include "meta/fingerprint.h"
#include "writeback/state.h"

void gc_head_write_queue(struct gc_cleaner *cleaner, struct gc_head_write *write)
{
	spin_lock_irq(cleaner->lock);
	list_add_tail(&write->link, &cleaner->head_writes);
	gc_wake_cleaner(cleaner);
	spin_unlock_irq(cleaner->lock);
}

/* What is hashed must be what is written, so both come from a private copy. */
static void copy_to_head(const struct gc_transfer *write, void **head)
{
	for (u32 i = 0; i < write->sectors; i++) {
		u8 *to = gc_sector_in(head, write->sector + i);

		if (write->blocks)
			memcpy(to, gc_sector_in(write->blocks, i), GC_SECTOR_SIZE);
		else
			gc_env_copy_from_request(write->request, write->offset + i, to, 1);
	}
}

static int write_head(struct gc_cleaner *cleaner, struct gc_transfer write, void **head)
{
	int error;

	copy_to_head(&write, head);
	write.blocks = head;
	write.offset = write.sector;
	error = gc_fingerprint_expect(cleaner->meta, head, write.sector, write.sectors);
	if (!error)
		error = gc_commit_changes(cleaner->meta);
	if (!error)
		error = gc_io_sync(cleaner->disks, write);
	if (!error)
		error = gc_io_flush(cleaner->disks, GC_ORIGIN);
	gc_fingerprint_settle(cleaner->meta, !error);
	return error;
}

void gc_head_writes_run(struct gc_cleaner *cleaner)
{
	void **head = cleaner->batch.reserve; /* free between batches */
	LIST_HEAD(writes);

	spin_lock_irq(cleaner->lock);
	list_splice_tail_init(&cleaner->head_writes, &writes);
	spin_unlock_irq(cleaner->lock);
	while (!list_empty(&writes)) {
		struct gc_head_write *write = list_first_entry(&writes, struct gc_head_write, link);

		list_del(&write->link);
		gc_queue_step(write->done, write_head(cleaner, write->transfer, head));
	}
}
