// SPDX-License-Identifier: GPL-2.0
#include "blockdev/origin_lock.h"
#include "ops/conflicts.h"
#include "registry/discovery.h"
#include "registry/intent.h"
#include "registry/pinlist.h"
#include "registry/ssd_content.h"

static const struct option options[] = {
	{ "discard-dirty-data", no_argument, NULL, 'D' },
	{ "verbose", no_argument, NULL, 'v' },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_destroy [OPTION]... SSD\n"
		"Erases the cache on SSD, and takes it out of the host's records.\n\n"
		"      --discard-dirty-data\n"
		"                        even if it holds data that the origin lacks\n"
		"  -f                    Flashcache's option; it has no effect\n"
		"  -v, --verbose\n",
	.short_options = "fv",
	.options = options,
};

/* A volume that is running without this SSD has to come up again at the next boot. */
static bool outlives_its_ssd(const struct origin_record *record)
{
	struct volume volume;

	if (record->flags & ORIGIN_RELEASED || !(record->flags & ORIGIN_WITHOUT_SSD))
		return false;
	return record->flags & ORIGIN_DETACHED || !volume_query(record->name, &volume);
}

static void update_record(const u8 *uuid)
{
	struct origin_record record;

	if (discovery_finds_copy(uuid))
		return;
	if (records_find(uuid, &record) != 1) {
		pinlist_forget(uuid);
		return;
	}
	origin_lock_preempt(records_origin(&record));
	if (outlives_its_ssd(&record)) {
		record.flags = (record.flags & ~ORIGIN_RETIRED) | ORIGIN_DETACHED;
		records_put(&record);
	} else {
		pinlist_forget(uuid);
		records_forget(uuid);
	}
}

static void explain_old_copy(const struct gc_super *super)
{
	struct origin_record record;

	if (records_find(super->uuid, &record) == 1 && !(record.flags & ORIGIN_RELEASED))
		cli_note("that was an old copy, so this host's record of the cache stays.\n"
			 "If the newest is gone too, see gcache_release.");
}

/* Through a second path, the kernel would not keep this from erasing the SSD of a loaded cache. */
static int check_not_loaded(const struct device *ssd, const struct ssd_content *content)
{
	struct volume volume;

	if (!ssd->number || !content->has_super ||
	    !records_cache_runs(content->super.uuid, &volume))
		return 0;
	return conflicts_check_loaded(ssd);
}

/* The device as it is in this boot: another disk may get its name. */
static struct short_text subject_of(const struct device *ssd)
{
	dev_t disk = sysfs_whole_disk(ssd->number) ?: ssd->number;
	struct short_text subject;

	snprintf(subject.text, sizeof(subject.text), "%u:%u/%u", major(ssd->number),
		 minor(ssd->number), (unsigned int)sysfs_number(disk, "diskseq"));
	return subject;
}

static void finish(struct device *ssd, const char *cache)
{
	u8 uuid[GC_UUID_SIZE];

	device_close(ssd);
	if (text_parse_uuid(cache, uuid))
		update_record(uuid);
	records_announce();
}

static void end(const struct device *ssd)
{
	fflush(stdout);
	if (ssd->number)
		intent_end("destroy", subject_of(ssd).text);
}

static bool finish_killed_run(struct device *ssd)
{
	char cache[INTENT_DETAIL_SIZE];

	if (!ssd->number || !intent_is_pending("destroy", subject_of(ssd).text, cache))
		return false;
	/* The last write may not have been flushed. */
	if (device_flush(ssd))
		return false;
	finish(ssd, cache);
	printf("Destroyed the gpucache on %s.\n", ssd->path);
	end(ssd);
	return true;
}

static int destroy(const char *path, bool discard_dirty_data)
{
	struct short_text cache = { "-" };
	struct ssd_content content;
	struct device ssd;

	if (device_find(&ssd, path))
		return -1;
	if (ssd.number)
		volume_lock_all();
	if (device_open(&ssd, DEVICE_WRITE | DEVICE_EXCLUSIVE) || ssd_content_read(&ssd, &content))
		return -1;
	if (!content.ours && !*content.signature.description && finish_killed_run(&ssd))
		return 0;
	if (!content.ours)
		return ssd_explain(&ssd, &content.super, GC_NOT_A_CACHE);
	if (check_not_loaded(&ssd, &content) ||
	    (!discard_dirty_data && ssd_content_refuse_dirty(&ssd, &content)))
		return -1;
	/* The record is not that of an image or an old copy: the host may still have the cache. */
	if (ssd.number && content.has_super && !content.older)
		cache = text_uuid(content.super.uuid);
	if (ssd.number)
		intent_begin("destroy", subject_of(&ssd).text, cache.text);
	if (ssd_erase(&ssd))
		return -1;
	finish(&ssd, cache.text);
	printf("Destroyed %s on %s.\n", content.signature.description, ssd.path);
	if (content.older)
		explain_old_copy(&content.super);
	else if (content.signature.may_be_dirty)
		cli_warn("the origin lacks the dirty data; run fsck on it before you mount it");
	end(&ssd);
	return 0;
}

int main(int argc, char **argv)
{
	bool discard_dirty_data = false;
	int option;

	while ((option = cli_next_option(&cli, argc, argv)) >= 0) {
		discard_dirty_data |= option == 'D';
		cli_verbose |= option == 'v';
	}
	cli_expect_operands(argc, argv, 1, 1, "SSD");
	return cli_finish(destroy(argv[optind], discard_dirty_data));
}
