// SPDX-License-Identifier: GPL-2.0
#include "cache/volume.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blockdev/origin_lock.h"
#include "cache/public.h"

#define TARGET_TYPE "gpucache"

static bool locked;

static const char *const state_names[] = {
	[GC_STATE_OK] = "ok",
	[GC_STATE_SSD_FAILED] = "ssd_failed",
	[GC_STATE_RETIRED] = "retired",
};

const char *volume_state_name(const struct volume *volume)
{
	return volume->detached ? "detached" : state_names[volume->status.state];
}

static bool parse_state(const char *text, enum gc_state *state)
{
	for (size_t i = 0; i < CLI_COUNT(state_names); i++) {
		if (!strcmp(text, state_names[i])) {
			*state = i;
			return true;
		}
	}
	return false;
}

static bool parse_numeric(const char *key, const char *value, struct gc_status *status)
{
	int setting = gc_setting_find(key);
	uint64_t number = 0;
	bool valid = text_parse_number(value, &number);

	for (int i = 0; i < GC_STAT_COUNT; i++) {
		if (!strcmp(key, gc_stat_name[i])) {
			status->stat[i] = number;
			return valid;
		}
	}
	if (setting >= 0)
		status->settings.value[setting] = number;
	else if (!strcmp(key, "read_only_origin"))
		status->flags |= number ? GC_SUPER_READ_ONLY_ORIGIN : 0;
	else if (!strcmp(key, "optional_ssd"))
		status->flags |= number ? GC_SUPER_OPTIONAL_SSD : 0;
	else
		return true;
	return valid;
}

static bool parse_pair(const char *key, const char *value, struct gc_status *status)
{
	u32 mode;

	if (!strcmp(key, "state"))
		return parse_state(value, &status->state);
	if (!strcmp(key, "uuid"))
		return text_parse_uuid(value, status->uuid);
	if (!strcmp(key, "target_mode"))
		return !gc_setting_parse(GC_SET_MODE, value, &status->settings.value[GC_SET_MODE]);
	if (strcmp(key, "mode"))
		return parse_numeric(key, value, status);
	if (gc_setting_parse(GC_SET_MODE, value, &mode))
		return false;
	status->mode = mode;
	return true;
}

bool volume_parse_status(const char *line, struct gc_status *status)
{
	char *copy = cli_allocated(strdup(line)), *rest = copy, *key;
	bool valid = true, has_state = false, has_dirty = false;

	*status = (struct gc_status){ .settings.count = GC_SETTING_COUNT };
	while (valid && (key = strtok_r(NULL, " \n", &rest))) {
		char *value = strchr(key, '=');

		if (!value)
			continue;
		*value++ = '\0';
		valid = parse_pair(key, value, status);
		has_state |= !strcmp(key, "state");
		has_dirty |= !strcmp(key, gc_stat_name[GC_DIRTY_BYTES]);
	}
	free(copy);
	return valid && has_state && has_dirty;
}

struct query {
	struct volume *volume;
	int error;
};

static void read_status(const struct mapper_target *target, void *context)
{
	struct query *query = context;
	struct volume *volume = query->volume;

	volume->sectors = target->sectors;
	volume->detached = !strcmp(target->type, "linear") &&
			   text_after(volume->info.uuid, VOLUME_UUID_PREFIX);
	if (target->start || (!volume->detached && strcmp(target->type, TARGET_TYPE)))
		query->error = -EMEDIUMTYPE;
	else if (volume->detached || volume_parse_status(target->parameters, &volume->status))
		query->error = 0;
	else
		query->error = -EPROTO;
}

static void read_devices(const struct mapper_target *target, void *context)
{
	struct volume *volume = context;
	char first[32] = "", second[32] = "";

	sscanf(target->parameters, "%31s %31s", first, second);
	sysfs_parse_device(first, volume->detached ? &volume->origin : &volume->ssd);
	sysfs_parse_device(second, &volume->origin);
}

/* It has never had a live table, so no request has reached it. */
static bool is_half_made(const struct mapper_info *info)
{
	return !info->live_table && text_after(info->uuid, VOLUME_UUID_PREFIX);
}

static int ask_mapper(const char *name, struct volume *volume)
{
	struct volume found = {};
	struct query query = { .volume = &found, .error = -EMEDIUMTYPE };
	int error = mapper_status(name, &found.info, read_status, &query) ?: query.error;

	if (is_half_made(&found.info))
		return -ENXIO;
	if (!error)
		error = mapper_table(found.info.number, read_devices, &found);
	if (!error)
		*volume = found;
	return error;
}

int volume_query(const char *name, struct volume *volume)
{
	return geteuid() ? public_query(name, volume) : ask_mapper(name, volume);
}

static int explain(const char *name, int error)
{
	if (error == -EACCES && geteuid())
		return cli_fail(
			"the loaded module tells only root of '%s'; a reboot loads the new one",
			name);
	if (error == -ENXIO)
		return cli_fail("no cache named '%s' is loaded; gcache_stat lists those that are",
				name);
	if (error == -EMEDIUMTYPE)
		return cli_fail("the dm device '%s' is not a gpucache", name);
	if (error == -EPROTO)
		return cli_fail("cannot understand the status of '%s'; upgrade these tools", name);
	return cli_fail("cannot ask device-mapper about '%s': %s", name, strerror(-error));
}

int volume_get(const char *name, struct volume *volume)
{
	return cli_require_root() ?: volume_look_at(name, volume);
}

int volume_look_at(const char *name, struct volume *volume)
{
	char known[130] = "";
	struct stat status;
	int error;

	if (strchr(name, '/')) {
		if (stat(name, &status) || !S_ISBLK(status.st_mode) ||
		    !sysfs_read(status.st_rdev, "dm/name", known, sizeof(known)))
			return explain(name, -ENXIO);
		name = known;
	}
	error = *name ? volume_query(name, volume) : -ENXIO;
	return error ? explain(name, error) : 0;
}

int volume_refresh(struct volume *volume)
{
	int error = volume_query(volume->info.name, volume);

	return error ? explain(volume->info.name, error) : 0;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(((const struct volume *)a)->info.name,
			  ((const struct volume *)b)->info.name);
}

int volume_list(struct volume_list *list)
{
	struct device_list devices = mapper_list();
	int result = 0;

	*list = (struct volume_list){};
	for (size_t i = 0; i < devices.count; i++) {
		char name[130];
		int error = -ENXIO;

		list->volumes = cli_grow(list->volumes, list->count, sizeof(struct volume));
		if (sysfs_read(devices.devices[i], "dm/name", name, sizeof(name)))
			error = volume_query(name, &list->volumes[list->count]);
		if (!error)
			list->count++;
		else if (error != -ENXIO && error != -EMEDIUMTYPE)
			result = explain(name, error);
	}
	free(devices.devices);
	if (list->count)
		qsort(list->volumes, list->count, sizeof(struct volume), compare_names);
	return result;
}

bool volume_find_uuid(const u8 *uuid, struct volume *volume)
{
	struct volume_list list;
	bool found = false;

	volume_list(&list);
	for (size_t i = 0; i < list.count && !found; i++) {
		*volume = list.volumes[i];
		found = !volume->detached && !memcmp(volume->status.uuid, uuid, GC_UUID_SIZE);
	}
	free(list.volumes);
	return found;
}

int volume_require_running(const struct volume *volume)
{
	const char *name = volume->info.name;

	if (volume->info.suspended)
		return cli_fail("%s is suspended; run 'dmsetup resume %s' first", name, name);
	return 0;
}

int volume_require_cache(const struct volume *volume)
{
	const char *name = volume->info.name;

	if (volume->detached)
		return cli_fail("%s has no SSD; give it one with 'gcache_ctl %s attach SSD'", name,
				name);
	return volume_require_running(volume);
}

static void explain_message_error(const char *name, const char *message, int error)
{
	struct volume now;

	if (!volume_query(name, &now) && now.status.state != GC_STATE_OK && error == -EIO)
		cli_error(
			"%s refused '%.80s', because its SSD has failed; gcache_stat says what to do",
			name, message);
	else
		cli_error("%s refused '%.80s': %s; the kernel log (dmesg) says why", name, message,
			  strerror(-error));
}

int volume_send(const struct volume *volume, const char *format, ...)
{
	va_list arguments;
	char *message;
	int error;

	va_start(arguments, format);
	if (vasprintf(&message, format, arguments) < 0)
		message = NULL;
	va_end(arguments);
	error = mapper_message(volume->info.name, cli_allocated(message), NULL);
	if (error)
		explain_message_error(volume->info.name, message, error);
	free(message);
	return error ? -1 : 0;
}

struct volume_table volume_cache_table(dev_t ssd, dev_t origin, u64 sectors, const u8 *uuid,
				       bool accept_changed_origin)
{
	struct volume_table table = { .sectors = sectors, .type = TARGET_TYPE };

	snprintf(table.parameters, sizeof(table.parameters), "%u:%u %u:%u %d uuid=%s%s", major(ssd),
		 minor(ssd), major(origin), minor(origin), 1 + accept_changed_origin,
		 text_uuid(uuid).text, accept_changed_origin ? " accept_changed_origin" : "");
	return table;
}

struct volume_table volume_bare_table(dev_t origin, u64 sectors)
{
	struct volume_table table = { .sectors = sectors, .type = "linear" };

	snprintf(table.parameters, sizeof(table.parameters), "%u:%u 0", major(origin),
		 minor(origin));
	return table;
}

static struct mapper_target target_of(const struct volume_table *table)
{
	return (struct mapper_target){ 0, table->sectors, table->type, table->parameters };
}

static void remove_if_half_made(const struct mapper_info *info)
{
	int error;

	if (!is_half_made(info))
		return;
	error = mapper_remove(info->name);
	if (error)
		cli_warn("cannot remove the half-made device %s: %s; try 'dmsetup remove %s'",
			 info->name, strerror(-error), info->name);
	else
		cli_note("removed the half-made device %s, which an interrupted command left",
			 info->name);
}

/* Whoever makes a volume holds this lock, so the maker of a half-made one is dead. */
static int take_lock(void)
{
	int lock;

	mkdir(GC_RUN_DIRECTORY, 0755);
	lock = open(GC_RUN_DIRECTORY "/lock", O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	/* Without /run there is no udev to race with, and the exclusive opens still hold. */
	if (lock >= 0)
		TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
	mapper_each(remove_if_half_made);
	return lock;
}

void volume_lock_all(void)
{
	if (!locked)
		take_lock();
	locked = true;
}

bool volume_clear_half_made(const char *name)
{
	struct mapper_info info;

	if (mapper_status(name, &info, NULL, NULL) || !is_half_made(&info))
		return false;
	volume_lock_all();
	return mapper_status(name, &info, NULL, NULL) == -ENXIO;
}

int volume_create(const char *name, const u8 *uuid, const struct volume_table *table,
		  bool read_only)
{
	struct mapper_target target = target_of(table);
	/* gcache_assemble may go on for ever, and must not keep the lock. */
	int lock = locked ? -1 : take_lock();
	char dm_uuid[64];
	int error;

	snprintf(dm_uuid, sizeof(dm_uuid), VOLUME_UUID_PREFIX "%s", text_uuid(uuid).text);
	error = mapper_create(name, dm_uuid, &target, read_only);
	if (lock >= 0)
		close(lock);
	return error;
}

int volume_create_bare(const char *name, const u8 *uuid, dev_t origin, bool read_only)
{
	struct volume_table table = volume_bare_table(origin, sysfs_number(origin, "size"));

	return volume_create(name, uuid, &table, read_only);
}

int volume_load_table(const struct volume *volume, const struct volume_table *table)
{
	struct mapper_target target = target_of(table);

	return mapper_load(volume->info.name, &target, volume->info.read_only);
}

void volume_expect_name(const char *name)
{
	if (text_name_problem(name))
		cli_usage_error("the name '%s' is invalid: %s", name, text_name_problem(name));
}

int volume_check_name_free(const char *name)
{
	struct mapper_info info;

	if (mapper_status(name, &info, NULL, NULL))
		return 0;
	if (is_half_made(&info))
		return cli_fail(
			"%s is being loaded, or its load was interrupted; 'gcache_remove %s' clears that",
			name, name);
	return cli_fail("the name '%s' is taken by /dev/mapper/%s; choose another", name, name);
}
