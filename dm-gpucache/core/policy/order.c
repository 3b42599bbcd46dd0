// SPDX-License-Identifier: GPL-2.0
#include "policy/order.h"

#define MARKS_PER_CACHE 1024u
#define MIN_SPACING 32u
/* Enough for any pass that the admission samples could take for an epoch. */
#define MARKS (16 * MARKS_PER_CACHE)
/* Marks are skipped where data has been cached or deleted since. */
#define MAX_STEP 16u
#define MAY_BE_REPEATING 4u
#define REPEATING 32u

u64 gc_order_bytes(void)
{
	return MARKS * sizeof(u16);
}

bool gc_order_init(struct gc_order *order, const struct gc_layout *layout)
{
	u32 spacing = layout->area[GC_AREA_DATA].blocks / MARKS_PER_CACHE;

	order->shift = ilog2(max_t(u32, spacing * 3 / 2, MIN_SPACING));
	order->marks = gc_env_alloc(gc_order_bytes());
	return order->marks;
}

static bool follows(u16 mark, u16 earlier)
{
	return (u16)(mark - earlier - 1) < MAX_STEP;
}

/* A mark is compared with two before it, since other reads come in between. */
void gc_order_note_miss(struct gc_order *order, u64 start, u32 blocks)
{
	u64 number = (start + blocks - 1) >> order->shift;
	u16 *mark = &order->marks[number % MARKS];

	lockdep_assert_held(order->lock);
	if (number << order->shift < start)
		return;
	if (*mark && (follows(*mark, order->recent[0]) || follows(*mark, order->recent[1])))
		order->in_order += order->in_order < 2 * REPEATING;
	else
		order->in_order -= min_t(u32, order->in_order, 2);
	order->recent[1] = order->recent[0];
	order->recent[0] = *mark;
	*mark = ++order->count;
}

bool gc_order_repeats(const struct gc_order *order)
{
	lockdep_assert_held(order->lock);
	return order->in_order >= REPEATING;
}

bool gc_order_may_repeat(const struct gc_order *order)
{
	lockdep_assert_held(order->lock);
	return order->in_order >= MAY_BE_REPEATING;
}
