// SPDX-License-Identifier: GPL-2.0
/* Changing the table under a mounted volume. */
#include <signal.h>

#include "cache/md.h"
#include "cache/ram.h"
#include "registry/records.h"
#include "swap.h"

static struct volume_table table_of(const struct volume *volume, u64 sectors)
{
	if (volume->detached)
		return volume_bare_table(volume->origin, sectors);
	return volume_cache_table(volume->ssd, volume->origin, sectors, volume->status.uuid, false);
}

/*
 * A suspended volume gets its table anew: a resume that failed has destroyed the old one. And so it
 * is never suspended with no table waiting, which ctl_recover() would take for another's doing.
 */
static void abandon_swap(const struct volume *volume)
{
	struct volume_table old = table_of(volume, volume->sectors);
	const char *name = volume->info.name;
	struct mapper_info now;

	if (!mapper_status(name, &now, NULL, NULL) && !now.suspended)
		mapper_clear(name);
	else if (volume_load_table(volume, &old) || mapper_resume(name))
		cli_error(
			"%s is left suspended; load the table '0 %llu %s %s' with dmsetup, and resume it",
			name, old.sectors, old.type, old.parameters);
}

static int take_turn(struct volume *volume, struct volume seen)
{
	volume_lock_all();
	if (volume_refresh(volume))
		return -1;
	if (volume->info.number != seen.info.number || volume->origin != seen.origin ||
	    memcmp(volume->status.uuid, seen.status.uuid, GC_UUID_SIZE))
		return cli_fail(
			"another command has changed the SSD of %s meanwhile; see gcache_stat",
			volume->info.name);
	return 0;
}

int ctl_take_turn(struct volume *volume, struct volume seen)
{
	return take_turn(volume, seen) ?: volume_require_running(volume);
}

int ctl_recover(struct volume *volume)
{
	if (!volume->info.inactive_table)
		return volume_require_running(volume);
	if (take_turn(volume, *volume))
		return -1;
	if (volume->info.inactive_table) {
		ram_lock();
		abandon_swap(volume);
	}
	return volume_refresh(volume) ?: volume_require_running(volume);
}

static int swap(struct volume *volume, const struct volume_table *table,
		bool (*still_safe)(const struct volume *volume))
{
	const char *name = volume->info.name;
	int error = volume_load_table(volume, table);

	if (error)
		return error;
	if (still_safe)
		error = mapper_suspend(name) ?: volume_query(name, volume);
	if (!error && still_safe && !still_safe(volume))
		error = -ECANCELED;
	if (!error)
		error = mapper_resume(name);
	if (error)
		abandon_swap(volume);
	else
		volume_query(name, volume);
	return error;
}

/*
 * While the volume is suspended, nothing may end or stop this process, or make it wait for a page.
 */
int ctl_swap_table(struct volume *volume, const struct volume_table *table,
		   bool (*still_safe)(const struct volume *volume))
{
	sigset_t held, old;
	int error;

	cli_catch_interrupts();
	/* These two are caught, and can end a suspend that waits for a dead device. */
	sigfillset(&held);
	sigdelset(&held, SIGINT);
	sigdelset(&held, SIGTERM);
	sigprocmask(SIG_BLOCK, &held, &old);
	ram_lock();
	error = swap(volume, table, still_safe);
	sigprocmask(SIG_SETMASK, &old, NULL);
	return error;
}

/* An origin with no identity is recorded by its path and size. */
static void record_size(const struct volume *volume)
{
	const struct origin_record *record;
	struct origin_record copy = {};
	char sectors[ORIGIN_TEXT_SIZE];
	struct origins origins;

	origins_read(&origins);
	record = origins_by_name(&origins, volume->info.name);
	if (record)
		copy = *record;
	origins_close(&origins);
	if (!origins_get(&copy, "sectors", sectors) ||
	    !strcmp(sectors, text_number(volume->sectors).text))
		return;
	origins_set(&copy, "sectors", text_number(volume->sectors).text);
	if (records_match(&copy, volume->origin) && !records_put(&copy))
		records_announce();
}

static int grow(struct volume *volume)
{
	u64 sectors = sysfs_number(volume->origin, "size"), old = volume->sectors;
	struct volume_table table = table_of(volume, sectors);
	struct short_text size = text_size(sectors * GC_SECTOR_SIZE);
	const char *name = volume->info.name;
	int error;

	if (sectors < old)
		return cli_fail("the origin %s has shrunk to %s; restore its size",
				sysfs_path(volume->origin).text, size.text);
	if (sectors == old) {
		record_size(volume);
		printf("%s already has the size of its origin, %s.\n", name, size.text);
		return 0;
	}
	error = ctl_swap_table(volume, &table, NULL);
	if (error)
		return cli_fail("cannot grow %s: %s; the kernel log (dmesg) says why", name,
				strerror(-error));
	record_size(volume);
	printf("%s has grown from %s to %s. Now grow the filesystem on it.\n", name,
	       text_size(old * GC_SECTOR_SIZE).text, size.text);
	return 0;
}

int ctl_grow(struct control *control)
{
	struct volume *volume = &control->volume;

	if (ctl_recover(volume) || ctl_take_turn(volume, *volume) || grow(volume))
		return -1;
	md_tell_start(volume);
	return 0;
}
