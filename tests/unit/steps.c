// SPDX-License-Identifier: GPL-2.0
#include "unit.h"

void create_cache(void)
{
	assert_ok(fixture_format());
	assert_ok(fixture_load());
}

void create_default_cache(enum gc_mode mode)
{
	fixture.super.settings.value[GC_SET_MODE] = mode;
	fixture.super.settings.value[GC_SET_READ_AROUND] = 0;
	create_cache();
}

void crash_and_load(void)
{
	fixture_crash();
	assert_ok(fixture_load());
}

void write_durably(u64 sector, u32 sectors, u32 version)
{
	assert_ok(fixture_write(sector, sectors, version));
	assert_ok(fixture_flush());
}

void cache_clean(u64 sector, u32 sectors)
{
	assert_ok(fixture_read(sector, sectors, 0));
	assert_ok(fixture_message("commit"));
	assert_int_not_equal(fixture_mapping(sector / GC_BLOCK_SECTORS).blocks, 0);
}

void drain(void)
{
	assert_ok(fixture_message("drain"));
	for (int second = 0; second < 60 && fixture_stat(GC_DRAINING); second++)
		gc_runtime_run_for(1000);
	assert_false(fixture_stat(GC_DRAINING));
}

struct fault ssd_range_of(u64 origin_block)
{
	struct gc_mapping mapping = fixture_mapping(origin_block);

	assert_int_not_equal(mapping.blocks, 0);
	return (struct fault){ BLOCKS(mapping.ssd_block),
			       BLOCKS(mapping.ssd_block + mapping.blocks) };
}
