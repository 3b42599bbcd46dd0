// SPDX-License-Identifier: GPL-2.0
#include "blockdev/sysfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/cli.h"

const char *sysfs_root = "/sys";

bool sysfs_read_file(const char *path, char *value, size_t size)
{
	FILE *stream = fopen(path, "re");
	size_t length, blanks;

	value[0] = '\0';
	if (!stream)
		return false;
	if (!fgets(value, size, stream))
		value[0] = '\0';
	fclose(stream);
	length = strlen(value);
	while (length && isspace((unsigned char)value[length - 1]))
		value[--length] = '\0';
	blanks = strspn(value, " \t");
	memmove(value, value + blanks, length - blanks + 1);
	return *value;
}

static void attribute_path(dev_t device, const char *attribute, char *path)
{
	snprintf(path, PATH_MAX, "%s/dev/block/%u:%u/%s", sysfs_root, major(device), minor(device),
		 attribute);
}

bool sysfs_read(dev_t device, const char *attribute, char *value, size_t size)
{
	char path[PATH_MAX];

	attribute_path(device, attribute, path);
	return sysfs_read_file(path, value, size);
}

uint64_t sysfs_number(dev_t device, const char *attribute)
{
	uint64_t number;
	char text[32];

	if (!sysfs_read(device, attribute, text, sizeof(text)) || !text_parse_number(text, &number))
		return 0;
	return number;
}

int sysfs_write(dev_t device, const char *attribute, const char *value)
{
	char path[PATH_MAX];
	int fd, error;

	attribute_path(device, attribute, path);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	error = write(fd, value, strlen(value)) < 0 ? -errno : 0;
	close(fd);
	return error;
}

bool sysfs_parse_device(const char *text, dev_t *device)
{
	unsigned int high, low;
	char more;

	if (!isdigit((unsigned char)*text) || sscanf(text, "%9u:%9u%c", &high, &low, &more) != 2)
		return false;
	*device = makedev(high, low);
	return true;
}

dev_t sysfs_whole_disk(dev_t device)
{
	char text[32];
	dev_t disk;

	if (sysfs_number(device, "partition") && sysfs_read(device, "../dev", text, sizeof(text)) &&
	    sysfs_parse_device(text, &disk))
		return disk;
	return 0;
}

struct short_text sysfs_kernel_name(dev_t device)
{
	char link[PATH_MAX], target[PATH_MAX];
	struct short_text name = {};

	attribute_path(device, "", link);
	if (realpath(link, target))
		TEXT_COPY(name.text, strrchr(target, '/') + 1);
	else
		snprintf(name.text, sizeof(name.text), "block/%u:%u", major(device), minor(device));
	return name;
}

struct device_path sysfs_node(dev_t device)
{
	struct device_path path;

	snprintf(path.text, sizeof(path.text), "/dev/%s", sysfs_kernel_name(device).text);
	/* sysfs spells a slash in a name as an exclamation mark. */
	for (char *c = path.text; (c = strchr(c, '!'));)
		*c = '/';
	return path;
}

struct device_path sysfs_path(dev_t device)
{
	struct device_path path;
	char name[130];

	if (!sysfs_read(device, "dm/name", name, sizeof(name)))
		return sysfs_node(device);
	snprintf(path.text, sizeof(path.text), "/dev/mapper/%s", name);
	return path;
}

static struct device_list list_directory(const char *directory)
{
	struct device_list list = {};
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, NULL, versionsort);

	for (int i = 0; i < count; i++) {
		char path[PATH_MAX + 300], text[32];
		dev_t device;

		snprintf(path, sizeof(path), "%s/%s/dev", directory, entries[i]->d_name);
		if (entries[i]->d_name[0] != '.' && sysfs_read_file(path, text, sizeof(text)) &&
		    sysfs_parse_device(text, &device)) {
			list.devices = cli_grow(list.devices, list.count, sizeof(device));
			list.devices[list.count++] = device;
		}
		free(entries[i]);
	}
	free(entries);
	return list;
}

struct device_list sysfs_list(const char *directory)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", sysfs_root, directory);
	return list_directory(path);
}

struct device_list sysfs_related(dev_t device, const char *relation)
{
	char path[PATH_MAX];
	struct device_list list;
	size_t kept = 0;

	attribute_path(device, relation, path);
	list = list_directory(path);
	if (strcmp(relation, "."))
		return list;
	/* Beside its partitions, a disk's directory links to its controller. */
	for (size_t i = 0; i < list.count; i++)
		if (sysfs_whole_disk(list.devices[i]) == device)
			list.devices[kept++] = list.devices[i];
	list.count = kept;
	return list;
}

bool sysfs_readable(dev_t device)
{
	return sysfs_number(device, "size") && !sysfs_number(device, "hidden") &&
	       !sysfs_number(device, "dm/suspended");
}
