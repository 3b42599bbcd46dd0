// SPDX-License-Identifier: GPL-2.0
#include "users.h"

#include <fcntl.h>
#include <libmount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blockdev/layers.h"
#include "blockdev/topology.h"
#include "blockdev/writers.h"

static bool holds_path(const struct volume *volume, const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	bool held = fd >= 0 && topology_holds_file(fd, volume->info.number);

	if (fd >= 0)
		close(fd);
	return held;
}

static int refuse_system_folders(const struct volume *volume)
{
	static const char *const folders[] = { "/etc", "/etc/lvm", "/run",    "/run/lock",
					       "/var", "/var/lib", "/var/log" };
	const char *name = volume->info.name;

	if (holds_path(volume, "/"))
		return cli_fail(
			"%s holds the root filesystem. While that is frozen, whatever writes to it hangs: LVM, the system's log, and any login that could thaw it.\n"
			"Use 'gcache_ctl %s mode thru' instead, in which the origin has every synced write.",
			name, name);
	for (size_t i = 0; i < CLI_COUNT(folders); i++)
		if (holds_path(volume, folders[i]))
			return cli_fail(
				"%s holds %s, which LVM and the system write to, so they would hang while it is frozen.\n"
				"Use 'gcache_ctl %s mode thru' instead, in which the origin has every synced write.",
				name, folders[i], name);
	return 0;
}

static int refuse_own_output(const struct volume *volume)
{
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (topology_holds_file(fd, volume->info.number))
			return cli_fail(
				"standard %s is a file on %s, so a write to it would hang during the freeze; send it elsewhere",
				fd == STDOUT_FILENO ? "output" : "error", volume->info.name);
	return 0;
}

/* 0 unless @path is a block device. */
static dev_t device_at(const char *path)
{
	struct stat status;

	return path && !stat(path, &status) && S_ISBLK(status.st_mode) ? status.st_rdev : 0;
}

/* The kernel writes a swap file's blocks past its filesystem. */
static int refuse_swap(const struct volume *volume, const struct users *users)
{
	struct libmnt_table *table = cli_allocated(mnt_new_table());
	struct libmnt_iter *iterator = cli_allocated(mnt_new_iter(MNT_ITER_FORWARD));
	struct libmnt_fs *swap;
	int result = 0;

	mnt_table_parse_swaps(table, NULL);
	while (!result && !mnt_table_next_fs(table, iterator, &swap)) {
		const char *path = mnt_fs_get_source(swap);

		if (layers_include(&users->devices, device_at(path)) || holds_path(volume, path))
			result = cli_fail(
				"%s is swap space on %s, which a freeze does not stop; run swapoff first",
				path, volume->info.name);
	}
	mnt_free_iter(iterator);
	mnt_unref_table(table);
	return result;
}

static bool is_known(const struct users *users, dev_t id)
{
	for (size_t i = 0; i < users->count; i++)
		if (users->filesystems[i].id == id)
			return true;
	return false;
}

static bool is_btrfs(struct libmnt_fs *mount)
{
	return mnt_fs_match_fstype(mount, "btrfs");
}

/* Opens the mount if it is on @device, and if no other mount hides it. Else returns -1. */
static int open_if_on(struct libmnt_fs *mount, dev_t device)
{
	struct statx status;
	int fd;

	/* btrfs makes up a device number, and only tells its members when it is asked. */
	if (!is_btrfs(mount) && mnt_fs_get_devno(mount) != device)
		return -1;
	fd = open(mnt_fs_get_target(mount), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	if (!statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) &&
	    status.stx_mnt_id == (u64)mnt_fs_get_id(mount) && topology_holds_file(fd, device))
		return fd;
	close(fd);
	return -1;
}

static void add_filesystems_on(struct users *users, struct libmnt_table *mounts, dev_t device)
{
	struct libmnt_iter *iterator = cli_allocated(mnt_new_iter(MNT_ITER_FORWARD));
	struct libmnt_fs *mount;

	while (!mnt_table_next_fs(mounts, iterator, &mount)) {
		dev_t id = mnt_fs_get_devno(mount);
		int fd = is_known(users, id) ? -1 : open_if_on(mount, device);

		if (fd < 0)
			continue;
		users->filesystems =
			cli_grow(users->filesystems, users->count, sizeof(struct filesystem));
		users->filesystems[users->count++] = (struct filesystem){
			.fd = fd,
			.path = cli_allocated(strdup(mnt_fs_get_target(mount))),
			.id = id,
			.read_only = mnt_match_options(mnt_fs_get_fs_options(mount), "ro"),
		};
	}
	mnt_free_iter(iterator);
}

static int find_filesystems(struct users *users)
{
	struct libmnt_table *mounts = mnt_new_table_from_file("/proc/self/mountinfo");

	if (!mounts)
		return cli_fail("cannot read /proc/self/mountinfo: %m");
	for (size_t i = 0; i < users->devices.count; i++)
		add_filesystems_on(users, mounts, users->devices.devices[i]);
	mnt_unref_table(mounts);
	return 0;
}

static bool has_holder(dev_t device)
{
	struct device_list holders = sysfs_related(device, "holders");

	free(holders.devices);
	return holders.count;
}

static bool is_explained(const struct users *users, dev_t device)
{
	struct device_list partitions = sysfs_related(device, ".");
	bool explained = has_holder(device);

	/* A claim on a partition makes its disk busy, and the other way round. */
	explained |= partitions.count ||
		     (sysfs_whole_disk(device) && has_holder(sysfs_whole_disk(device)));
	free(partitions.devices);
	for (size_t i = 0; i < users->count && !explained; i++)
		explained = topology_holds_file(users->filesystems[i].fd, device);
	return explained;
}

static bool is_claimed(dev_t device)
{
	int fd = open(sysfs_node(device).text, O_RDONLY | O_EXCL | O_CLOEXEC);

	if (fd < 0)
		return errno == EBUSY;
	close(fd);
	return false;
}

static int refuse_raw_users(const struct users *users)
{
	struct writer writer;

	if (writers_find(&users->devices, &writer))
		return cli_fail(
			"%s has %s open for writing, and a freeze stops only filesystems; stop it first",
			writer.text, sysfs_path(writer.device).text);
	for (size_t i = 0; i < users->devices.count; i++) {
		dev_t device = users->devices.devices[i];

		if (!is_explained(users, device) && is_claimed(device))
			return cli_fail(
				"%s is in use by something that cannot be frozen from here, such as a mount that is hidden or in a container, or an export; stop it first",
				sysfs_path(device).text);
	}
	return 0;
}

int users_find(const struct volume *volume, struct users *users)
{
	*users = (struct users){ .devices = layers_above(volume->info.number) };
	if (refuse_system_folders(volume) || refuse_own_output(volume) ||
	    refuse_swap(volume, users) || find_filesystems(users))
		return -1;
	return refuse_raw_users(users);
}

void users_close(struct users *users)
{
	for (size_t i = 0; i < users->count; i++) {
		close(users->filesystems[i].fd);
		free(users->filesystems[i].path);
	}
	free(users->filesystems);
	free(users->devices.devices);
	*users = (struct users){};
}
