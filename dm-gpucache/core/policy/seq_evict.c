// SPDX-License-Identifier: GPL-2.0
#include "policy/seq_evict.h"
#include "policy/policy.h"

#define WINDOWS 16u
#define CLUSTER_BLOCKS 64u
#define SLOTS_PER_CALL 2048u
#define STEPS_PER_CALL 256u
/* Bounds the cost of scans that find little, as when most data is dirty or hot. */
#define SCAN_TICKS 4u

static u32 window_clusters(const struct gc_layout *layout)
{
	return DIV_ROUND_UP(layout->area[GC_AREA_DATA].blocks, WINDOWS * CLUSTER_BLOCKS);
}

static u32 list_capacity(const struct gc_layout *layout)
{
	return 2 * (gc_base_extents(layout) / WINDOWS) + 1;
}

u64 gc_seq_evict_bytes(const struct gc_layout *layout)
{
	return window_clusters(layout) * sizeof(u32) +
	       list_capacity(layout) * sizeof(struct gc_listed);
}

bool gc_seq_evict_init(struct gc_seq_evict *seq_evict, const struct gc_layout *layout)
{
	seq_evict->window_clusters = window_clusters(layout);
	seq_evict->cluster = seq_evict->window_clusters;
	seq_evict->window_start = (WINDOWS - 1) * seq_evict->window_clusters;
	seq_evict->began = -SCAN_TICKS;
	seq_evict->capacity = list_capacity(layout);
	seq_evict->lists = gc_env_alloc(seq_evict->window_clusters * sizeof(u32));
	seq_evict->entries = gc_env_alloc(seq_evict->capacity * sizeof(struct gc_listed));
	return seq_evict->lists && seq_evict->entries;
}

void gc_seq_evict_destroy(struct gc_seq_evict *seq_evict)
{
	gc_env_free(seq_evict->lists);
	gc_env_free(seq_evict->entries);
}

static u32 cluster_of(const struct gc_seq_evict *seq_evict, const struct gc_extent *extent)
{
	return extent->ssd / CLUSTER_BLOCKS - seq_evict->window_start;
}

static bool may_go(const struct gc_policy *policy, const struct gc_extent *extent)
{
	return gc_evictable(extent) && !gc_policy_in_use(policy, extent) &&
	       READ_ONCE(extent->hits) <= 1;
}

static void begin_scan(struct gc_seq_evict *seq_evict, u32 now)
{
	seq_evict->window_start = (seq_evict->window_start + seq_evict->window_clusters) %
				  (WINDOWS * seq_evict->window_clusters);
	seq_evict->used = 0;
	seq_evict->scanned = 0;
	seq_evict->cluster = 0;
	seq_evict->began = now;
	seq_evict->scanning = true;
}

static void scan(struct gc_seq_evict *seq_evict, const struct gc_index *index)
{
	u32 last = min_t(u32, seq_evict->scanned + SLOTS_PER_CALL, index->high_water);

	for (u32 slot = seq_evict->scanned + 1; slot <= last; slot++) {
		u32 cluster = cluster_of(seq_evict, gc_slot(index, slot));

		if (cluster >= seq_evict->window_clusters || !gc_evictable(gc_slot(index, slot)) ||
		    seq_evict->used + 1 == seq_evict->capacity)
			continue;
		seq_evict->entries[++seq_evict->used] =
			(struct gc_listed){ slot, seq_evict->lists[cluster] };
		seq_evict->lists[cluster] = seq_evict->used;
	}
	seq_evict->scanned = last;
	seq_evict->scanning = last < index->high_water;
}

static struct gc_extent *next_listed(struct gc_policy *policy)
{
	struct gc_seq_evict *seq_evict = &policy->seq_evict;

	for (u32 i = 0; i < STEPS_PER_CALL && seq_evict->cluster < seq_evict->window_clusters;
	     i++) {
		u32 *list = &seq_evict->lists[seq_evict->cluster];
		struct gc_extent *extent;

		if (!*list) {
			seq_evict->cluster++;
			continue;
		}
		extent = gc_slot(policy->index, seq_evict->entries[*list].slot);
		*list = seq_evict->entries[*list].next;
		if (cluster_of(seq_evict, extent) == seq_evict->cluster && may_go(policy, extent))
			return extent;
	}
	return NULL;
}

struct gc_extent *gc_seq_evict_next(struct gc_policy *policy)
{
	struct gc_seq_evict *seq_evict = &policy->seq_evict;
	u32 now = policy->clock;

	lockdep_assert_held(policy->lock);
	if (seq_evict->cluster == seq_evict->window_clusters && policy->space->long_run_wanted &&
	    now - seq_evict->began >= SCAN_TICKS) {
		policy->space->long_run_wanted = false;
		begin_scan(seq_evict, now);
	}
	if (seq_evict->scanning)
		scan(seq_evict, policy->index);
	return seq_evict->scanning ? NULL : next_listed(policy);
}
