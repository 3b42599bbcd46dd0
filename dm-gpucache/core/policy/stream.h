/* SPDX-License-Identifier: GPL-2.0 */
/* Tells sequential runs from seeks, however they are interleaved. Under the cache's lock. */
#ifndef GC_STREAM_H
#define GC_STREAM_H

#include "format/ondisk.h"

#define GC_STREAMS 64u
/* The most that is prefetched at once: an array then seeks for a quarter of its time. */
#define GC_PREFETCH_BLOCKS 2048u

struct gc_stream {
	u64 asked; /* the sector at which its last request began */
	u64 next; /* and that up to which it has been fetched */
	u64 sectors;
	u64 last_used;
	u32 requests;
};

struct gc_streams {
	spinlock_t *lock;
	const struct gc_settings *settings;
	u64 clock;
	struct gc_stream table[GC_STREAMS];
};

/* The stream that I/O at @sector continues, or else a new one. gc_stream_advance() must follow. */
struct gc_stream *gc_stream_at(struct gc_streams *streams, u64 sector);
/* It has now been read or written up to the sector @end. */
void gc_stream_advance(struct gc_streams *streams, struct gc_stream *stream, u64 end);
/* How many blocks to prefetch for it, if all streams share @budget. */
u32 gc_stream_prefetch(const struct gc_streams *streams, const struct gc_stream *stream,
		       u32 budget);

/* Whether I/O at @sector continues a run that is past the sequential cut-off. */
bool gc_past_cutoff(struct gc_streams *streams, u64 sector);
void gc_stream_note_write(struct gc_streams *streams, u64 sector, u32 sectors);

#endif
