// SPDX-License-Identifier: GPL-2.0
/* Retires a failed SSD, as gcache_watch does, whatever the operator is in the middle of. */
#include "oracle.h"
#include "sim.h"

static struct gc_event change;

void monitor_notify(struct gc_backend *backend __maybe_unused)
{
	gc_event_signal(&change);
}

static void retire(bool discard_dirty)
{
	char *words[] = { "retire", "discard_dirty" }, reply[256];
	struct span volume = { 0, volume_sectors() };
	u32 began = tick();
	int error;

	narrate("retire%s", discard_dirty ? " discard_dirty" : "");
	tally[TALLY_RETIREMENTS]++;
	/* What replaced the last dirty data may still be in the origin's write cache. */
	mirror_flush(&world.disk[GC_ORIGIN], tick());
	world.retired = true;
	world_aim_cut(2, 30);
	if (discard_dirty) {
		oracle_write_began(volume, began, UNSPECIFIED);
		oracle_write_ended(volume, began, FAILED);
	}
	/* Not preempted, as device mapper would keep the cache from being closed meanwhile. */
	world.inspecting = true;
	error = gc_message(world.cache, 1 + discard_dirty, words, reply, sizeof(reply));
	world.inspecting = false;
	check(!error, "retire is refused: %s", reply);
	world.retired_at = tick();
}

static bool ssd_has_failed(struct gc_status *status)
{
	if (!world.cache || !world.recovered)
		return false;
	get_status(status);
	return status->state == GC_STATE_SSD_FAILED;
}

static void watch(void *unused __maybe_unused)
{
	bool gives_up_data = one_in(4);
	struct gc_status status;

	for (;;) {
		if (!ssd_has_failed(&status))
			gc_event_wait(&change);
		else if (one_in(2) && (gives_up_data || !status.stat[GC_DIRTY_BYTES]))
			retire(status.stat[GC_DIRTY_BYTES]);
		else
			gc_event_wait_ms(&change, random_magnitude(20000));
	}
}

void monitor_boot(void)
{
	gc_event_init(&change);
	if (world.faulty && !one_in(4))
		start_thread("monitor", watch, NULL);
}
