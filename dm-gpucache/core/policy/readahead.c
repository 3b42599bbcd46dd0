// SPDX-License-Identifier: GPL-2.0
#include "policy/readahead.h"

#define NEIGHBOURS 16u
#define DENSITY_WEIGHT 16u
#define DENSITY_ONE (NEIGHBOURS * DENSITY_WEIGHT * DENSITY_WEIGHT)
#define MIN_MISSED_WINDOWS 8u
#define CLEARED_PER_MISS 512u /* words */
/* So that unrelated windows that share a bit never look like a cluster that fits. */
#define BITS_PER_CACHE_WINDOW 32u

static u32 missed_bits(const struct gc_layout *layout)
{
	return round_up(layout->area[GC_AREA_DATA].blocks / GC_WINDOW_BLOCKS + 1, 2) *
	       BITS_PER_CACHE_WINDOW;
}

u64 gc_readahead_bytes(const struct gc_layout *layout)
{
	return missed_bits(layout) / 8;
}

bool gc_readahead_init(struct gc_readahead *readahead, const struct gc_layout *layout)
{
	readahead->missed_bits = missed_bits(layout);
	readahead->missed = gc_env_alloc(gc_readahead_bytes(layout));
	return readahead->missed;
}

/* The stream that @sector continues, or else the stalest. */
static struct gc_stream *stream_at(struct gc_readahead *readahead, u64 sector)
{
	struct gc_stream *stalest = readahead->streams;

	for (u32 i = 0; i < GC_STREAMS; i++) {
		if (readahead->streams[i].next_sector == sector)
			return &readahead->streams[i];
		if (readahead->streams[i].last_used < stalest->last_used)
			stalest = &readahead->streams[i];
	}
	return stalest;
}

bool gc_past_cutoff(struct gc_readahead *readahead, u64 sector)
{
	u64 cutoff = gc_setting(readahead->settings, GC_SET_SEQUENTIAL_CUTOFF_KB) * 2ull;
	const struct gc_stream *stream;

	lockdep_assert_held(readahead->lock);
	if (!cutoff)
		return false;
	stream = stream_at(readahead, sector);
	return stream->next_sector == sector && stream->sectors >= cutoff;
}

void gc_note_sequence(struct gc_readahead *readahead, u64 sector, u32 sectors)
{
	struct gc_stream *stream;

	lockdep_assert_held(readahead->lock);
	if (!gc_setting(readahead->settings, GC_SET_SEQUENTIAL_CUTOFF_KB))
		return;
	stream = stream_at(readahead, sector);
	if (stream->next_sector != sector)
		stream->sectors = 0;
	stream->sectors += sectors;
	stream->next_sector = sector + sectors;
	stream->last_used = ++readahead->stream_clock;
}

static bool was_missed(const struct gc_readahead *readahead, u64 window)
{
	u32 bit = window % readahead->missed_bits;

	return readahead->missed[bit / 64] >> bit % 64 & 1;
}

/* Begins anew once the bitmap is crowded. False while that takes more calls. */
static bool forget_if_crowded(struct gc_readahead *readahead)
{
	u32 words;

	if (readahead->missed_count >= 2 * readahead->missed_bits / BITS_PER_CACHE_WINDOW) {
		readahead->stale_words = readahead->missed_bits / 64;
		readahead->missed_count = 0;
		readahead->density = 0;
	}
	words = min_t(u32, readahead->stale_words, CLEARED_PER_MISS);
	readahead->stale_words -= words;
	memset(readahead->missed + readahead->stale_words, 0, words * sizeof(u64));
	return !readahead->stale_words;
}

static void note_missed(struct gc_readahead *readahead, u64 window)
{
	u32 bit = window % readahead->missed_bits, near = 0;

	for (u32 distance = 1; distance <= NEIGHBOURS / 2; distance++)
		near += was_missed(readahead, window - distance) +
			was_missed(readahead, window + distance);
	readahead->density +=
		near * DENSITY_WEIGHT - DIV_ROUND_UP(readahead->density, DENSITY_WEIGHT);
	readahead->missed[bit / 64] |= 1ull << bit % 64;
	readahead->missed_count++;
}

/*
 * The windows missed so far, divided by how densely they lie, estimate the area that is being read.
 * Reading around pays if the rest of that area fits the free space: all of it will then be hit.
 */
bool gc_worth_reading_around(struct gc_readahead *readahead, u64 block, u32 spare_blocks)
{
	u64 window = block / GC_WINDOW_BLOCKS, spare = spare_blocks / GC_WINDOW_BLOCKS;

	lockdep_assert_held(readahead->lock);
	/* Reading ahead would hide from the cut-off that a run is sequential. */
	if (!spare || !gc_setting(readahead->settings, GC_SET_READ_AROUND) ||
	    gc_setting(readahead->settings, GC_SET_SEQUENTIAL_CUTOFF_KB))
		return false;
	if ((readahead->stale_words || !was_missed(readahead, window)) &&
	    forget_if_crowded(readahead))
		note_missed(readahead, window);
	return readahead->missed_count >= MIN_MISSED_WINDOWS &&
	       (u64)readahead->missed_count * DENSITY_ONE <=
		       (readahead->missed_count + spare * 3 / 2) * readahead->density;
}
