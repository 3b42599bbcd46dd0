// SPDX-License-Identifier: GPL-2.0
#include "policy/seq_evict.h"
#include "policy/policy.h"

#define BANDS 16u
#define PLOT_BLOCKS 64u
#define SLOTS_PER_CALL 2048u
#define STEPS_PER_CALL 256u
/* Bounds the cost of surveys that find little, as when most data is dirty or hot. */
#define SURVEY_TICKS 4u
/* What was read this lately may yet turn out to be hot. */
#define YOUNG_TICKS (GC_TICKS_PER_CACHE / 8)

static u32 band_plots(const struct gc_layout *layout)
{
	return DIV_ROUND_UP(layout->area[GC_AREA_DATA].blocks, BANDS * PLOT_BLOCKS);
}

static u32 list_capacity(const struct gc_layout *layout)
{
	return 2 * (layout->extents / BANDS) + 1;
}

u64 gc_clearing_bytes(const struct gc_layout *layout)
{
	return band_plots(layout) * sizeof(u32) + list_capacity(layout) * sizeof(struct gc_listed);
}

bool gc_clearing_init(struct gc_clearing *clearing, const struct gc_layout *layout)
{
	clearing->band_plots = band_plots(layout);
	clearing->plot = clearing->band_plots;
	clearing->band_start = (BANDS - 1) * clearing->band_plots;
	clearing->began = -SURVEY_TICKS;
	clearing->capacity = list_capacity(layout);
	clearing->lists = gc_env_alloc(clearing->band_plots * sizeof(u32));
	clearing->entries = gc_env_alloc(clearing->capacity * sizeof(struct gc_listed));
	return clearing->lists && clearing->entries;
}

void gc_clearing_destroy(struct gc_clearing *clearing)
{
	gc_env_free(clearing->lists);
	gc_env_free(clearing->entries);
}

static u32 plot_of(const struct gc_clearing *clearing, const struct gc_extent *extent)
{
	return extent->ssd / PLOT_BLOCKS - clearing->band_start;
}

static bool may_go(const struct gc_policy *policy, const struct gc_extent *extent)
{
	return gc_evictable(extent) && !gc_policy_is_hot(policy, extent) &&
	       (!READ_ONCE(extent->hits) ||
		policy->clock - READ_ONCE(extent->stamp) >= YOUNG_TICKS);
}

static void begin_survey(struct gc_clearing *clearing, u32 now)
{
	clearing->band_start =
		(clearing->band_start + clearing->band_plots) % (BANDS * clearing->band_plots);
	clearing->used = 0;
	clearing->surveyed = 0;
	clearing->plot = 0;
	clearing->began = now;
	clearing->surveying = true;
}

static void survey(struct gc_clearing *clearing, const struct gc_index *index)
{
	u32 last = min_t(u32, clearing->surveyed + SLOTS_PER_CALL, index->high_water);

	for (u32 slot = clearing->surveyed + 1; slot <= last; slot++) {
		u32 plot = plot_of(clearing, &index->slots[slot]);

		if (plot >= clearing->band_plots || !gc_evictable(&index->slots[slot]) ||
		    clearing->used + 1 == clearing->capacity)
			continue;
		clearing->entries[++clearing->used] =
			(struct gc_listed){ slot, clearing->lists[plot] };
		clearing->lists[plot] = clearing->used;
	}
	clearing->surveyed = last;
	clearing->surveying = last < index->high_water;
}

static struct gc_extent *next_listed(struct gc_policy *policy)
{
	struct gc_clearing *clearing = &policy->clearing;

	for (u32 i = 0; i < STEPS_PER_CALL && clearing->plot < clearing->band_plots; i++) {
		u32 *list = &clearing->lists[clearing->plot];
		struct gc_extent *extent;

		if (!*list) {
			clearing->plot++;
			continue;
		}
		extent = &policy->index->slots[clearing->entries[*list].slot];
		*list = clearing->entries[*list].next;
		if (plot_of(clearing, extent) == clearing->plot && may_go(policy, extent))
			return extent;
	}
	return NULL;
}

struct gc_extent *gc_clearing_next(struct gc_policy *policy)
{
	struct gc_clearing *clearing = &policy->clearing;
	u32 now = policy->clock;

	if (clearing->plot == clearing->band_plots && policy->space->long_run_wanted &&
	    now - clearing->began >= SURVEY_TICKS) {
		policy->space->long_run_wanted = false;
		begin_survey(clearing, now);
	}
	if (clearing->surveying)
		survey(clearing, policy->index);
	return clearing->surveying ? NULL : next_listed(policy);
}
