// SPDX-License-Identifier: GPL-2.0
/*
 * Hits on native threads, against changes to what they look up. This runs under ThreadSanitizer,
 * which reports an order that is missing even if this processor happens to keep it.
 */
#include <pthread.h>

#include "control/cache.h"
#include "meta/map.h"
#include "unit.h"

#define RACED_BLOCKS 16u
#define READERS 2u
#define MIN_ROUNDS 20000u
#define MIN_READS 20000u
/* Every mapping of the first test keeps this distance, which a half-made change does not. */
#define SSD_DISTANCE 100u

struct reader {
	pthread_t thread;
	void (*read)(struct reader *reader, u64 block);
	u64 reads, wrong;
};

static struct reader readers[READERS];
static bool stop;
static atomic_t races;
/* The SSD: which block of the origin each of its blocks holds. Plain, so that races are seen. */
static u64 content[DATA_BLOCKS];

void __tsan_on_report(void *report);

void __tsan_on_report(void *report __maybe_unused)
{
	atomic_inc(&races);
}

static void *read_until_stopped(void *arg)
{
	struct reader *reader = arg;

	gc_processor = 1 + (reader - readers);
	for (u64 round = 0; !READ_ONCE(stop); round++)
		reader->read(reader, round % RACED_BLOCKS);
	return NULL;
}

static bool all_have_read(void)
{
	for (u32 i = 0; i < READERS; i++)
		if (READ_ONCE(readers[i].reads) < MIN_READS)
			return false;
	return true;
}

static void race(void (*read)(struct reader *reader, u64 block),
		 void (*change)(struct gc_cache *cache, u32 start, u32 blocks))
{
	stop = false;
	atomic_set(&races, 0);
	for (u32 i = 0; i < READERS; i++) {
		readers[i] = (struct reader){ .read = read };
		assert_ok(
			pthread_create(&readers[i].thread, NULL, read_until_stopped, &readers[i]));
	}
	for (u64 round = 0; round < MIN_ROUNDS || !all_have_read(); round++) {
		u32 start = random_below(RACED_BLOCKS);

		change(fixture.cache, start, 1 + random_below(RACED_BLOCKS - start));
	}
	WRITE_ONCE(stop, true);
	for (u32 i = 0; i < READERS; i++)
		assert_ok(pthread_join(readers[i].thread, NULL));
	for (u32 i = 0; i < READERS; i++)
		assert_int_equal(readers[i].wrong, 0);
	assert_int_equal(atomic_read(&races), 0);
}

/* It is never started: the sanitizer cannot follow the coroutines that are the core's threads. */
static void open_cache(void)
{
	assert_ok(fixture_format());
	assert_ok(fixture_open());
}

static void look_up(struct reader *reader, u64 block)
{
	struct gc_index *index = &fixture.cache->index;
	struct gc_lookup lookup;

	gc_lookup_begin(index, &lookup, block);
	if (!gc_lookup_advance(index, &lookup, block))
		return;
	WRITE_ONCE(reader->reads, reader->reads + 1);
	reader->wrong += lookup.extent.ssd != lookup.extent.origin + SSD_DISTANCE ||
			 gc_extent_end(&lookup.extent) > RACED_BLOCKS;
}

static void map_or_drop(struct gc_cache *cache, u32 start, u32 blocks)
{
	spin_lock_irq(&cache->lock);
	if (one_in(4))
		gc_map_drop(&cache->meta, start, start + blocks, GC_CLEAN_AND_DIRTY);
	else
		gc_map_insert(&cache->meta, start, (struct gc_run){ start + SSD_DISTANCE, blocks },
			      one_in(2) ? GC_DIRTY : 0, 0);
	spin_unlock_irq(&cache->lock);
}

TEST(lookup_without_the_lock_never_sees_half_a_change)
{
	open_cache();
	/* Then nothing is logged or freed, and the same blocks can be mapped again and again. */
	fixture.cache->ssd.state = GC_STATE_RETIRED;
	race(look_up, map_or_drop);
}

static void hit(struct reader *reader, u64 block)
{
	struct gc_user_request user = {
		.core = { .op = GC_READ, .sector = BLOCKS(block), .sectors = BLOCKS(1) },
	};
	struct gc_cache *cache = fixture.cache;

	if (gc_submit(cache, &user.core) != GC_REMAP || user.core.dev != GC_SSD)
		abort();
	reader->wrong +=
		content[user.core.dev_sector / GC_BLOCK_SECTORS - cache->ssd.data_start] != block;
	gc_remap_done(cache, &user.core, 0);
	WRITE_ONCE(reader->reads, reader->reads + 1);
}

/* In the place of a write, of its commit, and of the reclaimer. */
static void overwrite(struct gc_cache *cache, u32 start, u32 blocks)
{
	struct gc_run run = { 0, 0 };

	spin_lock_irq(&cache->lock);
	if (gc_journal_has_space(&cache->meta, blocks))
		run = gc_space_alloc(&cache->space, blocks);
	spin_unlock_irq(&cache->lock);
	for (u32 i = 0; i < run.blocks; i++)
		content[run.start + i] = start + i;

	spin_lock_irq(&cache->lock);
	if (run.blocks)
		gc_map_insert(&cache->meta, start, run, GC_DIRTY, 0);
	gc_journal_rotate(&cache->meta.journal);
	cache->pending.committed = cache->pending.head;
	spin_unlock_irq(&cache->lock);
	gc_pending_free_advance(&cache->pending);
}

TEST(block_is_written_before_a_hit_finds_it_and_reused_only_after)
{
	open_cache();
	overwrite(fixture.cache, 0, RACED_BLOCKS);
	race(hit, overwrite);
}
