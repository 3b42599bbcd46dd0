// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a batch of writeback: lock, read, commit, write, flush the origin, and only then call
 * clean what has not been overwritten meanwhile.
 */
#include "writeback/batch.h"
#include "base/stats.h"
#include "device/checksums.h"
#include "meta/commit.h"
#include "meta/fingerprint.h"
#include "meta/map.h"
#include "meta/verify.h"
#include "writeback/fingerprint_write.h"
#include "writeback/state.h"

#define MIN_JOBS 8u
#define MAX_JOBS 256u
#define BLOCKS_PER_JOB 512u
#define CONFLICT_POLL_MS 5u
#define CONFLICT_LIMIT_MS 1000u

#define for_each_job(job, batch)                                                                   \
	for (struct gc_job *job = (batch)->jobs; job < (batch)->jobs + (batch)->job_count; job++)

static u32 job_capacity(const struct gc_layout *layout)
{
	return clamp_t(u64, layout->area[GC_AREA_DATA].blocks / BLOCKS_PER_JOB, MIN_JOBS, MAX_JOBS);
}

static size_t pointer_bytes(const struct gc_layout *layout)
{
	return (size_t)job_capacity(layout) * GC_REGION_BLOCKS * sizeof(void *);
}

u64 gc_writeback_bytes(const struct gc_layout *layout)
{
	return gc_dirty_list_bytes(layout) + job_capacity(layout) * sizeof(struct gc_job) +
	       pointer_bytes(layout) + (u64)GC_REGION_BLOCKS * GC_BLOCK_SIZE;
}

bool gc_writeback_init(struct gc_writeback *batch, const struct gc_layout *layout)
{
	batch->job_capacity = job_capacity(layout);
	batch->jobs = gc_env_alloc(batch->job_capacity * sizeof(struct gc_job));
	batch->memory = gc_env_alloc(pointer_bytes(layout));
	return batch->jobs && batch->memory && gc_dirty_list_init(&batch->list, layout) &&
	       gc_blocks_alloc(batch->reserve, GC_REGION_BLOCKS);
}

void gc_writeback_destroy(struct gc_writeback *batch)
{
	gc_blocks_free(batch->reserve, GC_REGION_BLOCKS);
	gc_env_free(batch->list.regions);
	gc_env_free(batch->memory);
	gc_env_free(batch->jobs);
}

static u64 written(const struct gc_job *job)
{
	return job->from_ssd | job->from_origin;
}

static void note_source(struct gc_job *job, struct gc_extent *extent, bool ssd_trusted)
{
	u64 mask = gc_extent_mask(extent);

	if (extent->flags & GC_DIRTY)
		job->from_origin &= ~mask;
	if (extent->flags & GC_LOST)
		return;
	if (extent->flags & GC_DIRTY)
		job->dirty |= mask;
	else
		mask &= ssd_trusted ? job->padding : 0;
	job->from_ssd |= mask;
	job->from_origin &= ~mask;
	for (u32 i = 0; i < extent->blocks; i++)
		job->ssd[extent->origin - job->start + i] = extent->ssd + i;
}

static bool origin_is_being_written(struct gc_cleaner *cleaner, const struct gc_job *job)
{
	bool conflict;

	spin_lock_irq(cleaner->lock);
	conflict = gc_range_conflict(cleaner->ranges, job->range.start, job->range.end,
				     GC_LOCK_ORIGIN_WRITE);
	spin_unlock_irq(cleaner->lock);
	return conflict;
}

/*
 * The lock keeps new writes to the origin out, and then those under way end. If it only took regions
 * that are free, a steady writer could keep dirty data beside its own from the origin for ever.
 */
static void lock_jobs(struct gc_cleaner *cleaner, struct gc_writeback *batch)
{
	u64 deadline = gc_env_now_ms() + CONFLICT_LIMIT_MS;

	for_each_job(job, batch) {
		spin_lock_irq(cleaner->lock);
		gc_lock_range(cleaner->ranges, &job->range, job->start,
			      job->start + GC_REGION_BLOCKS, GC_LOCK_WRITEBACK);
		spin_unlock_irq(cleaner->lock);
	}
	for_each_job(job, batch) {
		while ((job->put_off = origin_is_being_written(cleaner, job)) &&
		       gc_env_now_ms() < deadline) {
			gc_fingerprint_writes_run(cleaner);
			gc_event_wait_ms(&cleaner->task.wake, CONFLICT_POLL_MS);
		}
	}
}

static void choose_sources(struct gc_cleaner *cleaner, struct gc_job *job)
{
	struct gc_extent *extent;

	if (job->put_off)
		return;
	job->from_origin = job->padding;
	spin_lock_irq(cleaner->lock);
	gc_for_each_extent(extent, cleaner->index, job->start, job->start + GC_REGION_BLOCKS) {
		note_source(job, extent, gc_ssd_works(cleaner->ssd));
		if (job->dirty & gc_extent_mask(extent))
			gc_map_set_flags(cleaner->meta, extent, extent->flags | GC_WRITING_BACK);
	}
	spin_unlock_irq(cleaner->lock);
	job->dirty &= job->buffered;
	job->from_ssd &= job->buffered;
	job->from_origin &= job->buffered;
}

static u64 dirty_now(struct gc_cleaner *cleaner, const struct gc_job *job)
{
	const struct gc_extent *extent;
	u64 dirty = 0;

	spin_lock_irq(cleaner->lock);
	gc_for_each_extent(extent, cleaner->index, job->start, job->start + GC_REGION_BLOCKS)
		if ((extent->flags & (GC_DIRTY | GC_LOST)) == GC_DIRTY)
			dirty |= gc_extent_mask(extent);
	spin_unlock_irq(cleaner->lock);
	return dirty;
}

/* Before any job is a reader: an allocation can take long, and a reader holds up all freeing. */
static void give_memory(struct gc_cleaner *cleaner, struct gc_writeback *batch)
{
	bool reserve_is_free = true;

	for_each_job(job, batch) {
		u64 dirty = dirty_now(cleaner, job);

		job->blocks = batch->memory + (job - batch->jobs) * GC_REGION_BLOCKS;
		if (reserve_is_free && dirty) {
			memcpy(job->blocks, batch->reserve, sizeof(batch->reserve));
			job->buffered = U64_MAX;
			reserve_is_free = false;
			continue;
		}
		job->buffered = dirty | job->padding;
		for (u64 left = job->buffered; left && job->buffered; left &= left - 1)
			if (!gc_blocks_alloc(&job->blocks[__ffs64(left)], 1))
				job->buffered = 0;
		job->put_off |= dirty && !job->buffered;
	}
}

static void take_memory_back(const struct gc_writeback *batch, struct gc_job *job)
{
	if (job->blocks[0] == batch->reserve[0])
		memset(job->blocks, 0, sizeof(batch->reserve));
	else
		gc_blocks_free(job->blocks, GC_REGION_BLOCKS);
}

static struct gc_run ssd_run_at(const struct gc_job *job, u32 first)
{
	u32 most = gc_run_length(job->from_ssd, first), count = 1;

	while (count < most && job->ssd[first + count] == job->ssd[first] + count)
		count++;
	return (struct gc_run){ job->ssd[first], count };
}

static void start_ssd_reads(struct gc_cleaner *cleaner, struct gc_job *job)
{
	gc_io_begin(&job->ssd_io, cleaner->disks);
	for (u64 left = job->from_ssd; left;) {
		u32 first = __ffs64(left);
		struct gc_run run = ssd_run_at(job, first);

		gc_io_start(&job->ssd_io,
			    gc_data_io(cleaner->ssd, GC_READ, run, job->blocks + first));
		left &= ~gc_mask(first, run.blocks);
	}
}

/* Bad padding is just left out. If it is pinned, the next read or scrub fetches it again. */
static void give_up_block(struct gc_cleaner *cleaner, struct gc_job *job, struct gc_place place)
{
	u64 bit = 1ull << (place.origin - job->start);
	const struct gc_extent *extent;

	/* As a reader we must not wait for room. A later pass will mark it. */
	spin_lock_irq(cleaner->lock);
	extent = gc_extent_at(cleaner->meta, place);
	if (extent && (extent->flags & (GC_DIRTY | GC_PINNED)) != GC_PINNED &&
	    gc_journal_has_space(cleaner->meta, 1))
		gc_map_unreadable(cleaner->meta, place.origin, (struct gc_run){ place.ssd, 1 },
				  GC_LOST);
	gc_probe_ssd(cleaner->meta);
	spin_unlock_irq(cleaner->lock);
	cleaner->batch.left_some |= !!(job->dirty & bit);
	job->from_ssd &= ~bit;
	job->dirty &= ~bit;
}

/* Also reads an unreadable job again, block by block. */
static void verify_job(struct gc_cleaner *cleaner, struct gc_job *job)
{
	for (u64 left = job->from_ssd; left; left &= left - 1) {
		u32 at = __ffs64(left);
		struct gc_place place = { job->start + at, job->ssd[at] };
		struct gc_run run = { place.ssd, 1 };

		if ((job->unreadable &&
		     gc_io_sync(cleaner->disks,
				gc_data_io(cleaner->ssd, GC_READ, run, job->blocks + at))) ||
		    !gc_verify(cleaner->meta, place, job->blocks[at]))
			give_up_block(cleaner, job, place);
		else if (!(job->dirty >> at & 1) && gc_count_unchecked(cleaner->ssd, run))
			job->from_ssd &= ~(1ull << at);
	}
	gc_reader_leave(cleaner->readers, job->reader);
}

static struct gc_io origin_io(enum gc_op op, u64 start, u32 count, void **blocks)
{
	struct gc_io io = gc_block_io(GC_ORIGIN, op, start, count, blocks);

	io.background = true;
	return io;
}

static void start_origin_io(struct gc_cleaner *cleaner, struct gc_job *job, enum gc_op op, u64 mask)
{
	gc_io_begin(&job->origin_io, cleaner->disks);
	while (mask) {
		u32 first = __ffs64(mask), count = gc_run_length(mask, first);

		gc_io_add(&job->origin_io,
			  origin_io(op, job->start + first, count, job->blocks + first));
		mask &= ~gc_mask(first, count);
	}
}

/* Both devices work at once, but no reader waits for the origin, which may hang. */
static void load(struct gc_cleaner *cleaner, struct gc_writeback *batch)
{
	lock_jobs(cleaner, batch);
	give_memory(cleaner, batch);
	for_each_job(job, batch) {
		job->reader = gc_reader_enter(cleaner->readers);
		choose_sources(cleaner, job);
		start_origin_io(cleaner, job, GC_READ, job->from_origin);
		start_ssd_reads(cleaner, job);
	}
	for_each_job(job, batch) {
		job->unreadable = gc_io_wait(&job->ssd_io);
		if (!job->unreadable)
			verify_job(cleaner, job);
	}
	for_each_job(job, batch)
		if (job->unreadable)
			verify_job(cleaner, job);
	for_each_job(job, batch)
		if (gc_io_wait(&job->origin_io))
			job->from_origin = 0;
}

static int expect_fingerprint(struct gc_cleaner *cleaner, struct gc_job *job)
{
	int error = 0;

	if (job->start)
		return 0;
	for (u64 left = job->dirty & gc_mask(0, GC_FINGERPRINT_BLOCKS); left && !error;
	     left &= left - 1)
		error = gc_fingerprint_expect(cleaner->meta, job->blocks, gc_sectors(__ffs64(left)),
					      GC_BLOCK_SECTORS);
	return error;
}

static void note_unflushed(struct gc_cleaner *cleaner, bool unflushed)
{
	spin_lock_irq(cleaner->lock);
	gc_origin_written_back(cleaner->origin, !unflushed);
	spin_unlock_irq(cleaner->lock);
}

/* How many blocks from @first on go into one write, which may span the jobs that follow. */
static u32 write_length(const struct gc_cleaner *cleaner, const struct gc_writeback *batch,
			const struct gc_job *job, u32 first)
{
	u64 start = job->start + first;
	u32 most = gc_blocks_to_stripe_end(cleaner->origin, start);
	u32 count = gc_run_length(written(job), first);

	while (count < most && ++job < batch->jobs + batch->job_count &&
	       job->start == start + count)
		count += gc_run_length(written(job), 0);
	return min_t(u32, count, most);
}

static int write_stripes(struct gc_cleaner *cleaner, struct gc_writeback *batch)
{
	struct gc_io_group group;
	u64 sent_until = 0;

	gc_io_begin(&group, cleaner->disks);
	for_each_job(job, batch) {
		for (u64 left = written(job); left; left &= left - 1) {
			u32 first = __ffs64(left), count;

			if (job->start + first < sent_until)
				continue;
			count = write_length(cleaner, batch, job, first);
			gc_io_start(&group, origin_io(GC_WRITE, job->start + first, count,
						      job->blocks + first));
			sent_until = job->start + first + count;
		}
	}
	return gc_io_wait(&group);
}

/* A bad spot holds back only its own job, and none if it lies in the padding. */
static void rewrite_job_by_job(struct gc_cleaner *cleaner, struct gc_writeback *batch)
{
	for_each_job(job, batch)
		start_origin_io(cleaner, job, GC_WRITE, job->dirty);
	for_each_job(job, batch) {
		job->failed = gc_io_wait(&job->origin_io);
		batch->origin_failed |= job->failed;
	}
}

/* True if what the jobs that did not fail have written is durable. */
static bool write_back_batch(struct gc_cleaner *cleaner, struct gc_writeback *batch)
{
	u64 any_dirty = 0;

	load(cleaner, batch);
	for_each_job(job, batch)
		any_dirty |= job->dirty;
	if (!any_dirty)
		return false;
	/* A recovery must not find an older clean mapping over what we write. */
	if (expect_fingerprint(cleaner, batch->jobs) || gc_commit_changes(cleaner->meta))
		return false;
	if (write_stripes(cleaner, batch))
		rewrite_job_by_job(cleaner, batch);
	if (!gc_io_flush(cleaner->disks, GC_ORIGIN))
		return true;
	batch->origin_failed = true;
	return false;
}

static void mark_clean(struct gc_cleaner *cleaner, struct gc_writeback *batch,
		       struct gc_extent *extent)
{
	lockdep_assert_held(cleaner->lock);
	gc_map_set_flags(cleaner->meta, extent, extent->flags & ~(GC_DIRTY | GC_WRITING_BACK));
	gc_trace(cleaner->disks, GC_TRACE_WRITEBACK, gc_sectors(extent->origin),
		 gc_sectors(extent->blocks));
	batch->cleaned_blocks += extent->blocks;
	cleaner->counters[GC_CLEANINGS]++;
	cleaner->counters[GC_CLEANED_BYTES] += (u64)extent->blocks * GC_BLOCK_SIZE;
}

/* A newer write has made a new extent, without the flag. */
static void finish_job(struct gc_cleaner *cleaner, struct gc_writeback *batch, struct gc_job *job,
		       bool durable)
{
	struct gc_extent *extent;

	spin_lock_irq(cleaner->lock);
	if (durable)
		cleaner->counters[GC_PADDED_BYTES] +=
			(u64)hweight64(written(job) & ~job->dirty) * GC_BLOCK_SIZE;
	durable = durable && !job->failed && !gc_block_for_space(cleaner->meta, GC_REGION_BLOCKS);
	batch->left_some |= job->put_off || (job->dirty && !durable);
	gc_for_each_extent(extent, cleaner->index, job->start, job->start + GC_REGION_BLOCKS) {
		if (!(extent->flags & GC_WRITING_BACK))
			continue;
		if (durable && !(gc_extent_mask(extent) & ~job->dirty))
			mark_clean(cleaner, batch, extent);
		else
			gc_map_set_flags(cleaner->meta, extent, extent->flags & ~GC_WRITING_BACK);
	}
	gc_unlock_range(cleaner->ranges, &job->range);
	spin_unlock_irq(cleaner->lock);
}

void gc_writeback_run(struct gc_cleaner *cleaner, struct gc_writeback *batch)
{
	bool durable;

	batch->cleaned_blocks = 0;
	batch->origin_failed = false;
	batch->left_some = false;
	if (!batch->job_count)
		return;
	durable = write_back_batch(cleaner, batch);
	if (durable || batch->origin_failed)
		note_unflushed(cleaner, batch->origin_failed);
	if (!batch->jobs->start)
		gc_fingerprint_settle(cleaner->meta, durable && !batch->jobs->failed);
	for_each_job(job, batch) {
		finish_job(cleaner, batch, job, durable);
		take_memory_back(batch, job);
	}
}
