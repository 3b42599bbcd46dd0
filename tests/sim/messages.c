// SPDX-License-Identifier: GPL-2.0
/* The operator's messages, and what the oracle may conclude from their answers. */
#include "oracle.h"
#include "sim.h"

#define MAX_WORDS 8

static bool error_is_due(const char *command, int error)
{
	if (faults_on(GC_SSD) || faults_on(GC_ORIGIN))
		return true;
	if (error == -ENOMEM)
		return world.failed_allocations;
	return error == -ENOSPC && !strcmp(command, "pin");
}

int send_message(const char *format, ...)
{
	char line[128], reply[256] = "", *words[MAX_WORDS], *rest = line;
	unsigned int count = 0;
	va_list arguments;
	int error;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	narrate("message: %s", line);
	while (rest && count < MAX_WORDS)
		words[count++] = strsep(&rest, " ");
	operator_calls();
	error = gc_message(world.cache, count, words, reply, sizeof(reply));
	operator_returns();
	narrate("answer: %d %s", error, reply);
	tally[TALLY_MESSAGES]++;
	check(!error || error_is_due(words[0], error), "%s is refused: %d %s", words[0], error,
	      reply);
	return error;
}

bool send_commit(void)
{
	u32 began = tick();

	if (send_message("commit"))
		return false;
	oracle_flushed(began);
	return true;
}

static void send_mode(void)
{
	enum gc_mode mode = RANDOM_OF(GC_MODE_BACK, GC_MODE_BACK, GC_MODE_THRU, GC_MODE_AROUND);

	if (world.super.flags & GC_SUPER_READ_ONLY_ORIGIN ||
	    (mode == GC_MODE_BACK && world.super.flags & GC_SUPER_OPTIONAL_SSD))
		return;
	world.was_write_back |= mode == GC_MODE_BACK;
	world_aim_cut(8, 300);
	send_message("mode %s", gc_mode_name(mode));
}

static void send_setting(void)
{
	enum gc_setting setting = random_between(GC_SET_MODE + 1, GC_SETTING_COUNT - 1);
	const struct gc_setting_info *info = &gc_setting_info[setting];
	u32 small =
		info->min + random_below(info->max - info->min < 64 ? info->max - info->min : 64);

	world.trusts_hits |= setting == GC_SET_VERIFY_READS;
	send_message("set %s=%u", info->name,
		     RANDOM_OF(info->min, info->max, info->initial, info->initial, small));
}

static void send_range(const char *command)
{
	u32 start = random_below(volume_sectors());

	send_message("%s %u %u", command, start, random_magnitude(volume_sectors() - start));
}

/* Seldom, so that caches without checksums live long too. */
static void send_scrub_or_upgrade(void)
{
	if (world.super.layout.checksums || !one_in(16)) {
		send_message("scrub %u", RANDOM_OF(0, random_below(volume_sectors())));
		return;
	}
	tally[TALLY_UPGRADES]++;
	world.upgraded = world.trusts_hits = true;
	world_aim_cut(2, 100);
	send_message("upgrade");
}

void send_random_message(void)
{
	static const char *const plain[] = { "drain",	   "stop_drain", "stop_drain",
					     "drop_clean", "retry_lost", "list_lost",
					     "unpin all",  "get",	 "reset_stats" };
	static const char *const ranged[] = { "warm", "warm", "pin", "unpin", "resident" };

	switch (random_below(9)) {
	case 8:
		send_scrub_or_upgrade();
		break;
	case 0:
	case 1:
		send_mode();
		break;
	case 2:
		send_setting();
		break;
	case 3:
		send_commit();
		break;
	case 4:
	case 5:
		send_range(ranged[random_below(ARRAY_SIZE(ranged))]);
		break;
	default:
		send_message("%s", plain[random_below(ARRAY_SIZE(plain))]);
	}
}
