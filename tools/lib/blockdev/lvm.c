// SPDX-License-Identifier: GPL-2.0
#include "blockdev/lvm.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "blockdev/topology.h"
#include "util/cli.h"

#define HELPER "/usr/lib/gpucache/tell-lvm"
#define ID_LENGTH 32

/* Unless @output is -1, it takes standard output, and errors are not shown. */
static bool run(const char *const *arguments, int output)
{
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	if (output >= 0) {
		posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
		posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	}
	if (!posix_spawnp(&child, *arguments, &actions, NULL, (char *const *)arguments, environ))
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	posix_spawn_file_actions_destroy(&actions);
	return !status;
}

bool lvm_is_told(void)
{
	return !secure_getenv("GCACHE_ORIGINS") && !access(HELPER, X_OK);
}

bool lvm_has_devices_file(void)
{
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	bool has = run((const char *const[]){ "lvm", "lvmdevices", NULL }, null);

	close(null);
	return has;
}

void lvm_list_volumes(void)
{
	/* At boot, a unit does this once the volume is there. */
	if (!lvm_is_told() || (getenv("GCACHE_ASSEMBLING") && !access("/run/systemd/system", F_OK)))
		return;
	if (!run((const char *const[]){ HELPER, "--devices-only", NULL }, -1))
		cli_warn(HELPER " failed, so LVM may use the bare origin; run it again");
}

/* Thin snapshots are seldom active, so only LVM knows of them. */
static bool list_snapshots(dev_t volume, char *names, size_t size)
{
	char uuid[130], selection[80];
	const char *id;
	ssize_t length = 0;
	int output;

	/* The volume group's id comes first. */
	sysfs_read(volume, "dm/uuid", uuid, sizeof(uuid));
	id = text_after(uuid, "LVM-");
	if (!id || strlen(id) < 2 * ID_LENGTH)
		return false;
	id += ID_LENGTH;
	snprintf(selection, sizeof(selection), "origin_uuid=%.6s-%.4s-%.4s-%.4s-%.4s-%.4s-%.6s", id,
		 id + 6, id + 10, id + 14, id + 18, id + 22, id + 26);
	output = memfd_create("lvs", MFD_CLOEXEC);
	if (output < 0)
		return false;
	if (run((const char *const[]){ "lvm", "lvs", "--readonly", "--noheadings", "--rows", "-o",
				       "lv_full_name", "--select", selection, NULL },
		output))
		length = pread(output, names, size - 1, 0);
	close(output);
	names[length > 0 ? length : 0] = '\0';
	names[strcspn(names, "\n")] = '\0';
	return names[strspn(names, " ")];
}

void lvm_warn_of_snapshots(const char *name, const struct device *origin)
{
	dev_t volume = topology_logical_volume(origin->number);
	struct device_path path;
	char names[512];

	if (!volume)
		return;
	path = sysfs_path(volume);
	cli_warn("%s is a logical volume. A snapshot of it is taken beneath the cache: it mounts\n"
		 "cleanly, and can lack files that were synced. Take each one like this:\n"
		 "  gcache_ctl %s quiesce -- lvcreate --snapshot ...",
		 path.text, name);
	if (list_snapshots(volume, names, sizeof(names)))
		cli_warn("%s has snapshots already: %s\n"
			 "Change the job that takes them, and merge none while there is a cache.",
			 path.text, names + strspn(names, " "));
}
