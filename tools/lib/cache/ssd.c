// SPDX-License-Identifier: GPL-2.0
#include "cache/ssd.h"

#include <ctype.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <time.h>

#include "cache/ram.h"
#include "gpucache.h"
#include "util/cli.h"

struct origin_label ssd_origin_label(const struct gc_super *super)
{
	struct origin_label label = { .identity = { "none" } };
	size_t length = strcspn(super->origin_identity, " ");
	const char *version = super->origin_identity + length;

	if (length && length < sizeof(label.identity.text))
		text_copy(label.identity.text, length + 1, super->origin_identity);
	if (!text_is_identity(label.identity.text))
		TEXT_COPY(label.identity.text, "none");
	TEXT_COPY(label.dataset_version, version + !!*version);
	return label;
}

void ssd_set_origin(struct gc_super *super, const struct device *origin,
		    const char *dataset_version)
{
	char path[PATH_MAX];

	super->origin_sectors = origin->sectors;
	super->origin_sector_size = origin->sector_size;
	snprintf(super->origin_identity, sizeof(super->origin_identity), "%s%s%.*s",
		 identity_of(origin->number).text, *dataset_version ? " " : "",
		 SSD_MAX_VERSION_LENGTH, dataset_version);
	/* A link such as /dev/md/raid outlasts the name that it points to. */
	TEXT_COPY(super->origin_path,
		  origin->path[0] != '/' && realpath(origin->path, path) ? path : origin->path);
}

void ssd_expect_dataset_version(const char *text)
{
	bool valid = *text && strlen(text) <= SSD_MAX_VERSION_LENGTH;

	for (const char *c = text; *c; c++)
		valid &= !!isprint((unsigned char)*c);
	if (!valid)
		cli_usage_error("--dataset-version takes 1 to %d printable ASCII characters",
				SSD_MAX_VERSION_LENGTH);
}

bool ssd_lies_on_raid_member(const struct device *ssd)
{
	dev_t number = ssd->number ? sysfs_whole_disk(ssd->number) : 0;
	struct signature signature = {};
	struct device disk;

	if (!number)
		return false;
	device_from_number(&disk, number);
	if (!device_open(&disk, DEVICE_QUIET))
		signature_probe(&disk, &signature);
	device_close(&disk);
	return signature.raid_member;
}

int ssd_refuse_raid_member(const struct device *ssd)
{
	struct device_path disk = sysfs_path(sysfs_whole_disk(ssd->number));

	return cli_fail(
		"%s is a partition of %s, which is a RAID member; use the array's partition.\n"
		"If that array is no more, remove its signature alone; 'wipefs %s' lists it.",
		ssd->path, disk.text, disk.text);
}

/*
 * With its metadata at the end, as md 1.0, IMSM and DDF have it, a leg looks just like the mirror.
 */
enum gc_error ssd_read_super(const struct device *ssd, struct gc_super *super)
{
	struct gc_super_copies copies;
	struct signature other;
	struct backend backend;
	enum gc_error err = gc_super_read(backend_init(&backend, ssd, NULL), super, &copies);

	if (err == GC_NOT_A_CACHE || (!err && ssd_lies_on_raid_member(ssd)))
		return GC_NOT_A_CACHE;
	if (signature_probe(ssd, &other) || !*other.description)
		return err;
	return other.raid_member || (copies.damaged & 1 && copies.newest) ? GC_NOT_A_CACHE : err;
}

int ssd_explain(const struct device *ssd, const struct gc_super *super, enum gc_error err)
{
	struct signature other;

	if (err == GC_NOT_A_CACHE && !signature_probe(ssd, &other) && *other.description)
		return cli_fail("%s holds %s, not a gpucache; name the SSD of the cache", ssd->path,
				other.description);
	if (err == GC_NOT_A_CACHE && ssd_lies_on_raid_member(ssd))
		return ssd_refuse_raid_member(ssd);
	if (err == GC_SSD_UNREADABLE && super->version)
		return cli_fail(
			"%s: %s.\nIf its log stays unreadable, see 'gcache_check --salvage'.",
			ssd->path, gc_error_text(err));
	if (err == GC_NEWER_FORMAT)
		return cli_fail(
			"%s: %s (it has format %u with features %#llx; this version reads format %u)",
			ssd->path, gc_error_text(err), super->version, super->incompatible_features,
			GC_FORMAT_VERSION);
	if (err == GC_NO_MEMORY && super->version && ram_check(&super->layout))
		return -1;
	if (err == GC_ORIGIN_CHANGED)
		return cli_fail(
			"the origin was changed without its cache, and %s holds dirty data from before that.\n"
			"To lay that data over the origin as it is now, repeat this with --accept-changed-origin, then run fsck.\n"
			"To keep the origin as it is, run 'gcache_destroy --discard-dirty-data %s', then fsck.",
			ssd->path, ssd->path);
	return cli_fail("%s: %s", ssd->path, gc_error_text(err));
}

int ssd_erase(const struct device *ssd)
{
	struct backend backend;
	enum gc_error err = gc_erase(backend_init(&backend, ssd, NULL));

	if (err)
		return cli_fail("cannot erase %s: %s", ssd->path,
				err == GC_SSD_UNWRITABLE ? "it fails writes" : gc_error_text(err));
	return 0;
}

static void trim(const struct device *ssd, struct gc_area area)
{
	uint64_t range[] = { area.start * GC_BLOCK_SIZE, area.blocks * GC_BLOCK_SIZE };

	if (!ssd->number)
		return;
	if (ioctl(ssd->fd, BLKDISCARD, range))
		cli_detail("%s was not trimmed: %m", ssd->path);
	else
		cli_detail("trimmed %s of %s", text_size(range[1]).text, ssd->path);
}

static int wipe(const struct device *ssd)
{
	struct gc_super old;

	/* Erasing writes at the start, and libblkid needs that to find the copies at the end. */
	if (ssd_read_super(ssd, &old) == GC_NOT_A_CACHE)
		return signature_wipe(ssd) ?: ssd_erase(ssd);
	return ssd_erase(ssd) ?: signature_wipe(ssd);
}

int ssd_make_new(struct gc_super *super)
{
	if (getrandom(super->uuid, GC_UUID_SIZE, 0) != GC_UUID_SIZE)
		return cli_fail("cannot make a UUID: %m");
	super->created = time(NULL);
	super->flags &= GC_SUPER_READ_ONLY_ORIGIN | GC_SUPER_OPTIONAL_SSD;
	return 0;
}

int ssd_write_new(const struct device *ssd, struct gc_super *super)
{
	struct backend backend;

	if (wipe(ssd))
		return -1;
	trim(ssd, (struct gc_area){ 0, super->layout.ssd_blocks });
	if (gc_format(backend_init(&backend, ssd, NULL), super))
		return cli_fail("cannot write the cache to %s; check the device", ssd->path);
	cli_detail("formatted %s as cache %s", ssd->path, text_uuid(super->uuid).text);
	return 0;
}

int ssd_format(const struct device *ssd, struct gc_super *super)
{
	return ssd_make_new(super) ?: ssd_write_new(ssd, super);
}

/* At any instant the SSD has the superblock that is there now, or @super. */
static int replace_super(const struct device *ssd, struct gc_super *super)
{
	struct gc_super_copies copies;
	struct backend backend;
	struct gc_disks *disks = backend_init(&backend, ssd, NULL);
	struct gc_super old;
	enum gc_error err = gc_super_read(disks, &old, &copies);
	void *scratch;
	int error;

	if (err)
		return ssd_explain(ssd, &old, err);
	scratch = cli_allocated(gc_env_block_alloc());
	error = gc_super_confirm(disks, &old, copies.newest, scratch) ?:
			gc_super_write(disks, super, copies.newest, scratch);
	gc_env_block_free(scratch);
	return error ? ssd_explain(ssd, &old, GC_SSD_UNWRITABLE) : 0;
}

/* The old log's pages carry the old uuid, so the new superblock alone makes the cache empty. */
int ssd_renew(const struct device *ssd, struct gc_super *super)
{
	if (super->layout.ssd_blocks > ssd->sectors / GC_BLOCK_SECTORS)
		return ssd_explain(ssd, super, GC_SSD_TOO_SMALL);
	if (ssd_make_new(super))
		return -1;
	super->flags |= GC_SUPER_STOPPED;
	super->epoch = super->dirty_blocks = 0;
	super->log_tail = super->log_epoch_start = super->log_durable = 1;
	if (replace_super(ssd, super))
		return -1;
	trim(ssd, super->layout.area[GC_AREA_DATA]);
	cli_detail("%s is now cache %s", ssd->path, text_uuid(super->uuid).text);
	return 0;
}

int ssd_change_origin(const struct device *ssd, struct gc_super *super, const struct device *origin)
{
	enum gc_error err = ssd_read_super(ssd, super);
	struct gc_super described;

	if (err)
		return ssd_explain(ssd, super, err);
	ssd_set_origin(&described, origin, ssd_origin_label(super).dataset_version);
	TEXT_COPY(super->origin_identity, described.origin_identity);
	TEXT_COPY(super->origin_path, described.origin_path);
	return replace_super(ssd, super);
}

enum gc_error ssd_try_origin(const struct device *ssd, const struct device *origin)
{
	struct gc_report report;
	struct backend backend;
	struct gc_cache *cache;
	enum gc_error err;

	err = gc_open(backend_init(&backend, ssd, origin), ram_available(), &report, &cache);
	if (err)
		return err;
	err = gc_fits(cache, origin->sectors) ? gc_check_origin(cache) : GC_ORIGIN_TOO_SMALL;
	gc_close(cache);
	return err;
}
