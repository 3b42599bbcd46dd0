// SPDX-License-Identifier: GPL-2.0
/* What becomes of pins while nobody asks. */
#include <unistd.h>

#include "lease.h"
#include "pinfile.h"
#include "pinlock.h"
#include "warm.h"

static bool takes_messages(const struct volume *volume)
{
	return !volume->detached && volume->status.state == GC_STATE_OK && !volume->info.suspended;
}

/* Returns whether it has pins that end by themselves. */
static bool release_in(const struct volume *volume)
{
	struct pinlist list = pinlist_read(volume->status.uuid);
	bool leased = false, ended = false;

	for (size_t i = 0; i < list.count; i++) {
		leased |= list.pins[i].until || *list.pins[i].process;
		ended |= lease_has_ended(&list.pins[i]);
	}
	free(list.pins);
	if (ended && takes_messages(volume) && pinlock_try()) {
		pins_release_ended(volume);
		pinlock_release();
	}
	return leased;
}

enum upkeep upkeep_release(void)
{
	struct volume_list list = {};
	enum upkeep next = volume_list(&list) || list.count ? UPKEEP_IDLE : UPKEEP_NO_CACHE;

	for (size_t i = 0; i < list.count; i++)
		if (!list.volumes[i].detached && release_in(&list.volumes[i]))
			next = UPKEEP_LEASES;
	free(list.volumes);
	return next;
}

/* The volume's blocks are the same with any SSD, so the path need not even be mounted. */
static int restore_pin(const struct pin *pin, const struct blockset *blocks, void *volume)
{
	struct group group = { .volume = volume, .pinning = true };
	char path[PATH_MAX];

	blockset_add_all(&group.wanted, blocks);
	/* Preparing releases the pins that have ended, and this may be one. */
	if ((load_prepare(&group) || (!lease_has_ended(pin) && load_group(&group))) &&
	    !lease_has_ended(pin)) {
		TEXT_COPY(path, pin->path);
		text_make_harmless(path, false);
		cli_warn("%s is not pinned whole on the new SSD", path);
	}
	blockset_clear(&group.wanted);
	blockset_clear(&group.plan);
	blockset_clear(&group.kept);
	blockset_clear(&group.arriving);
	blockset_clear(&group.owned);
	return cli_interrupted() ? -1 : 0;
}

void upkeep_restore(void)
{
	struct volume_list list = {};

	volume_list(&list);
	for (size_t i = 0; i < list.count; i++) {
		struct volume *volume = &list.volumes[i];
		struct pinlist_name mark = pinlist_restore_mark(volume->status.uuid);

		if (!takes_messages(volume) || access(mark.text, F_OK) || pinlock_take())
			continue;
		pinfile_each(volume, restore_pin, volume);
		if (!cli_interrupted())
			unlink(mark.text);
		pinlock_release();
	}
	free(list.volumes);
}
