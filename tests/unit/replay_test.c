// SPDX-License-Identifier: GPL-2.0
/* Recovery from a log that is torn, damaged or unreadable. */
#include "unit.h"

static u64 last_commit;

static void note_commit(enum gc_trace_event event, u64 sequence, u32 pages __maybe_unused)
{
	if (event == GC_TRACE_COMMIT)
		last_commit = sequence;
}

static void create_traced_cache(void)
{
	gc_runtime_hooks.trace = note_commit;
	create_default_cache(GC_MODE_BACK);
	write_durably(2 * SPOT, 8, 1);
}

/* Returns the first page of the commit that holds the write. */
static u64 commit_version(u32 version)
{
	write_durably(SPOT, 8, version);
	return last_commit;
}

static void damage(unsigned int mirror, u64 sequence)
{
	fixture_log_page(mirror, sequence)[200] ^= 1;
}

static void damage_both(u64 sequence)
{
	damage(0, sequence);
	damage(1, sequence);
}

static void assert_refused_at(u64 sequence)
{
	u64 before = ramdisk_digest(&fixture.disk[GC_SSD]);

	assert_int_equal(fixture_load(), GC_LOG_DAMAGED);
	assert_int_equal(fixture.report.refused_at, sequence);
	assert_int_equal(ramdisk_digest(&fixture.disk[GC_SSD]), before);
}

TEST(damage_to_one_mirror_is_reported_and_healed)
{
	u64 page;

	create_traced_cache();
	page = commit_version(1);
	write_durably(3 * SPOT, 8, 1);
	for (unsigned int mirror = 0; mirror < GC_COPIES; mirror++) {
		fixture_crash();
		damage(mirror, page);
		assert_ok(fixture_load());
		assert_int_equal(fixture.report.damaged_pages, 1);
		assert_ok(fixture_read(SPOT, 8, 1));
	}
}

TEST(repair_heals_without_an_origin_and_open_writes_nothing)
{
	u64 page, before;

	create_traced_cache();
	page = commit_version(1);
	fixture_unload();
	damage(1, page);
	ramdisk_block(&fixture.disk[GC_SSD], GC_SUPER_BLOCK(0))[99] ^= 1;
	fixture.backend.disks.origin_sectors = 0;
	before = ramdisk_digest(&fixture.disk[GC_SSD]);
	assert_ok(fixture_open());
	assert_int_equal(ramdisk_digest(&fixture.disk[GC_SSD]), before);
	assert_ok(gc_repair(fixture.cache));
	fixture_unload();
	assert_ok(fixture_open());
	assert_int_equal(fixture.report.damaged_pages + fixture.report.copies.damaged, 0);
	assert_int_equal(fixture.report.super.dirty_blocks, 2);
}

TEST(unreadable_mirror_is_no_obstacle)
{
	const struct gc_area *log = &fixture.super.layout.area[GC_AREA_LOG_A];

	create_traced_cache();
	commit_version(1);
	fixture_crash();
	fixture.fault[GC_SSD][GC_READ] =
		(struct fault){ BLOCKS(log->start), BLOCKS(log->start + log->blocks) };
	assert_ok(fixture_load());
	assert_ok(fixture_read(SPOT, 8, 1));
}

TEST(torn_last_commit_is_dropped)
{
	u64 page;

	create_traced_cache();
	commit_version(1);
	page = commit_version(2);
	fixture_crash();
	damage_both(page);
	assert_ok(fixture_load());
	assert_ok(fixture_read(SPOT, 8, 1));
}

TEST(damage_before_a_later_commit_is_refused)
{
	u64 page;

	create_traced_cache();
	page = commit_version(1);
	commit_version(2);
	fixture_crash();
	damage_both(page);
	assert_refused_at(page);
}

TEST(damage_to_several_commits_before_a_later_one_is_refused)
{
	u64 first, end;

	create_traced_cache();
	first = commit_version(1);
	commit_version(2);
	commit_version(3);
	end = commit_version(4);
	fixture_crash();
	for (u64 page = first; page < end; page++)
		damage_both(page);
	assert_refused_at(first);
}

TEST(damage_to_a_commit_of_a_few_seconds_ago_is_refused)
{
	u64 page;

	create_traced_cache();
	page = commit_version(1);
	gc_runtime_run_for(3000);
	fixture_crash();
	damage_both(page);
	assert_refused_at(page);
}

TEST(damage_to_the_last_commit_of_a_stopped_cache_is_refused)
{
	create_traced_cache();
	commit_version(1);
	fixture_unload();
	damage_both(last_commit);
	assert_refused_at(last_commit);
}

TEST(last_commit_is_dropped_whole_if_its_hashed_data_is_torn)
{
	struct fault data;

	create_traced_cache();
	commit_version(1);
	assert_ok(fixture_write(3 * SPOT, 8, 2));
	commit_version(2);
	data = ssd_range_of(SPOT_BLOCK);
	fixture_crash();
	ramdisk_block(&fixture.disk[GC_SSD], data.start / GC_BLOCK_SECTORS)[4000] ^= 1;
	assert_ok(fixture_load());
	assert_ok(fixture_read(SPOT, 8, 1));
	assert_ok(fixture_read(3 * SPOT, 8, 0));
}

TEST(unreadable_data_of_the_last_commit_is_lost_and_never_older_data)
{
	create_traced_cache();
	commit_version(1);
	commit_version(2);
	fixture.fault[GC_SSD][GC_READ] = ssd_range_of(SPOT_BLOCK);
	crash_and_load();
	assert_int_equal(fixture_read(SPOT, 8, 2), -EIO);
	/* Nothing has vouched for what the SSD may return now. */
	fixture.fault[GC_SSD][GC_READ] = nowhere;
	crash_and_load();
	assert_ok(fixture_message("retry_lost"));
	assert_int_equal(fixture_read(SPOT, 8, 2), -EIO);
	assert_ok(fixture_read(2 * SPOT, 8, 1));
}

/* Writes a block twice in one commit, and crashes. Returns where the first version lies. */
static struct fault crash_with_unmapped_hashed_data(void)
{
	struct fault unmapped;

	create_traced_cache();
	assert_ok(fixture_write(SPOT, 8, 1));
	unmapped = ssd_range_of(SPOT_BLOCK);
	commit_version(2);
	fixture_crash();
	return unmapped;
}

TEST(last_commit_outlasts_a_stop_when_data_that_it_unmapped_is_unreadable)
{
	fixture.fault[GC_SSD][GC_READ] = crash_with_unmapped_hashed_data();
	assert_ok(fixture_load());
	fixture_unload();
	assert_ok(fixture_load());
	assert_ok(fixture_read(SPOT, 8, 2));
}

TEST(last_commit_outlasts_the_reuse_of_unreadable_blocks_that_it_unmapped)
{
	struct fault unmapped = crash_with_unmapped_hashed_data();

	fixture.fault[GC_SSD][GC_READ] = unmapped;
	assert_ok(fixture_load());
	fixture.fault[GC_SSD][GC_READ] = nowhere;
	assert_ok(fixture_write(3 * SPOT, 8, 3));
	assert_int_equal(ssd_range_of(3 * SPOT_BLOCK).start, unmapped.start);
	crash_and_load();
	assert_ok(fixture_read(SPOT, 8, 2));
}

static u32 failures_left;

static void recover_after_some_failures(const struct gc_io *io)
{
	struct fault *fault = &fixture.fault[GC_SSD][GC_READ];

	if (io->dev == GC_SSD && io->sector == fault->start && !failures_left--)
		*fault = nowhere;
}

TEST(passing_read_error_in_the_last_commit_loses_nothing)
{
	create_traced_cache();
	commit_version(1);
	fixture.fault[GC_SSD][GC_READ] = ssd_range_of(SPOT_BLOCK);
	failures_left = 2;
	fixture.observe = recover_after_some_failures;
	crash_and_load();
	assert_blocks(GC_LOST_BYTES, 0);
	assert_ok(fixture_read(SPOT, 8, 1));
}

TEST(new_cache_ignores_the_log_of_the_old)
{
	create_traced_cache();
	commit_version(1);
	fixture_crash();
	fixture.super.uuid[0]++;
	create_cache();
	crash_and_load();
	assert_blocks(GC_USED_BYTES, 0);
}

/* The header of a commit of one record that would follow the last. */
static struct gc_page_header next_header(void)
{
	struct gc_page_header last;

	assert_true(gc_page_decode(fixture_log_page(0, last_commit), fixture.super.uuid,
				   last_commit, &last));
	return (struct gc_page_header){ .sequence = last_commit + last.commit_pages,
					.epoch = last.epoch,
					.commit_start = last_commit + last.commit_pages,
					.commit_pages = 1,
					.record_bytes = GC_RECORD_SIZE };
}

/* Appends that page, with a valid checksum, and tries to open the cache. */
static enum gc_error open_with(struct gc_page_header header, struct gc_record record)
{
	enum gc_error err;

	for (unsigned int mirror = 0; mirror < GC_COPIES; mirror++) {
		u8 *page = fixture_log_page(mirror, header.sequence);

		gc_record_encode(&record, page + GC_PAGE_HEADER_SIZE);
		gc_page_encode(&header, fixture.super.uuid, page);
	}
	err = fixture_open();
	fixture_unload();
	return err;
}

#define assert_inconsistent_with(change)                                                           \
	do {                                                                                       \
		struct gc_record changed = good;                                                   \
		changed.change;                                                                    \
		assert_int_equal(open_with(next_header(), changed), GC_LOG_INCONSISTENT);          \
	} while (0)

TEST(impossible_records_are_refused)
{
	struct gc_record good = { .type = GC_RECORD_EXTENT,
				  .extent = { EXTENTS / 2, 2, GC_DIRTY, 0, 640,
					      DATA_BLOCKS / 2 + 9 } };
	u64 taken;

	create_traced_cache();
	taken = fixture_mapping(2 * SPOT_BLOCK).ssd_block -
		fixture.super.layout.area[GC_AREA_DATA].start;
	fixture_crash();
	assert_ok(open_with(next_header(), good));
	assert_inconsistent_with(type = 77);
	assert_inconsistent_with(extent.slot = 0);
	assert_inconsistent_with(extent.slot = EXTENTS + 1);
	assert_inconsistent_with(extent.blocks = GC_REGION_BLOCKS + 1);
	assert_inconsistent_with(extent.flags = GC_LOST);
	assert_inconsistent_with(extent.flags = GC_DIRTY | GC_VOID);
	assert_inconsistent_with(extent.flags = GC_STORED_FLAGS + 1);
	assert_inconsistent_with(extent.origin = GC_REGION_BLOCKS - 1);
	assert_inconsistent_with(extent.origin = 1ull << 63);
	assert_inconsistent_with(extent.origin = 2 * SPOT_BLOCK);
	assert_inconsistent_with(extent.ssd = DATA_BLOCKS - 1);
	assert_inconsistent_with(extent.ssd = 1ull << 32);
	assert_inconsistent_with(extent.ssd = taken);
	good = (struct gc_record){ .type = GC_RECORD_FINGERPRINT };
	assert_inconsistent_with(fingerprint.sector = GC_FINGERPRINT_SECTORS);
	good = (struct gc_record){ .type = GC_RECORD_DATA_HASH, .data.blocks = 1 };
	assert_inconsistent_with(data.ssd = DATA_BLOCKS);
	assert_inconsistent_with(data.blocks = 0);
	assert_inconsistent_with(data.blocks = 0xffff);
}

#define assert_inconsistent_header(change)                                                         \
	do {                                                                                       \
		struct gc_page_header changed = next_header();                                     \
		changed.change;                                                                    \
		assert_int_equal(open_with(changed, record), GC_LOG_INCONSISTENT);                 \
	} while (0)

TEST(impossible_page_headers_are_refused)
{
	struct gc_record record = { .type = GC_RECORD_FINGERPRINT };

	create_traced_cache();
	fixture_crash();
	assert_ok(open_with(next_header(), record));
	assert_inconsistent_header(commit_start--);
	assert_inconsistent_header(commit_pages = 0);
	assert_inconsistent_header(commit_pages = U32_MAX);
	assert_inconsistent_header(record_bytes--);
	assert_inconsistent_header(checkpoint_start = U64_MAX);
	assert_inconsistent_header(checkpoint_cursor = U32_MAX);
}

#define PLACES 12u

static void live_a_random_life(u32 *version)
{
	for (u32 write = random_magnitude(100); write; write--) {
		u32 place = random_below(PLACES);

		write_durably(SPOT + 16 * place, 8, ++version[place]);
		if (one_in(20))
			crash_and_load();
		if (one_in(20))
			drain();
	}
	gc_runtime_run_for(3000);
	fixture_crash();
}

/* Promise 6. */
TEST(damage_to_any_page_in_both_mirrors_never_gives_older_data)
{
	u32 refused = 0, loaded = 0;

	for (int round = 0; round < 150; round++) {
		u32 version[PLACES] = { 0 };

		fixture_init(DATA_BLOCKS, EXTENTS, ORIGIN_BLOCKS, GC_MODE_BACK);
		create_cache();
		live_a_random_life(version);
		damage_both(random_bits());
		if (fixture_load()) {
			assert_refused_at(fixture.report.refused_at);
			refused++;
			continue;
		}
		loaded++;
		for (u32 place = 0; place < PLACES; place++)
			assert_ok(fixture_read(SPOT + 16 * place, 8, version[place]));
	}
	assert_true(refused && loaded);
}

/* The superblocks on the leg of a mirror that the load did not read. */
static bool whole_on_other_leg[GC_COPIES];
static u32 moments_with_none;

static void write_other_leg(const struct gc_io *io)
{
	for (unsigned int copy = 0; copy < GC_COPIES; copy++) {
		if (io->dev != GC_SSD || io->op != GC_WRITE ||
		    io->sector != BLOCKS(GC_SUPER_BLOCK(copy)))
			continue;
		moments_with_none += !whole_on_other_leg[!copy];
		whole_on_other_leg[copy] = true;
	}
}

TEST(superblock_that_is_torn_on_another_leg_is_written_first)
{
	create_traced_cache();
	for (unsigned int newest = 0; newest < GC_COPIES; newest++) {
		struct gc_super super;
		u8 *block;

		fixture_crash();
		block = ramdisk_block(&fixture.disk[GC_SSD], GC_SUPER_BLOCK(newest));
		assert_ok(gc_super_decode(block, &super));
		super.generation++;
		gc_super_encode(&super, block);
		whole_on_other_leg[newest] = false;
		whole_on_other_leg[!newest] = true;
		fixture.observe = write_other_leg;
		assert_ok(fixture_load());
		assert_int_equal(fixture.report.copies.newest, newest);
		assert_true(whole_on_other_leg[newest]);
		assert_int_equal(moments_with_none, 0);
	}
}

TEST(commit_on_a_mirror_reads_nothing_back)
{
	create_traced_cache();
	for (int mirrored = 0; mirrored <= 1; mirrored++) {
		u64 reads = fixture.ios[GC_SSD][GC_READ];

		fixture.backend.disks.ssd_mirrored = mirrored;
		commit_version(1);
		assert_int_equal(fixture.ios[GC_SSD][GC_READ] - reads, !mirrored);
	}
}
