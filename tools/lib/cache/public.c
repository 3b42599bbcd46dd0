// SPDX-License-Identifier: GPL-2.0
#include "cache/public.h"

static bool find_by_name(const char *name, struct mapper_info *info)
{
	struct device_list devices = mapper_list();

	for (size_t i = 0; i < devices.count && !info->number; i++)
		if (sysfs_read(devices.devices[i], "dm/name", info->name, sizeof(info->name)) &&
		    !strcmp(info->name, name))
			info->number = devices.devices[i];
	free(devices.devices);
	return info->number;
}

static int parse_line(char *line, struct volume *volume)
{
	char *words[3];
	dev_t number;

	for (size_t i = 0; i < CLI_COUNT(words); i++)
		words[i] = strsep(&line, " ");
	if (!line || !sysfs_parse_device(words[0], &number) || number != volume->info.number)
		return -EMEDIUMTYPE;
	return sysfs_parse_device(words[1], &volume->ssd) &&
			       sysfs_parse_device(words[2], &volume->origin) &&
			       volume_parse_status(line, &volume->status) ?
		       0 :
		       -EPROTO;
}

static int read_status(struct volume *volume)
{
	FILE *file = fopen(PUBLIC_FOLDER "/status", "re");
	int error = -EMEDIUMTYPE;
	char *line = NULL;
	size_t size;

	while (file && error == -EMEDIUMTYPE && getline(&line, &size, file) > 0)
		error = parse_line(line, volume);
	free(line);
	if (file)
		fclose(file);
	return error;
}

/* Without a cache it lies on the origin alone. With one that /proc does not list, on two devices. */
static int read_detached(struct volume *volume)
{
	struct device_list slaves = sysfs_related(volume->info.number, "slaves");

	volume->detached = slaves.count == 1;
	if (volume->detached)
		volume->origin = slaves.devices[0];
	free(slaves.devices);
	return volume->detached ? 0 : slaves.count && volume->sectors ? -EACCES : -ENXIO;
}

int public_query(const char *name, struct volume *volume)
{
	struct volume found = {};
	struct mapper_info *info = &found.info;
	int error;

	if (!find_by_name(name, info))
		return -ENXIO;
	sysfs_read(info->number, "dm/uuid", info->uuid, sizeof(info->uuid));
	info->suspended = sysfs_number(info->number, "dm/suspended");
	info->read_only = sysfs_number(info->number, "ro");
	info->live_table = true;
	found.sectors = sysfs_number(info->number, "size");
	error = read_status(&found);
	if (error == -EMEDIUMTYPE && text_after(info->uuid, VOLUME_UUID_PREFIX))
		error = read_detached(&found);
	if (!error)
		*volume = found;
	return error;
}
