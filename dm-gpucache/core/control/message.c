// SPDX-License-Identifier: GPL-2.0
/* The messages of docs/reference/target.md. */
#include "control/message.h"
#include "control/cache.h"
#include "device/checksums.h"
#include "gpucache.h"
#include "meta/scan.h"
#include "meta/verify.h"
#include "request/held.h"

#define MAX_KEY_SIZE 32
#define LOST_LINE_BYTES 48u
#define ANY_COUNT U32_MAX

static int refuse_key(struct gc_message *message)
{
	gc_print(&message->reply, "Expected <key>=<value>, with one of the keys");
	for (int i = 0; i < GC_SETTING_COUNT; i++)
		gc_print(&message->reply, " %s", gc_setting_info[i].name);
	return -EINVAL;
}

static int parse_value(struct gc_message *message, enum gc_setting setting, const char *text,
		       struct gc_settings *settings)
{
	const struct gc_setting_info *info = &gc_setting_info[setting];

	if (!gc_setting_parse(setting, text, &settings->value[setting]))
		return 0;
	if (setting == GC_SET_MODE)
		return gc_refuse(message, -EINVAL, "The modes are back, thru and around");
	gc_print(&message->reply, "%s takes a number from %u to %u", info->name, info->min,
		 info->max);
	return -EINVAL;
}

static int parse_assignment(struct gc_message *message, const char *text,
			    struct gc_settings *settings)
{
	const char *equals = strchr(text, '=');
	char key[MAX_KEY_SIZE] = "";
	int setting;

	if (equals && equals - text < MAX_KEY_SIZE)
		memcpy(key, text, equals - text);
	setting = gc_setting_find(key);
	if (setting < 0)
		return refuse_key(message);
	return parse_value(message, setting, equals + 1, settings);
}

static int apply_settings(struct gc_message *message, const struct gc_settings *settings)
{
	struct gc_cache *cache = message->cache;
	u32 mode = settings->value[GC_SET_MODE];
	int error;

	if (mode != GC_MODE_AROUND && cache->origin.read_only)
		return gc_refuse(message, -EPERM, "A read-only origin has only the mode around");
	if (mode == GC_MODE_BACK && (READ_ONCE(cache->meta.super.flags) & GC_SUPER_OPTIONAL_SSD))
		return gc_refuse(
			message, -EPERM,
			"The host may boot without this SSD, so it must not hold dirty data");
	if (READ_ONCE(cache->ssd.state) != GC_STATE_OK)
		return gc_refuse(message, -EIO, "The SSD has failed, so settings cannot be stored");
	if (gc_setting(settings, GC_SET_WEAR_BUDGET_PERCENT) &&
	    !gc_swap_prepare(&cache->policy.swap))
		return gc_refuse(message, -ENOMEM,
				 "There is no memory to note what an epoch reads; try again");
	spin_lock_irq(&cache->lock);
	cache->settings = *settings;
	WRITE_ONCE(cache->ssd.trusted, !gc_setting(settings, GC_SET_VERIFY_READS));
	cache->meta.committer.settings_changed = true;
	gc_limits_update(&cache->meta);
	gc_wake_cleaner(&cache->cleaner);
	gc_wake_reclaimer(&cache->meta);
	gc_wake_waiters(&cache->cleaner.waiters, 0);
	error = gc_block_for_commit(&cache->meta, cache->meta.journal.open->number);
	spin_unlock_irq(&cache->lock);
	return error;
}

static int set(struct gc_message *message)
{
	struct gc_settings settings = message->cache->settings;
	int error = 0;

	for (unsigned int i = 0; i < message->argc && !error; i++)
		error = parse_assignment(message, message->argv[i], &settings);
	return error ? error : apply_settings(message, &settings);
}

static int mode(struct gc_message *message)
{
	struct gc_settings settings = message->cache->settings;
	int error = parse_value(message, GC_SET_MODE, message->argv[0], &settings);

	return error ? error : apply_settings(message, &settings);
}

static int get(struct gc_message *message)
{
	gc_print(&message->reply, "mode=%s",
		 gc_mode_name(gc_setting(&message->cache->settings, GC_SET_MODE)));
	gc_print_settings(&message->reply, &message->cache->settings);
	return 0;
}

static int set_draining(struct gc_cache *cache, bool draining)
{
	spin_lock_irq(&cache->lock);
	cache->cleaner.draining = draining;
	gc_wake_cleaner(&cache->cleaner);
	gc_env_state_changed(cache->disks);
	spin_unlock_irq(&cache->lock);
	return 0;
}

static int drain(struct gc_message *message)
{
	if (READ_ONCE(message->cache->ssd.state) == GC_STATE_SSD_FAILED)
		return gc_refuse(
			message, -EIO,
			"The SSD has failed; remove the cache and run gcache_check --drain");
	return set_draining(message->cache, true);
}

static int stop_drain(struct gc_message *message)
{
	return set_draining(message->cache, false);
}

static int pause_writeback(struct gc_message *message)
{
	gc_pause_writeback(message->cache, true);
	if (gc_await_writeback(message->cache, gc_env_now_ms() + GC_PAUSE_LIMIT_MS))
		return 0;
	return gc_refuse(message, -ETIMEDOUT,
			 "Writeback is paused, but a device has not answered its last batch");
}

static int resume_writeback(struct gc_message *message)
{
	gc_pause_writeback(message->cache, false);
	return 0;
}

static int commit(struct gc_message *message)
{
	struct gc_cache *cache = message->cache;
	int error;

	spin_lock_irq(&cache->lock);
	gc_block_for_fills(&cache->engine);
	error = gc_block_on(&cache->lock, gc_flush_waiters(&cache->meta));
	spin_unlock_irq(&cache->lock);
	return error;
}

static int drop_clean(struct gc_message *message)
{
	struct gc_cache *cache = message->cache;
	int error;

	spin_lock_irq(&cache->lock);
	gc_block_for_fills(&cache->engine);
	spin_unlock_irq(&cache->lock);
	error = gc_drop_clean(&cache->meta, false);
	return error ? error : gc_commit_changes(&cache->meta);
}

static int reset_stats(struct gc_message *message)
{
	gc_reset_counters(message->cache);
	return 0;
}

static bool list_if_lost(struct gc_meta *meta, struct gc_extent *extent, void *arg)
{
	struct gc_text *reply = arg;

	lockdep_assert_held(meta->lock);
	if (extent->flags & GC_LOST)
		gc_print(reply, "%llu %llu\n", gc_sectors(extent->origin),
			 gc_sectors(extent->blocks));
	return reply->left > 2 * LOST_LINE_BYTES;
}

static int list_lost(struct gc_message *message)
{
	u64 from = 0;
	u32 cursor;

	if (message->argc && (kstrtoull(message->argv[0], 10, &from) || from > U32_MAX))
		return gc_refuse(message, -EINVAL, "The cursor is the number after next=");
	cursor = from;
	gc_scan(&message->cache->meta, &cursor, false, list_if_lost, &message->reply);
	if (message->reply.left <= 2 * LOST_LINE_BYTES)
		gc_print(&message->reply, "next=%u\n", cursor);
	return 0;
}

static int retry_lost(struct gc_message *message)
{
	int error = gc_clear_flag(&message->cache->meta, GC_LOST, GC_VOID);

	gc_wake_cleaner(&message->cache->cleaner);
	return error;
}

/* An upgrade cannot be undone, so the next load must have room for the checksums and all slots. */
static bool set_memory_aside(struct gc_cache *cache)
{
	struct gc_layout layout = cache->meta.super.layout;
	u32 limit;
	bool fits;

	layout.checksums = true;
	if (gc_memory_needed(&layout) > cache->memory_limit)
		return false;
	limit = gc_index_limit(&layout, cache->memory_limit - gc_memory_needed(&layout));
	spin_lock_irq(&cache->lock);
	fits = limit == cache->index.limit || limit >= cache->index.count + GC_PAGE_SLOTS;
	if (fits)
		cache->index.limit = limit;
	spin_unlock_irq(&cache->lock);
	return fits;
}

static int upgrade(struct gc_message *message)
{
	struct gc_cache *cache = message->cache;
	int error;

	if (gc_checksums(&cache->ssd))
		return 0;
	if (!gc_tables_fit(&cache->meta.super.layout))
		return gc_refuse(
			message, -ENOSPC,
			"The SSD has no area for checksums; detach it and attach it again");
	error = set_memory_aside(cache) ? gc_upgrade(&cache->meta) : -ENOMEM;
	if (error == -ENOMEM)
		return gc_refuse(
			message, error,
			"There is no memory for the checksums; free some, and load the cache anew");
	if (error)
		return gc_refuse(
			message, error,
			"A device failed, and the format may have changed all the same; see the status, and try again");
	return 0;
}

static int retire(struct gc_message *message)
{
	struct gc_cache *cache = message->cache;
	int error = 0;

	if (message->argc && strcmp(message->argv[0], "discard_dirty"))
		return gc_refuse(message, -EINVAL, "Expected retire [discard_dirty]");
	spin_lock_irq(&cache->lock);
	if (cache->ssd.state == GC_STATE_OK) {
		error = gc_refuse(message, -EINVAL, "The SSD has not failed");
	} else if (cache->ssd.state == GC_STATE_SSD_FAILED && cache->index.totals.dirty &&
		   !message->argc) {
		error = gc_refuse(
			message, -EBUSY,
			"The SSD holds dirty data; rescue it with gcache_check --drain, or give it up with discard_dirty");
	} else {
		WRITE_ONCE(cache->ssd.state, GC_STATE_RETIRED);
		gc_wake_committer(&cache->meta);
		gc_wake_cleaner(&cache->cleaner);
		gc_env_state_changed(cache->disks);
	}
	spin_unlock_irq(&cache->lock);
	return error;
}

static int array_start(struct gc_message *message)
{
	struct gc_disks *disks = message->cache->disks;
	bool known = strcmp(message->argv[0], "unknown");
	u64 sector = 0;

	if (known && (kstrtoull(message->argv[0], 10, &sector) || sector > GC_MAX_ORIGIN_SECTORS))
		return gc_refuse(message, -EINVAL, "Expected a sector of the array, or unknown");
	WRITE_ONCE(disks->array_start, sector);
	WRITE_ONCE(disks->array_start_known, known);
	gc_env_update_stripe(disks);
	return 0;
}

static const struct {
	const char *name;
	gc_message_fn *run;
	u32 min_args, max_args;
	const char *usage;
} messages[] = {
	{ "mode", mode, 1, 1, " back|thru|around" },
	{ "set", set, 1, ANY_COUNT, " <key>=<value>..." },
	{ "get", get, 0, 0, "" },
	{ "drain", drain, 0, 0, "" },
	{ "stop_drain", stop_drain, 0, 0, "" },
	{ "pause_writeback", pause_writeback, 0, 0, "" },
	{ "resume_writeback", resume_writeback, 0, 0, "" },
	{ "commit", commit, 0, 0, "" },
	{ "drop_clean", drop_clean, 0, 0, "" },
	{ "reset_stats", reset_stats, 0, 0, "" },
	{ "list_lost", list_lost, 0, 1, " [<cursor>]" },
	{ "retry_lost", retry_lost, 0, 0, "" },
	{ "scrub", gc_message_scrub, 0, 1, " [<cursor>]" },
	{ "upgrade", upgrade, 0, 0, "" },
	{ "retire", retire, 0, 1, " [discard_dirty]" },
	{ "array_start", array_start, 1, 1, " <sector>|unknown" },
	{ "warm", gc_message_warm, 2, ANY_COUNT, " <start> <length>..." },
	{ "pin", gc_message_pin, 2, ANY_COUNT, " <start> <length>..." },
	{ "unpin", gc_message_unpin, 1, ANY_COUNT, " all|<start> <length>..." },
	{ "resident", gc_message_resident, 2, ANY_COUNT, " <start> <length>..." },
};

int gc_message(struct gc_cache *cache, unsigned int argc, char **argv, char *reply, size_t size)
{
	char **arguments = argc > 1 ? &argv[1] : NULL;
	struct gc_message message = { cache, argc - 1, arguments, gc_text_in(reply, size) };

	for (size_t i = 0; argc && i < ARRAY_SIZE(messages); i++) {
		int error = -EINVAL;

		if (strcmp(argv[0], messages[i].name))
			continue;
		if (message.argc >= messages[i].min_args && message.argc <= messages[i].max_args)
			error = messages[i].run(&message);
		else
			gc_print(&message.reply, "Expected %s%s", argv[0], messages[i].usage);
		if (error && message.reply.at == reply)
			gc_print(&message.reply, "A device failed; see the status");
		return error;
	}
	gc_print(&message.reply, "Unknown message; there are");
	for (size_t i = 0; i < ARRAY_SIZE(messages); i++)
		gc_print(&message.reply, " %s", messages[i].name);
	return -EINVAL;
}
