// SPDX-License-Identifier: GPL-2.0
#include "blockdev/writers.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blockdev/layers.h"

/* Only links into /dev are followed: any other file may be on a filesystem that hangs. */
static dev_t written_through(int folder, const char *link)
{
	struct stat status;
	char start[sizeof("/dev/")] = "";

	if (readlinkat(folder, link, start, sizeof(start) - 1) < 0 || strcmp(start, "/dev/"))
		return 0;
	/* The link's own mode tells how the file was opened. */
	if (fstatat(folder, link, &status, AT_SYMLINK_NOFOLLOW) || !(status.st_mode & S_IWUSR))
		return 0;
	return !fstatat(folder, link, &status, 0) && S_ISBLK(status.st_mode) ? status.st_rdev : 0;
}

static dev_t written_by(const char *pid, const struct device_list *devices)
{
	const struct dirent *link;
	dev_t found = 0;
	char path[300];
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/%s/fd", pid);
	folder = opendir(path);
	if (!folder)
		return 0;
	while (!found && (link = readdir(folder))) {
		dev_t device = written_through(dirfd(folder), link->d_name);

		if (layers_include(devices, device))
			found = device;
	}
	closedir(folder);
	return found;
}

static bool examine(const char *pid, const struct device_list *devices, struct writer *writer)
{
	char path[300], name[17];

	writer->device = written_by(pid, devices);
	if (!writer->device)
		return false;
	snprintf(path, sizeof(path), "/proc/%s/comm", pid);
	sysfs_read_file(path, name, sizeof(name));
	text_make_harmless(name, false);
	snprintf(writer->text, sizeof(writer->text), "process %.20s (%s)", pid, name);
	/* It opens an array that way for its ioctls, and keeps it so throughout a reshape. */
	return strcmp(name, "mdadm");
}

bool writers_find(const struct device_list *devices, struct writer *writer)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;
	bool found = false;

	if (!processes)
		return false;
	while (!found && (entry = readdir(processes)))
		found = isdigit((unsigned char)*entry->d_name) &&
			examine(entry->d_name, devices, writer);
	closedir(processes);
	return found;
}
