// SPDX-License-Identifier: GPL-2.0
#include "base/io.h"

static void put_completion(struct gc_completion *completion)
{
	if (!atomic_dec_and_test(&completion->pending))
		return;
	if (completion->work)
		gc_queue_work(completion->work, READ_ONCE(completion->error));
	else
		gc_event_signal(completion->event);
}

void gc_io_done(struct gc_completion *completion, enum gc_dev dev, enum gc_op op, int error)
{
	if (unlikely(error)) {
		atomic64_inc(&completion->disks->traffic[dev][op].errors);
		WRITE_ONCE(completion->error, error);
	}
	put_completion(completion);
}

static void start(struct gc_completion *completion, const struct gc_io *io)
{
	struct gc_traffic *traffic = &completion->disks->traffic[io->dev][io->op];

	atomic64_inc(&traffic->ios);
	atomic64_add(io->sectors, &traffic->sectors);
	gc_env_submit_io(completion->disks, io, completion);
}

void gc_io_then(struct gc_disks *disks, struct gc_completion *completion, struct gc_io io,
		struct gc_work *work)
{
	*completion = (struct gc_completion){ .disks = disks, .work = work };
	atomic_set(&completion->pending, 1);
	start(completion, &io);
}

void gc_io_begin(struct gc_io_group *group, struct gc_disks *disks)
{
	group->completion = (struct gc_completion){ .disks = disks, .event = &group->done };
	atomic_set(&group->completion.pending, 1);
	gc_event_init(&group->done);
}

void gc_io_add(struct gc_io_group *group, struct gc_io io)
{
	atomic_inc(&group->completion.pending);
	start(&group->completion, &io);
}

void gc_io_start(struct gc_io_group *group, struct gc_io io)
{
	io.may_block = true;
	gc_io_add(group, io);
}

int gc_io_wait(struct gc_io_group *group)
{
	put_completion(&group->completion);
	gc_event_wait(&group->done);
	return group->completion.error;
}

int gc_io_sync(struct gc_disks *disks, struct gc_io io)
{
	struct gc_io_group group;

	gc_io_begin(&group, disks);
	gc_io_start(&group, io);
	return gc_io_wait(&group);
}

int gc_io_flush(struct gc_disks *disks, enum gc_dev dev)
{
	return gc_io_sync(disks, (struct gc_io){ .dev = dev, .op = GC_FLUSH });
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
