// SPDX-License-Identifier: GPL-2.0
#include "guard.h"
#include "pinlist.h"
#include "survey.h"
#include "volume.h"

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

	if (survey_finds_copy(uuid))
		return;
	pinlist_forget(uuid);
	if (records_find(uuid, &record) != 1)
		return;
	guard_yield(records_origin(&record));
	if (outlives_its_ssd(&record)) {
		record.flags = (record.flags & ~ORIGIN_RETIRED) | ORIGIN_DETACHED;
		records_put(&record);
	} else {
		records_forget(uuid);
	}
	records_announce();
}

static int destroy(const char *path, bool discard_dirty_data)
{
	struct ssd_content content;
	struct device ssd;

	if (device_find(&ssd, path))
		return -1;
	if (ssd.number)
		volume_lock_all();
	if (device_open(&ssd, DEVICE_WRITE | DEVICE_EXCLUSIVE) || ssd_inspect(&ssd, &content))
		return -1;
	if (!content.ours)
		return ssd_explain(&ssd, &content.super, GC_NOT_A_CACHE);
	if ((!discard_dirty_data && ssd_refuse_dirty(&ssd, &content)) || ssd_erase(&ssd))
		return -1;
	device_close(&ssd);
	/* An image may be a copy of a cache that this host still has. */
	if (ssd.number && content.has_super)
		update_record(content.super.uuid);
	printf("Destroyed %s on %s.\n", content.signature.description, ssd.path);
	if (content.signature.may_be_dirty)
		cli_warn("the origin lacks the dirty data; run fsck on it before you mount it");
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
