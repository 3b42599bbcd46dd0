// SPDX-License-Identifier: GPL-2.0
/* What gcache_create and gcache_release do in the initramfs is recorded once /etc is there. */
#include "assemble.h"
#include "registry/seen.h"

static bool lacks_record(const struct volume *volume)
{
	struct origin_record record;

	return !volume->detached && !records_find(volume->status.uuid, &record);
}

static bool lacks_retirement(const struct volume *volume, struct discovery *discovery)
{
	return volume->detached && discovery_run(volume->info.name, discovery) &&
	       discovery->listed && records_match(&discovery->record, volume->origin) &&
	       !(discovery->record.flags & (ORIGIN_RETIRED | ORIGIN_DETACHED));
}

static int enter(const struct volume *volume)
{
	struct device ssd, origin;
	struct gc_super super;

	if (!discovery_read_super(volume->ssd, &super))
		return cli_fail("cannot read the SSD of %s", volume->info.name);
	device_from_number(&ssd, volume->ssd);
	device_from_number(&origin, volume->origin);
	return records_enter(&super, volume->info.name, &ssd, &origin, NULL);
}

/* The initramfs has older notes than the system, and a cache that it loads gets no watcher. */
static void note_state(const struct volume *volume)
{
	struct gc_super super;

	if (volume->detached || volume->status.state != GC_STATE_OK)
		return;
	if (discovery_read_super(volume->ssd, &super) && discovery_is_old_copy(volume->ssd, &super))
		cli_warn(
			"%s was loaded from an old copy of its cache, and lacks newer data; run fsck on it",
			volume->info.name);
	seen_note_volume(volume);
}

int reconcile(const struct volume *volume)
{
	struct discovery discovery;
	struct volume now;
	int result = 0;

	if (records_in_initramfs())
		return 0;
	note_state(volume);
	if (!lacks_record(volume) && !lacks_retirement(volume, &discovery))
		return 0;
	/* Another tool may be half-way through a change. */
	volume_lock_all();
	if (volume_query(volume->info.name, &now))
		return 0;
	if (lacks_record(&now))
		result = enter(&now);
	else if (lacks_retirement(&now, &discovery))
		result = records_retire(discovery.record.uuid, UINT64_MAX, NULL);
	records_announce();
	return result;
}
