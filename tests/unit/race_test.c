// SPDX-License-Identifier: GPL-2.0
/* Lookups on a native thread, against changes to the same chains. */
#include <pthread.h>

#include "control/cache.h"
#include "meta/map.h"
#include "unit.h"

#define RACED_BLOCKS 16u
/* Every mapping keeps this distance, which a half-made change does not. */
#define SSD_DISTANCE 100u
#define MIN_ROUNDS 500000u

struct looker {
	struct gc_index *index;
	bool stop;
	u64 found, wrong;
};

static void *look_until_stopped(void *arg)
{
	struct looker *looker = arg;

	for (u64 round = 0; !READ_ONCE(looker->stop); round++) {
		u64 block = round % RACED_BLOCKS;
		struct gc_lookup lookup;

		gc_lookup_begin(looker->index, &lookup, block);
		if (!gc_lookup_advance(looker->index, &lookup, block))
			continue;
		WRITE_ONCE(looker->found, looker->found + 1);
		looker->wrong += lookup.extent.ssd != lookup.extent.origin + SSD_DISTANCE ||
				 gc_extent_end(&lookup.extent) > RACED_BLOCKS;
	}
	return NULL;
}

static void change_at_random(struct gc_cache *cache)
{
	u32 start = random_below(RACED_BLOCKS), blocks = 1 + random_below(RACED_BLOCKS - start);

	if (one_in(4))
		gc_map_drop(&cache->meta, start, start + blocks, GC_CLEAN_AND_DIRTY);
	else
		gc_map_insert(&cache->meta, start, (struct gc_run){ start + SSD_DISTANCE, blocks },
			      one_in(2) ? GC_DIRTY : 0, 0);
}

TEST(lookup_without_the_lock_never_sees_half_a_change)
{
	struct looker looker = { 0 };
	pthread_t thread;

	create_default_cache(GC_MODE_BACK);
	/* Then nothing is logged or freed, and the same blocks can be mapped again and again. */
	fixture.cache->ssd.state = GC_STATE_RETIRED;
	looker.index = &fixture.cache->index;
	assert_ok(pthread_create(&thread, NULL, look_until_stopped, &looker));
	for (u64 round = 0; round < MIN_ROUNDS || !READ_ONCE(looker.found); round++)
		change_at_random(fixture.cache);
	WRITE_ONCE(looker.stop, true);
	assert_ok(pthread_join(thread, NULL));
	fixture_crash();
	assert_int_equal(looker.wrong, 0);
}
