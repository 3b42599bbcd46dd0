// SPDX-License-Identifier: GPL-2.0
/* Answers 63-zz-gpucache.rules, which passes the device's properties in the environment. */
#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "assemble.h"
#include "blockdev/origin_lock.h"
#include "registry/planned.h"

#define SEEN_DIRECTORY GC_RUN_DIRECTORY "/seen"

static bool property_is(const char *key, const char *value)
{
	return !strcmp(getenv(key) ?: "", value);
}

/* Prints the name as systemd-escape would. */
static void print_instance(const char *name)
{
	if (text_name_problem(name))
		return;
	fputs("GPUCACHE_INSTANCE=", stdout);
	for (; *name; name++) {
		if (isalnum((unsigned char)*name) || strchr("_.:", *name))
			putchar(*name);
		else
			printf("\\x%02x", *name);
	}
	putchar('\n');
}

static bool names_content(const char *link)
{
	return text_after(link, "disk/by-uuid/") || text_after(link, "disk/by-label/") ||
	       text_after(link, "gpt-auto-root") || text_after(link, "gpucache/");
}

/* udev cannot drop single links, so the rules replace them all by those that may stay. */
static void print_hidden(void)
{
	char *links = cli_allocated(strdup(getenv("DEVLINKS") ?: "")), *rest = links;
	const char *link;

	fputs("GPUCACHE_HIDDEN=1\nGPUCACHE_LINKS=", stdout);
	while ((link = strtok_r(NULL, " ", &rest))) {
		link = text_after(link, "/dev/");
		if (link && !names_content(link))
			printf("%s ", link);
	}
	putchar('\n');
	free(links);
}

static struct device_path seen_path(const char *name)
{
	struct device_path path;

	snprintf(path.text, sizeof(path.text), SEEN_DIRECTORY "/%s", name);
	return path;
}

bool udev_saw_volume(const char *name)
{
	return !access(seen_path(name).text, F_OK);
}

static bool describe_volume(dev_t device)
{
	char uuid[130], name[130];
	int marker;

	if (!sysfs_read(device, "dm/uuid", uuid, sizeof(uuid)) ||
	    !text_after(uuid, VOLUME_UUID_PREFIX) ||
	    !sysfs_read(device, "dm/name", name, sizeof(name)))
		return false;
	puts("GPUCACHE_ROLE=volume");
	print_instance(name);
	/* Made here, because the tool that loaded the cache waits for udev, but not for a unit. */
	mkdir(GC_RUN_DIRECTORY, 0755);
	mkdir(SEEN_DIRECTORY, 0755);
	marker = open(seen_path(name).text, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	if (marker >= 0)
		close(marker);
	return true;
}

static bool describe_origin(const struct origins *origins, dev_t device)
{
	for (size_t i = 0; i < origins->count; i++) {
		const struct origin_record *record = &origins->records[i];

		/* Every device that fits is hidden. gcache_assemble decides which is the origin. */
		if (record->flags & ORIGIN_RELEASED || planned_is_waiting(record) ||
		    !discovery_is_origin(record, device))
			continue;
		puts("GPUCACHE_ROLE=origin");
		print_instance(record->name);
		print_hidden();
		return true;
	}
	return false;
}

static void describe_ssd(const struct origins *origins, dev_t device)
{
	const struct origin_record *record;
	struct gc_super super;

	/* mdadm's rules come later, and assemble a mirror by its legs' ID_FS_TYPE. */
	if (strstr(getenv("ID_FS_TYPE") ?: "", "raid_member") ||
	    property_is("DM_UDEV_DISABLE_OTHER_RULES_FLAG", "1") ||
	    property_is("DM_MULTIPATH_DEVICE_PATH", "1") || !discovery_read_super(device, &super))
		return;
	puts("GPUCACHE_ROLE=ssd");
	record = origins_by_uuid(origins, super.uuid);
	if (!record)
		print_instance(super.name);
	else if (!(record->flags & ORIGIN_RELEASED))
		print_instance(record->name);
}

int udev_describe(const char *path)
{
	struct origins origins;
	struct device device;

	if (device_find(&device, path) || device_require_block(&device))
		return -1;
	/* A partition of an origin inherits this. */
	if (property_is("GPUCACHE_HIDDEN", "1")) {
		print_hidden();
		return 0;
	}
	if (describe_volume(device.number))
		return 0;
	origins_read(&origins);
	if (!describe_origin(&origins, device.number))
		describe_ssd(&origins, device.number);
	origins_close(&origins);
	return 0;
}
