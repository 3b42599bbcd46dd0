// SPDX-License-Identifier: GPL-2.0
/* Reboot, suspend and hibernation, of which dm tells its targets nothing. */
#include <linux/delay.h>
#include <linux/reboot.h>
#include <linux/suspend.h>

#include "volume.h"

/*
 * md marks an array clean once its writes have ended, from a thread of its own. Since Linux 6.19 it
 * no longer holds up a reboot for a second.
 */
#define MD_SETTLE_MS 1500

/*
 * A root device is never removed, and its writeback must not leave the array in mid-stripe. The
 * system's shutdown hook has normally paused it by now. This is for a reboot without one, and comes
 * second: md has the same priority, and was there first.
 */
static int on_reboot(struct notifier_block *block, unsigned long event, void *unused)
{
	gc_volumes_pause_writeback();
	if (gc_volumes_exist())
		msleep(MD_SETTLE_MS);
	return NOTIFY_DONE;
}

static int on_power_event(struct notifier_block *block, unsigned long event, void *unused)
{
	switch (event) {
	case PM_SUSPEND_PREPARE:
		gc_volumes_pause_writeback();
		break;
	case PM_POST_SUSPEND:
		gc_volumes_resume_writeback();
		break;
	case PM_HIBERNATION_PREPARE:
		/*
		 * The image would hold an index that the SSD has moved on from by the time it
		 * wakes.
		 */
		if (!gc_volumes_exist())
			break;
		DMERR("hibernation is refused while a cache is loaded; suspend to RAM instead");
		return notifier_from_errno(-EBUSY);
	}
	return NOTIFY_DONE;
}

static struct notifier_block reboot_notifier = { .notifier_call = on_reboot, .priority = INT_MAX };
static struct notifier_block power_notifier = { .notifier_call = on_power_event };

int gc_power_init(void)
{
	int error = register_reboot_notifier(&reboot_notifier);

	if (error)
		return error;
	error = register_pm_notifier(&power_notifier);
	if (error)
		unregister_reboot_notifier(&reboot_notifier);
	return error;
}

void gc_power_exit(void)
{
	unregister_pm_notifier(&power_notifier);
	unregister_reboot_notifier(&reboot_notifier);
}
