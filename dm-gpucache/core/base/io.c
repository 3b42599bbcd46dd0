// SPDX-License-Identifier: GPL-2.0
#include "base/io.h"

static void put_completion(struct gc_completion *io)
{
	if (!atomic_dec_and_test(&io->pending))
		return;
	if (io->step)
		gc_queue_step(io->step, READ_ONCE(io->error));
	else
		gc_event_signal(io->event);
}

void gc_transfer_done(struct gc_completion *completion, enum gc_dev dev, enum gc_op op, int error)
{
	if (unlikely(error)) {
		atomic64_inc(&completion->disks->traffic[dev][op].errors);
		WRITE_ONCE(completion->error, error);
	}
	put_completion(completion);
}

static void start(struct gc_completion *io, const struct gc_transfer *transfer)
{
	struct gc_traffic *traffic = &io->disks->traffic[transfer->dev][transfer->op];

	atomic64_inc(&traffic->transfers);
	atomic64_add(transfer->sectors, &traffic->sectors);
	gc_env_transfer(io->disks, transfer, io);
}

void gc_io_then(struct gc_disks *disks, struct gc_completion *io, struct gc_transfer transfer,
		struct gc_step *step)
{
	*io = (struct gc_completion){ .disks = disks, .step = step };
	atomic_set(&io->pending, 1);
	start(io, &transfer);
}

void gc_io_begin(struct gc_io_group *group, struct gc_disks *disks)
{
	group->io = (struct gc_completion){ .disks = disks, .event = &group->done };
	atomic_set(&group->io.pending, 1);
	gc_event_init(&group->done);
}

void gc_io_start(struct gc_io_group *group, struct gc_transfer transfer)
{
	transfer.may_block = true;
	atomic_inc(&group->io.pending);
	start(&group->io, &transfer);
}

int gc_io_wait(struct gc_io_group *group)
{
	put_completion(&group->io);
	gc_event_wait(&group->done);
	return group->io.error;
}

int gc_io_sync(struct gc_disks *disks, struct gc_transfer transfer)
{
	struct gc_io_group group;

	gc_io_begin(&group, disks);
	gc_io_start(&group, transfer);
	return gc_io_wait(&group);
}

int gc_io_flush(struct gc_disks *disks, enum gc_dev dev)
{
	return gc_io_sync(disks, (struct gc_transfer){ .dev = dev, .op = GC_FLUSH });
}

bool gc_blocks_alloc(void **blocks, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		blocks[i] = gc_env_block_alloc();
		if (!blocks[i]) {
			gc_blocks_free(blocks, i);
			return false;
		}
	}
	return true;
}

void gc_blocks_free(void **blocks, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		gc_env_block_free(blocks[i]);
		blocks[i] = NULL;
	}
}
