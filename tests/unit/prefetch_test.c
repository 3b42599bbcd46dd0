// SPDX-License-Identifier: GPL-2.0
/* Streams through a cache that has no place for them. */
#include "unit.h"

#define STEP BLOCKS(32)
#define MIB GC_BOUNDARY_SECTORS
#define SHARD_MIB 24u
/* By now, the rest of the first 16 MiB is in RAM. */
#define READ_SO_FAR (9 * MIB)

static u64 reads_sent, position;
static u32 seeks;

static void note_seek(const struct gc_io *io)
{
	if (io->dev != GC_ORIGIN || io->op != GC_READ)
		return;
	reads_sent++;
	seeks += io->sector != position;
	position = io->sector + io->sectors;
}

static void create_full_cache(void)
{
	create_default_cache(GC_MODE_BACK);
	for (u32 pass = 0; pass < 2; pass++)
		for (u32 at = DATA_BLOCKS; at; at -= 32)
			assert_ok(fixture_read(BLOCKS(ORIGIN_BLOCKS - 2 * DATA_BLOCKS + at), STEP,
					       0));
	assert_ok(fixture_message("set read_around=1"));
	assert_ok(fixture_message("reset_stats"));
	fixture.observe = note_seek;
	seeks = 0;
}

static void read_on(u64 from, u64 to)
{
	for (; from < to; from += STEP)
		assert_ok(fixture_read(SPOT + from, STEP, 0));
}

static void start_stream(void)
{
	create_full_cache();
	read_on(0, READ_SO_FAR);
	gc_runtime_run_for(10);
	reads_sent = 0;
}

TEST(interleaved_streams_are_read_in_long_runs_and_evict_nothing)
{
	const u32 streams = 8;

	create_full_cache();
	for (u64 at = 0; at < SHARD_MIB * MIB; at += STEP)
		for (u32 i = 0; i < streams; i++)
			read_on(i * SHARD_MIB * MIB + at, i * SHARD_MIB * MIB + at + STEP);
	/* Without prefetching, each of a stream's 192 reads would be one. */
	assert_in_range(seeks, streams, streams * 20);
	assert_int_equal(fixture_stat(GC_READ_BYTES), streams * SHARD_MIB << 20);
	assert_in_range(fixture_stat(GC_DISK_READ_BYTES), 0, fixture_stat(GC_READ_BYTES) / 10 * 11);
	assert_in_range(fixture_stat(GC_FILL_BYTES), 0, streams * STEP * GC_SECTOR_SIZE);
}

TEST(prefetched_data_gives_way_to_each_kind_of_write)
{
	static const char *const modes[] = { "back", "thru", "around" };

	start_stream();
	read_on(READ_SO_FAR, READ_SO_FAR + STEP);
	assert_int_equal(reads_sent, 0);
	for (u32 i = 0; i < ARRAY_SIZE(modes); i++) {
		u64 sector = SPOT + READ_SO_FAR + (i + 1) * MIB + 3;

		assert_ok(fixture_message("mode %s", modes[i]));
		write_durably(sector, 30, 1);
		drain();
		assert_ok(fixture_read(sector, 30, 1));
	}
}

/* The index has forgotten this write by the time of the read. */
TEST(prefetched_data_is_older_than_a_write_to_the_origin)
{
	start_stream();
	assert_ok(fixture_message("mode around"));
	assert_ok(fixture_write(SPOT + READ_SO_FAR + MIB, 8, 1));
	assert_ok(fixture_read(SPOT + READ_SO_FAR + MIB, 8, 1));
}

TEST(prefetched_data_that_nobody_reads_is_let_go)
{
	size_t allocations;

	start_stream();
	allocations = gc_runtime_allocations();
	gc_runtime_run_for(40000);
	assert_in_range(allocations - gc_runtime_allocations(), 6 * GC_BOUNDARY_BLOCKS, U32_MAX);
	read_on(READ_SO_FAR, READ_SO_FAR + STEP);
	assert_true(reads_sent);
}

TEST(prefetched_data_outlives_neither_a_stop_nor_drop_clean)
{
	start_stream();
	assert_ok(fixture_message("drop_clean"));
	read_on(READ_SO_FAR, READ_SO_FAR + STEP);
	assert_true(reads_sent);
	fixture_unload();
	assert_int_equal(gc_runtime_allocations(), 0);
}

TEST(warming_stores_what_was_prefetched)
{
	start_stream();
	assert_ok(fixture_message("warm %llu %u", SPOT + READ_SO_FAR + MIB, MIB));
	assert_ok(fixture_message("commit"));
	assert_true(fixture_mapping((SPOT + READ_SO_FAR + MIB) / GC_BLOCK_SECTORS).blocks);
}

TEST(bad_sector_ahead_of_a_stream_fails_only_the_read_that_wants_it)
{
	const u64 bad = SPOT + READ_SO_FAR + 3 * STEP;

	create_full_cache();
	fixture.fault[GC_ORIGIN][GC_READ] = (struct fault){ bad, bad + 1 };
	read_on(0, bad - SPOT);
	assert_int_equal(fixture_read(bad, STEP, 0), -EIO);
	read_on(bad - SPOT + STEP, 2 * READ_SO_FAR);
}

static struct {
	struct gc_completion *completion;
	u64 sector;
} disk_queue[64];
static u32 queued, served;

static void queue_origin_reads(struct gc_backend *backend __maybe_unused, const struct gc_io *io,
			       struct gc_completion *completion)
{
	if (io->dev != GC_ORIGIN || io->op != GC_READ) {
		gc_io_done(completion, io->dev, io->op, 0);
		return;
	}
	disk_queue[queued % ARRAY_SIZE(disk_queue)].completion = completion;
	disk_queue[queued++ % ARRAY_SIZE(disk_queue)].sector = io->sector;
}

/* Returns where that read was. */
static u64 serve_one(void)
{
	u32 at = served++ % ARRAY_SIZE(disk_queue);

	assert_true(served <= queued);
	gc_io_done(disk_queue[at].completion, GC_ORIGIN, GC_READ, 0);
	gc_runtime_run_for(5);
	return disk_queue[at].sector;
}

TEST(stream_with_a_deep_queue_does_not_starve_one_below_it)
{
	const u64 low = 100 * MIB, high = 1000 * MIB;
	u64 next = high + 2 * MIB;

	fixture_init(DATA_BLOCKS, EXTENTS, 1ull << 24, GC_MODE_BACK);
	fixture.without_data = true;
	create_cache();
	for (u32 i = 0; i < 4; i++) {
		fixture_submit(GC_READ, (i < 2 ? low : high) + i % 2 * MIB, MIB, NULL, false);
		assert_ok(fixture_wait());
	}
	gc_runtime_run_for(100);
	fixture.backend.io = queue_origin_reads;
	fixture_submit(GC_READ, next, MIB, NULL, false);
	fixture_submit(GC_READ, low + 2 * MIB, BLOCKS(1), NULL, false);
	do {
		while (fixture.pending < 4)
			fixture_submit(GC_READ, next += MIB, MIB, NULL, false);
		gc_runtime_run_for(5);
	} while (serve_one() >= high && next < high + 200 * MIB);
	while (served < queued)
		serve_one();
	assert_in_range(next, high, high + 100 * MIB);
}
