/* SPDX-License-Identifier: GPL-2.0 */
/* Notices sequential runs and clustered misses. Under the cache's lock. */
#ifndef GC_READAHEAD_H
#define GC_READAHEAD_H

#include "format/ondisk.h"

#define GC_STREAMS 16u
/* What is read around a miss: what an array transfers in the time of a seek or two. */
#define GC_WINDOW_BLOCKS 1024u

struct gc_stream {
	u64 next_sector;
	u64 sectors;
	u64 last_used;
};

struct gc_readahead {
	spinlock_t *lock;
	const struct gc_settings *settings;
	struct gc_stream streams[GC_STREAMS];
	u64 stream_clock;
	u64 *missed; /* a bit for each window, by its number modulo the size */
	u32 missed_bits;
	u32 missed_count;
	u32 stale_words; /* at its start, and yet to be cleared */
	u32 density; /* a moving average of how many of a miss's neighbours were missed too */
};

u64 gc_readahead_bytes(const struct gc_layout *layout);
bool gc_readahead_init(struct gc_readahead *readahead, const struct gc_layout *layout);

/* Whether I/O at @sector continues a run that is past the sequential cut-off. */
bool gc_past_cutoff(struct gc_readahead *readahead, u64 sector);
void gc_note_sequence(struct gc_readahead *readahead, u64 sector, u32 sectors);
/* Told of each admitted miss: whether to read the rest of its window. */
bool gc_worth_reading_around(struct gc_readahead *readahead, u64 block, u32 spare_blocks);

#endif
