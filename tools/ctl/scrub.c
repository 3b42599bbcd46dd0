// SPDX-License-Identifier: GPL-2.0
/* scrub, and upgrade, which is a scrub that gives old data its checksums. */
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "blockdev/module.h"
#include "cache/ram.h"
#include "ctl.h"
#include "ops/drain.h"
#include "util/json.h"
#include "util/progress.h"

#define WORK_SECONDS 0.02
/* Beside other I/O it rests this many times as long as it works. */
#define REST_FACTOR 9
/* Linux has a header for these only from 5.15 on. */
#define IOPRIO_WHO_PROCESS 1
#define IOPRIO_LOWEST_BEST_EFFORT (2 << 13 | 7)

struct tally {
	u64 read, bad_clean, bad_dirty; /* bytes */
};

/* Returns 1 and moves *@cursor on, or 0 at the end. */
static int step(const struct volume *volume, u64 *cursor, struct tally *tally)
{
	struct short_text message;
	struct tally more = {};
	char *reply = NULL;
	int error, fields;

	snprintf(message.text, sizeof(message.text), "scrub %llu", *cursor);
	error = mapper_message(volume->info.name, message.text, &reply);
	if (error)
		return cli_fail("cannot scrub %s: %s; see gcache_stat", volume->info.name,
				strerror(-error));
	fields = sscanf(reply ?: "",
			"read_bytes=%llu bad_clean_bytes=%llu bad_dirty_bytes=%llu next=%llu",
			&more.read, &more.bad_clean, &more.bad_dirty, cursor);
	free(reply);
	if (fields < 3)
		return cli_fail("the module's answer to '%s' makes no sense", message.text);
	tally->read += more.read;
	tally->bad_clean += more.bad_clean;
	tally->bad_dirty += more.bad_dirty;
	return fields > 3;
}

static u64 requests(const struct volume *volume)
{
	return volume->status.stat[GC_READS] + volume->status.stat[GC_WRITES];
}

/* NVMe has no scheduler that would heed a priority, so the pauses are what gives way. */
static int give_way(struct volume *volume, double worked)
{
	u64 before = requests(volume);

	if (volume_refresh(volume))
		return -1;
	if (requests(volume) != before)
		cli_sleep(REST_FACTOR * worked);
	return 0;
}

static int scrub_all(struct volume *volume, const char *label, struct tally *tally)
{
	double began = cli_seconds();
	struct progress progress;
	u64 cursor = 0;
	int more = 1;

	/* Not the idle class: while a read starves, the cache can free no blocks. */
	syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_LOWEST_BEST_EFFORT);
	cli_catch_interrupts();
	progress_start(&progress, label, volume->status.stat[GC_USED_BYTES]);
	while (!cli_interrupted() && (more = step(volume, &cursor, tally)) > 0) {
		progress_update(&progress, min_t(u64, tally->read, progress.total));
		if (cli_seconds() - began < WORK_SECONDS)
			continue;
		if (give_way(volume, fmin(cli_seconds() - began, 1))) {
			more = -1;
			break;
		}
		began = cli_seconds();
	}
	if (!more)
		progress_update(&progress, progress.total);
	progress_end(&progress);
	if (more > 0)
		return cli_fail("interrupted after %s; run this again",
				text_size(tally->read).text);
	return more ?: volume_send(volume, "commit") ?: volume_refresh(volume);
}

static int conclude(const struct volume *volume, const struct tally *tally)
{
	if (!tally->bad_dirty)
		return 0;
	return cli_fail(
		"%s of dirty data is lost. 'gcache_ctl %s list-lost --files' shows what to restore.",
		text_size(tally->bad_dirty).text, volume->info.name);
}

static void print_json(const struct volume *volume, const struct tally *tally)
{
	struct json_object *root = json_object_new_object();

	json_add_flag(root, "checksums", volume->status.stat[GC_CHECKSUMS]);
	json_add_number(root, "read_bytes", tally->read);
	json_add_number(root, "bad_clean_bytes", tally->bad_clean);
	json_add_number(root, "bad_dirty_bytes", tally->bad_dirty);
	json_add_number(root, "unchecked_bytes", volume->status.stat[GC_UNCHECKED_BYTES]);
	json_write(stdout, root, false);
}

static void print_tally(const struct tally *tally)
{
	printf("Read %s", text_size(tally->read).text);
	if (tally->bad_clean)
		printf("; dropped %s of bad clean data, which the origin has",
		       text_size(tally->bad_clean).text);
	puts(tally->bad_clean || tally->bad_dirty ? "." : "; none of it is bad.");
}

static int check_module(void)
{
	if (module_lacks_checksums())
		return cli_fail(
			"the loaded module is too old for that; reboot, to load the new one");
	return 0;
}

int ctl_scrub(struct control *control)
{
	struct volume *volume = &control->volume;
	struct tally tally = {};

	/* The timer does not know, and that is no failure. */
	if (volume->detached)
		cli_note("%s has no SSD", volume->info.name);
	else if (volume_require_cache(volume) || check_module() ||
		 scrub_all(volume, "Scrubbing", &tally))
		return -1;
	else if (!volume->status.stat[GC_CHECKSUMS])
		cli_note(
			"without checksums, only blocks that cannot be read are found; 'gcache_ctl %s upgrade' adds them",
			volume->info.name);
	if (control->json)
		print_json(volume, &tally);
	else
		print_tally(&tally);
	return conclude(volume, &tally);
}

static int change_format(struct volume *volume)
{
	const u64 *stat = volume->status.stat;
	u64 needed = stat[GC_CACHE_BYTES] / GC_BLOCK_SIZE * sizeof(u32);

	if (stat[GC_CHECKSUMS])
		return 0;
	if (needed > ram_available())
		return cli_fail("the checksums need %s of RAM, and only %s can be had; free some",
				text_size(needed).text, text_size(ram_available()).text);
	return volume_send(volume, "upgrade") ?: volume_refresh(volume);
}

int ctl_upgrade(struct control *control)
{
	struct volume *volume = &control->volume;
	const u64 *stat = volume->status.stat;
	struct tally tally = {};

	if (check_module() || change_format(volume))
		return -1;
	/* The legs may differ under old dirty data, so that gets its checksum once it is clean. */
	if (stat[GC_UNCHECKED_BYTES] && stat[GC_SSD_MIRRORED] &&
	    stat[GC_DIRTY_BYTES] > stat[GC_LOST_BYTES] && drain_volume(volume))
		return -1;
	for (u64 before = U64_MAX; stat[GC_UNCHECKED_BYTES] && stat[GC_UNCHECKED_BYTES] < before;) {
		before = stat[GC_UNCHECKED_BYTES];
		tally = (struct tally){};
		if (scrub_all(volume, "Adding checksums", &tally))
			return -1;
	}
	if (stat[GC_UNCHECKED_BYTES] && !tally.bad_dirty)
		return cli_fail("%s still has no checksums; run this again",
				text_size(stat[GC_UNCHECKED_BYTES]).text);
	printf("%s has format %u, with checksums.\n", volume->info.name, GC_FORMAT_VERSION);
	return conclude(volume, &tally);
}
