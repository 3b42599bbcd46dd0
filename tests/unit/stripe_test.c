// SPDX-License-Identifier: GPL-2.0
/* When writeback writes blocks that nobody wrote, and which. */
#include "unit.h"

#define STRIPE 48u

static struct fault written;

static void note_extremes(const struct gc_io *io)
{
	if (io->dev != GC_ORIGIN || io->op != GC_WRITE)
		return;
	written.start = min_t(u64, written.start, io->sector);
	written.end = max_t(u64, written.end, io->sector + io->sectors);
}

/* Drains 20 dirty blocks from @block on, and expects these blocks to be written. */
static void assert_drain_writes(u64 block, u64 start, u32 blocks)
{
	assert_ok(fixture_message("reset_stats"));
	write_durably(BLOCKS(block), BLOCKS(20), 1);
	written = (struct fault){ U64_MAX, 0 };
	fixture.observe = note_extremes;
	drain();
	assert_int_equal(written.start, BLOCKS(start));
	assert_int_equal(written.end, BLOCKS(start + blocks));
	assert_blocks(GC_PADDED_BYTES, blocks - 20);
	assert_true(fixture_origin_holds(BLOCKS(start), BLOCKS(block - start), 0));
	assert_true(fixture_origin_holds(BLOCKS(block), BLOCKS(20), 1));
}

TEST(padding_follows_the_offset_of_the_volume)
{
	create_default_cache(GC_MODE_BACK);
	for (u32 offset = 0; offset < STRIPE; offset++) {
		u64 start = (100 + 3 * offset) * STRIPE - offset;

		fixture.backend.disks.stripe = (struct gc_stripe){ STRIPE, offset, true };
		assert_drain_writes(start + 10, start, STRIPE);
		assert_int_equal(fixture_stat(GC_DISK_WRITES), 1);
	}
}

TEST(nothing_is_padded_where_the_array_or_the_setting_says_no)
{
	create_default_cache(GC_MODE_BACK);
	fixture.backend.disks.stripe = (struct gc_stripe){ STRIPE, 0, false };
	assert_int_equal(fixture_stat(GC_PADDING), 0);
	assert_drain_writes(100 * STRIPE + 10, 100 * STRIPE + 10, 20);
	fixture.backend.disks.stripe.may_pad = true;
	assert_int_equal(fixture_stat(GC_PADDING), 1);
	assert_ok(fixture_message("set pad_stripes=0"));
	crash_and_load();
	assert_int_equal(fixture_stat(GC_PADDING), 0);
	assert_drain_writes(200 * STRIPE + 10, 200 * STRIPE + 10, 20);
}

TEST(stripe_with_the_fingerprinted_head_is_not_padded)
{
	create_default_cache(GC_MODE_BACK);
	fixture.backend.disks.stripe = (struct gc_stripe){ STRIPE, 0, true };
	assert_drain_writes(20, 20, 20);
}

TEST(pause_holds_back_a_drain_until_it_is_lifted)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 64, 1);
	assert_ok(fixture_message("pause_writeback"));
	assert_ok(fixture_message("drain"));
	gc_runtime_run_for(60000);
	assert_int_equal(fixture_stat(GC_WRITEBACK_PAUSED), 1);
	assert_blocks(GC_DIRTY_BYTES, 8);
	assert_ok(fixture_message("resume_writeback"));
	drain();
	assert_blocks(GC_DIRTY_BYTES, 0);
}
