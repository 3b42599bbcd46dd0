// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a program while the origin alone holds all of the volume's data, as a snapshot needs.
 * No setting or record changes on the way, so a power cut finds the cache as after a drain.
 */
#include <fcntl.h>
#include <unistd.h>

#include "blockdev/layers.h"
#include "cache/stall.h"
#include "ctl.h"
#include "freeze.h"
#include "ops/drain.h"
#include "registry/snapshots.h"

#define EXIT_TIMED_OUT 124
#define MAX_ROUNDS 5

/* From the highest device above the volume to the lowest beneath its origin. */
static struct device_list whole_stack(const struct volume *volume)
{
	struct device_list stack = layers_above(volume->info.number);
	struct device_list below = layers_below(volume->origin);

	for (size_t i = 0; i < below.count; i++)
		layers_add(&stack, below.devices[i]);
	free(below.devices);
	layers_sort(&stack);
	return stack;
}

static bool find_cache(dev_t device, struct volume *volume)
{
	char name[130];

	return !strcmp(layers_target_type(device).text, "gpucache") &&
	       sysfs_read(device, "dm/name", name, sizeof(name)) && !volume_query(name, volume);
}

static int drain_if_cache(dev_t device)
{
	struct volume volume;

	if (!find_cache(device, &volume))
		return 0;
	if (stall_refuse(&volume))
		return -1;
	if (volume.status.state == GC_STATE_SSD_FAILED)
		return cli_fail("the SSD of %s has failed; gcache_stat says what to do",
				volume.info.name);
	if (volume.status.stat[GC_WRITEBACK_PAUSED] && volume.status.stat[GC_DIRTY_BYTES])
		return cli_fail("the writeback of %s is paused; gcache_stat says what to do",
				volume.info.name);
	return volume.status.stat[GC_DIRTY_BYTES] ? drain_volume(&volume) : 0;
}

static int flush(dev_t device)
{
	int fd = open(sysfs_node(device).text, O_RDONLY | O_CLOEXEC);
	int result =
		fd < 0 || fsync(fd) ? cli_fail("cannot flush %s: %m", sysfs_path(device).text) : 0;

	if (fd >= 0)
		close(fd);
	return result;
}

/* Caches above and beneath this one hold dirty data too, and each device has a page cache. */
static int bring_home(const struct volume *volume, const struct users *users)
{
	struct device_list stack = whole_stack(volume);
	int result = 0;

	for (size_t i = 0; i < stack.count && !result; i++) {
		dev_t device = stack.devices[i];

		if (layers_include(&users->devices, device) && !sysfs_number(device, "ro") &&
		    sysfs_number(device, "size"))
			result = flush(device);
		result = result ?: drain_if_cache(device);
	}
	free(stack.devices);
	return result ?: volume->info.read_only ? 0 : flush(volume->origin);
}

static int require_all_running(const struct volume *volume)
{
	struct device_list stack = whole_stack(volume);
	int result = 0;

	for (size_t i = 0; i < stack.count && !result; i++)
		if (sysfs_number(stack.devices[i], "dm/suspended"))
			result = cli_fail("%s is suspended; run 'dmsetup resume' on it",
					  sysfs_path(stack.devices[i]).text);
	free(stack.devices);
	return result;
}

/* Most of the work, while users can still write. */
static int prepare(const struct volume *volume)
{
	struct users users = {};
	int result = require_all_running(volume) ?: users_find(volume, &users);

	for (size_t i = 0; i < users.count && !result; i++)
		if (syncfs(users.filesystems[i].fd))
			result = cli_fail("cannot sync %s: %m", users.filesystems[i].path);
	result = result ?: bring_home(volume, &users);
	users_close(&users);
	return result;
}

/* The block layer's count, which reset-stats leaves alone and a detached volume has too. */
static u64 sectors_written(const struct volume *volume)
{
	u64 sectors = 0;
	char line[400];

	if (sysfs_read(volume->info.number, "stat", line, sizeof(line)))
		sscanf(line, "%*u %*u %*u %*u %*u %*u %llu", &sectors);
	return sectors;
}

/* Returns the program's exit code, or -1. Sets @whole if no write has come since the last drain. */
static int run_frozen(const struct control *control, struct freeze *freeze, bool *whole)
{
	const struct volume *volume = &control->volume;
	int code, rounds = 0;
	u64 written;

	/* The first round writes what the layers above still hold, and that counts as writes. */
	do {
		if (rounds++ == MAX_ROUNDS)
			return cli_fail(
				"%s is still being written to, though its filesystems are frozen; stop what uses it directly",
				volume->info.name);
		written = sectors_written(volume);
		if (bring_home(volume, freeze->users) || cli_interrupted())
			return -1;
	} while (sectors_written(volume) != written);
	code = freeze_run(freeze, control->operands);
	*whole = sectors_written(volume) == written;
	return code;
}

static int quiesce(struct control *control, const struct users *users)
{
	const char *name = control->volume.info.name;
	struct freeze freeze;
	bool whole = false, expired;
	int code = freeze_begin(&freeze, users, control->timeout) ?:
			   run_frozen(control, &freeze, &whole);

	expired = code < 0 && freeze_expired(&freeze);
	if (freeze_end(&freeze))
		return -1;
	if (expired) {
		cli_error(
			"the time limit of %u s has passed, so %s is thawed; do not trust what '%s' has made, and raise --timeout if it needs longer",
			control->timeout, name, *control->operands);
		return EXIT_TIMED_OUT;
	}
	if (code < 0)
		return cli_interrupted() ? cli_fail("interrupted; %s is thawed", name) : -1;
	if (whole)
		return code;
	cli_error(
		"something wrote to %s while '%s' ran, so a snapshot of its origin may not be whole",
		name, *control->operands);
	return code ?: -1;
}

int ctl_quiesce(struct control *control)
{
	const struct volume *volume = &control->volume;
	struct snapshots before, after = {};
	struct users users = {};
	int code;

	if (prepare(volume))
		return -1;
	before = snapshots_of(volume->origin);
	/* The drain may have taken hours, so the mounts are looked up again. */
	code = users_find(volume, &users) ?: quiesce(control, &users);
	users_close(&users);
	/* A program that was cut short may have left the origin so. */
	if (code)
		require_all_running(volume);
	else
		after = snapshots_of(volume->origin);
	/* If that fails, gcache_stat warns of a snapshot that is sound. */
	snapshots_record_whole(&before, &after, volume->info.name);
	free(before.list);
	free(after.list);
	control->exit_code = code;
	return code < 0 ? -1 : 0;
}
