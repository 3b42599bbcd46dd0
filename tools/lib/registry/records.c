// SPDX-License-Identifier: GPL-2.0
#include "registry/records.h"

#include <linux/magic.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "blockdev/topology.h"
#include "cache/ssd.h"
#include "format/super.h"
#include "registry/intent.h"
#include "registry/pinlist.h"
#include "registry/planned.h"
#include "registry/seen.h"
#include "util/atomic_file.h"
#include "util/cli.h"

#define CHANGE_HOOK "/usr/lib/gpucache/origins-changed"
#define MAY_BOOT_BARE (ORIGIN_WITHOUT_SSD | ORIGIN_OPTIONAL_SSD)

static bool changed;

/* The hook knows only the host's own file. */
static bool has_hook(void)
{
	return !secure_getenv("GCACHE_ORIGINS") && !access(CHANGE_HOOK, X_OK);
}

static dev_t only_device_with(const char *identity)
{
	struct device_list found = identity_find(identity);
	dev_t device = found.count == 1 ? found.devices[0] : 0;

	free(found.devices);
	return device;
}

/* The value is a device's identity if it has a stable one, and otherwise its path. */
static dev_t device_in_option(const struct origin_record *record, const char *key)
{
	char value[ORIGIN_TEXT_SIZE];
	struct stat status;

	origins_get(record, key, value);
	if (*value != '/')
		return identity_is_stable(value) ? only_device_with(value) : 0;
	return !stat(value, &status) && S_ISBLK(status.st_mode) ? status.st_rdev : 0;
}

bool records_match(const struct origin_record *record, dev_t device)
{
	char sectors[ORIGIN_TEXT_SIZE];

	if (identity_is_stable(record->identity))
		return !strcmp(record->identity, identity_of(device).text);
	if (origins_get(record, "sectors", sectors) &&
	    strcmp(sectors, text_number(sysfs_number(device, "size")).text))
		return false;
	return device && device_in_option(record, "path") == device &&
	       !identity_is_stable(identity_of(device).text);
}

dev_t records_origin(const struct origin_record *record)
{
	dev_t device = identity_is_stable(record->identity) ? only_device_with(record->identity) :
							      device_in_option(record, "path");

	return device && records_match(record, device) ? device : 0;
}

dev_t records_ssd(const struct origin_record *record)
{
	return device_in_option(record, "ssd");
}

int records_find(const u8 *uuid, struct origin_record *record)
{
	const struct origin_record *found;
	struct origins origins;
	int result = origins_read(&origins);

	found = origins_by_uuid(&origins, uuid);
	*record = found ? *found : (struct origin_record){};
	if (found)
		result = 1;
	else if (origins.bad_lines)
		result = cli_fail(
			"%s is damaged, and may say that this cache is retired; correct it first",
			origins_path());
	origins_close(&origins);
	return result;
}

static bool has_volume_on(const struct origin_record *record, dev_t origin)
{
	struct volume volume;

	return !volume_query(record->name, &volume) && volume.origin == origin;
}

bool records_find_origin(dev_t origin, struct origin_record *record)
{
	const struct origin_record *found = NULL;
	struct origins origins;
	size_t claims = 0;

	origins_read(&origins);
	for (size_t i = 0; i < origins.count; i++)
		claims += records_claim(&origins.records[i], "", origin);
	for (size_t i = 0; i < origins.count; i++)
		if (records_claim(&origins.records[i], "", origin) &&
		    (claims == 1 || has_volume_on(&origins.records[i], origin)))
			found = &origins.records[i];
	*record = found ? *found : (struct origin_record){};
	origins_close(&origins);
	return *record->name;
}

bool records_cache_runs(const u8 *uuid, struct volume *volume)
{
	return volume_find_uuid(uuid, volume) && volume->status.state != GC_STATE_RETIRED;
}

bool records_is_stale(const struct gc_super *super)
{
	struct origin_record record;
	char text[ORIGIN_TEXT_SIZE];
	uint64_t epoch;

	if (records_find(super->uuid, &record) != 1 || !(record.flags & ORIGIN_RETIRED))
		return false;
	if (!origins_get(&record, "epoch", text) || !text_parse_number(text, &epoch))
		return true;
	return super->epoch <= epoch || !gc_super_may_be_dirty(super);
}

bool records_claim(const struct origin_record *record, const char *name, dev_t origin)
{
	return !(record->flags & ORIGIN_RELEASED) &&
	       (!strcmp(record->name, name) || records_match(record, origin));
}

static int save(struct origins *origins, int result)
{
	if (!result && has_hook())
		intent_begin("announce", "", CHANGE_HOOK);
	if (!result)
		result = origins_write(origins);
	changed |= !result;
	origins_close(origins);
	return result;
}

void records_describe_origin(struct origin_record *record, dev_t origin, u32 super_flags)
{
	struct identity identity = identity_of(origin);
	bool stable = identity_is_stable(identity.text);

	TEXT_COPY(record->identity, stable ? identity.text : "none");
	record->flags = (super_flags & GC_SUPER_READ_ONLY_ORIGIN ? ORIGIN_READ_ONLY : 0) |
			(super_flags & GC_SUPER_OPTIONAL_SSD ? ORIGIN_OPTIONAL_SSD : 0);
	origins_set(record, "path", stable ? "" : sysfs_path(origin).text);
	origins_set(record, "sectors",
		    stable ? "" : text_number(sysfs_number(origin, "size")).text);
}

static void describe(struct origin_record *record, const struct gc_super *super,
		     const struct device *ssd, const struct device *origin)
{
	struct identity identity = identity_of(ssd->number);

	memcpy(record->uuid, super->uuid, GC_UUID_SIZE);
	records_describe_origin(record, origin->number, super->flags);
	origins_set(record, "ssd",
		    identity_is_stable(identity.text) ? identity.text :
							sysfs_path(ssd->number).text);
	origins_set(record, "version", ssd_origin_label(super).dataset_version);
}

static bool same_value(const struct origin_record *a, const struct origin_record *b,
		       const char *key)
{
	char first[ORIGIN_TEXT_SIZE], second[ORIGIN_TEXT_SIZE];

	origins_get(a, key, first);
	origins_get(b, key, second);
	return !strcmp(first, second);
}

static bool is_up_to_date(const struct origin_record *old, const struct origin_record *record)
{
	char ssd[ORIGIN_TEXT_SIZE];

	/* A path changes from boot to boot, and is not worth a new initramfs. */
	origins_get(record, "ssd", ssd);
	return old->flags == record->flags && !strcmp(old->identity, record->identity) &&
	       (*ssd == '/' || same_value(old, record, "ssd")) && same_value(old, record, "path") &&
	       same_value(old, record, "sectors") && same_value(old, record, "version");
}

static void drop(struct origins *origins, struct origin_record *record)
{
	seen_note_erased(record->uuid);
	origins_remove(origins, record);
}

/* Returns the flags that the released records had. No cache loses its record while it runs. */
static unsigned int release_conflicting(struct origins *origins, const struct origin_record *record,
					const struct device *origin, const u8 *erased)
{
	unsigned int flags = 0;

	for (size_t i = origins->count; i--;) {
		struct origin_record *other = &origins->records[i];
		bool gone = erased && !memcmp(other->uuid, erased, GC_UUID_SIZE);
		bool claims = records_claim(other, record->name, origin->number);
		struct volume volume;

		if (!memcmp(other->uuid, record->uuid, GC_UUID_SIZE) || !(claims || gone) ||
		    records_cache_runs(other->uuid, &volume))
			continue;
		if (claims) {
			flags |= other->flags;
			/* Detaching takes the retired mark off once it has erased the SSD. */
			gone |= (other->flags & ORIGIN_WITHOUT_SSD) == ORIGIN_DETACHED;
			other->flags |= ORIGIN_RELEASED;
			if (!strcmp(other->name, record->name) && other->flags & ORIGIN_WITHOUT_SSD)
				pinlist_hand_over(other->uuid, record->uuid);
			else
				pinlist_forget(other->uuid);
		} else if (other->flags & ORIGIN_WITHOUT_SSD && !(other->flags & ORIGIN_RELEASED)) {
			/* Another volume runs without this SSD, and must come up again. */
			gone = false;
		}
		if (gone)
			drop(origins, other);
	}
	return flags;
}

/*
 * The initramfs has only a copy of the file. A cache that has run is newer than that copy, and may
 * hold dirty data, so it has to load. The system corrects the file and the copy once it is up.
 */
static bool record_is_lasting_enough(const struct gc_super *super)
{
	return !records_lie_in_ram() || (records_in_initramfs() && super->epoch);
}

static int refuse_lasting_record(const struct device *origin)
{
	return cli_fail(
		"%s lets the next boot use %s without a cache, and cannot be changed durably now.\n"
		"Try again once it is writable.",
		origins_path(), origin->path);
}

int records_check_replaceable(const struct gc_super *super, const char *name,
			      const struct device *origin)
{
	struct origins origins;
	unsigned int flags = 0;

	origins_read(&origins);
	for (size_t i = 0; i < origins.count; i++)
		if (memcmp(origins.records[i].uuid, super->uuid, GC_UUID_SIZE) &&
		    records_claim(&origins.records[i], name, origin->number))
			flags |= origins.records[i].flags;
	origins_close(&origins);
	if (flags & MAY_BOOT_BARE && (!record_is_lasting_enough(super) || records_check_writable()))
		return refuse_lasting_record(origin);
	return 0;
}

int records_enter(const struct gc_super *super, const char *name, const struct device *ssd,
		  const struct device *origin, const u8 *erased)
{
	struct origin_record old, record;
	struct origins origins;
	bool listed = records_find(super->uuid, &old) == 1;
	unsigned int replaced;
	int result;

	record = old;
	if (!listed)
		TEXT_COPY(record.name, name);
	describe(&record, super, ssd, origin);
	record.flags |= old.flags & (ORIGIN_WITHOUT_SSD | ORIGIN_RELEASED);
	if (listed && is_up_to_date(&old, &record))
		return 0;
	result = origins_edit(&origins);
	replaced = release_conflicting(&origins, &record, origin, erased);
	if (erased)
		pinlist_forget(erased);
	origins_put(&origins, &record);
	result = save(&origins, result);
	if (replaced & MAY_BOOT_BARE && (result || !record_is_lasting_enough(super)))
		return refuse_lasting_record(origin);
	if (result)
		cli_warn(
			"'%s' is not recorded on this host, so nothing keeps its origin from being mounted bare",
			name);
	return 0;
}

int records_plan(const struct gc_super *super, const struct device *ssd,
		 const struct device *origin, const u8 *erased)
{
	struct origin_record record = {};
	struct origins origins;
	int result = origins_edit(&origins);

	TEXT_COPY(record.name, super->name);
	describe(&record, super, ssd, origin);
	record.flags |= ORIGIN_RETIRED;
	origins_set(&record, PLANNED_KEY, "1");
	release_conflicting(&origins, &record, origin, erased);
	origins_put(&origins, &record);
	return save(&origins, result);
}

int records_put(const struct origin_record *record)
{
	struct origins origins;
	int result = origins_edit(&origins);

	origins_put(&origins, record);
	result = save(&origins, result);
	if (!result && record->flags & ORIGIN_RELEASED)
		pinlist_forget(record->uuid);
	return result;
}

int records_check_writable(void)
{
	struct origins origins;
	int result = origins_edit(&origins) ?: origins_write(&origins);

	origins_close(&origins);
	return result;
}

int records_forget(const u8 *uuid)
{
	struct origin_record record;
	struct origins origins;
	int result = records_find(uuid, &record);

	if (result != 1)
		return result;
	result = origins_edit(&origins);
	if (origins_by_uuid(&origins, uuid))
		drop(&origins, origins_by_uuid(&origins, uuid));
	return save(&origins, result);
}

/* The directory that holds the file or, before there is one, the nearest above it. */
static int open_home(void)
{
	char path[PATH_MAX];
	char *slash;
	int fd;

	if (!realpath(origins_path(), path))
		TEXT_COPY(path, origins_path());
	while ((fd = atomic_file_open_directory(path)) < 0 && (slash = strrchr(path, '/')))
		*slash = '\0';
	return fd;
}

bool records_lie_on(dev_t volume)
{
	int fd = open_home();
	bool on = fd >= 0 && topology_holds_file(fd, volume);

	if (fd >= 0)
		close(fd);
	return on;
}

bool records_in_initramfs(void)
{
	return !access("/etc/gpucache/early", F_OK);
}

bool records_lie_in_ram(void)
{
	struct statfs filesystem = {};
	int fd = open_home();

	if (fd >= 0) {
		fstatfs(fd, &filesystem);
		close(fd);
	}
	return filesystem.f_type == TMPFS_MAGIC || filesystem.f_type == RAMFS_MAGIC;
}

int records_retire(const u8 *uuid, u64 epoch, const struct origin_record *fallback)
{
	struct origin_record *record;
	struct origins origins;
	int result;

	if (records_lie_in_ram())
		return cli_fail("%s is in RAM, so a retirement would not outlast a reboot",
				origins_path());
	result = origins_edit(&origins);
	if (fallback && !origins_by_uuid(&origins, uuid))
		origins_put(&origins, fallback);
	record = origins_by_uuid(&origins, uuid);
	if (record) {
		record->flags |= ORIGIN_RETIRED;
		origins_set(record, "epoch", epoch == U64_MAX ? "" : text_number(epoch).text);
	} else if (!result) {
		result = cli_fail("%s has no record of cache %s", origins_path(),
				  text_uuid(uuid).text);
	}
	return save(&origins, result);
}

int records_clear_flags(const u8 *uuid, unsigned int flags)
{
	struct origins origins;
	int result = origins_edit(&origins);
	struct origin_record *record = origins_by_uuid(&origins, uuid);

	if (record)
		record->flags &= ~flags;
	if (record && flags & ORIGIN_RETIRED)
		origins_set(record, "epoch", "");
	return save(&origins, result);
}

bool records_announce(void)
{
	char program[] = CHANGE_HOOK;
	char *arguments[] = { program, NULL };
	int status;
	pid_t child;
	bool told;

	if (!has_hook() || geteuid() || !(changed || intent_is_pending("announce", "", NULL)))
		return true;
	changed = false;
	told = !posix_spawn(&child, program, NULL, NULL, arguments, environ) &&
	       waitpid(child, &status, 0) >= 0 && !status;
	if (!told)
		cli_warn("%s failed, so the initramfs may not know of this change; run it again",
			 program);
	intent_end("announce", "");
	return told;
}
