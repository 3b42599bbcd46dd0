/* SPDX-License-Identifier: GPL-2.0 */
/* Bios from above, as the core's requests. */
#ifndef GC_BIO_H
#define GC_BIO_H

#include "snapshot.h"
#include "volume.h"

/* dm's per-bio data. */
struct gc_bio {
	struct gc_request request;
	struct bvec_iter data; /* as it came: a remap uses up the bio's own */
	struct bvec_iter copied; /* where the last copy ended, since the next one starts there */
	struct gc_backlog *backlog; /* that it is in, or NULL */
	u64 started_ns; /* 0 unless it is in the sample of latencies */
	u8 job; /* its slot; see jobs.h */
	u8 generation; /* of a remap; see stall.h */
	bool ended_by_core;
	bool remapped_to_ssd;
	struct gc_snapshot snapshot;
};

static inline struct gc_bio *gc_bio_of(struct gc_request *request)
{
	return container_of(request, struct gc_bio, request);
}

static inline struct bio *gc_dm_bio(struct gc_bio *io)
{
	return dm_bio_from_per_bio_data(io, sizeof(*io));
}

void gc_bios_init(struct gc_volume *volume);
int gc_bio_map(struct gc_volume *volume, struct bio *bio);
int gc_bio_end(struct gc_volume *volume, struct bio *bio, blk_status_t status);

#endif
