// SPDX-License-Identifier: GPL-2.0
#include "policy/stream.h"

/* Large samples in a shuffled order follow one another now and then, but hardly twice. */
#define MIN_REQUESTS 2u

static bool is_long(const struct gc_stream *stream)
{
	return stream->requests >= MIN_REQUESTS && stream->sectors >= GC_BOUNDARY_SECTORS;
}

/* It may skip a little, as between files, or miss again what was fetched for it. */
static bool continues(const struct gc_stream *stream, u64 sector)
{
	u64 gap = min_t(u64, stream->sectors / 4, GC_BOUNDARY_SECTORS);

	return sector > stream->asked && sector <= stream->next + gap;
}

static struct gc_stream *find(struct gc_streams *streams, u64 sector)
{
	for (u32 i = 0; i < GC_STREAMS; i++)
		if (continues(&streams->table[i], sector))
			return &streams->table[i];
	return NULL;
}

static struct gc_stream *stalest(struct gc_streams *streams)
{
	struct gc_stream *found = streams->table;

	for (u32 i = 1; i < GC_STREAMS; i++)
		if (streams->table[i].last_used < found->last_used)
			found = &streams->table[i];
	return found;
}

struct gc_stream *gc_stream_at(struct gc_streams *streams, u64 sector)
{
	struct gc_stream *stream = find(streams, sector);

	lockdep_assert_held(streams->lock);
	if (!stream) {
		stream = stalest(streams);
		*stream = (struct gc_stream){ .next = sector };
	}
	stream->asked = sector;
	return stream;
}

void gc_stream_advance(struct gc_streams *streams, struct gc_stream *stream, u64 end)
{
	lockdep_assert_held(streams->lock);
	if (end > stream->next) {
		stream->sectors += end - max_t(u64, stream->next, stream->asked);
		stream->next = end;
	}
	stream->requests += stream->requests < MIN_REQUESTS;
	stream->last_used = ++streams->clock;
}

/* No more than it has read, which bounds what is wasted at its end. */
u32 gc_stream_prefetch(const struct gc_streams *streams, const struct gc_stream *stream, u32 budget)
{
	u32 sharing = 1;

	lockdep_assert_held(streams->lock);
	if (!is_long(stream))
		return 0;
	for (u32 i = 0; i < GC_STREAMS; i++)
		sharing += is_long(&streams->table[i]) &&
			   streams->table[i].last_used > stream->last_used;
	return min_t(u64, stream->sectors / GC_BLOCK_SECTORS,
		     min_t(u32, budget / sharing, GC_PREFETCH_BLOCKS));
}

bool gc_past_cutoff(struct gc_streams *streams, u64 sector)
{
	u64 cutoff = gc_setting(streams->settings, GC_SET_SEQUENTIAL_CUTOFF_KB) * 2ull;
	const struct gc_stream *stream = cutoff ? find(streams, sector) : NULL;

	lockdep_assert_held(streams->lock);
	return stream && stream->sectors >= cutoff;
}

/* Only the cut-off cares, and small writes have no time to spare. */
void gc_stream_note_write(struct gc_streams *streams, u64 sector, u32 sectors)
{
	if (gc_setting(streams->settings, GC_SET_SEQUENTIAL_CUTOFF_KB))
		gc_stream_advance(streams, gc_stream_at(streams, sector), sector + sectors);
}
