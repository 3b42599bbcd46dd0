// SPDX-License-Identifier: GPL-2.0
#include "format/settings.h"

const struct gc_setting_info gc_setting_info[GC_SETTING_COUNT] = {
	[GC_SET_MODE] = { "mode", NULL, GC_MODE_BACK, GC_MODE_AROUND, GC_MODE_THRU },
	[GC_SET_DIRTY_LIMIT_PERCENT] = { "dirty_limit_percent", "dirty_thresh_pct", 1, 95, 95 },
	[GC_SET_IDLE_DELAY_SECONDS] = { "idle_delay_seconds", "fallow_delay", 0, 86400, 30 },
	[GC_SET_WRITEBACK_RATE_KB] = { "writeback_rate_kb", NULL, 0, 1u << 24, 0 },
	[GC_SET_SEQUENTIAL_CUTOFF_KB] = { "sequential_cutoff_kb", "skip_seq_thresh_kb", 0, 1u << 30,
					  0 },
	[GC_SET_READ_AROUND] = { "read_around", NULL, 0, 1, 1 },
	[GC_SET_WRITE_ONLY] = { "write_only", NULL, 0, 1, 0 },
	[GC_SET_PIN_LIMIT_PERCENT] = { "pin_limit_percent", NULL, 0, 90, 75 },
	[GC_SET_PAD_STRIPES] = { "pad_stripes", NULL, 0, 1, 1 },
	[GC_SET_WEAR_BUDGET_PERCENT] = { "wear_budget_percent", NULL, 0, 1u << 30, 0 },
	[GC_SET_VERIFY_READS] = { "verify_reads", NULL, 0, 1, 1 },
	[GC_SET_MAX_DIRTY_SECONDS] = { "max_dirty_seconds", NULL, 0, 604800, 300 },
};

static const char *const mode_names[] = {
	[GC_MODE_BACK] = "back",
	[GC_MODE_THRU] = "thru",
	[GC_MODE_AROUND] = "around",
};

const char *gc_mode_name(enum gc_mode mode)
{
	return mode_names[mode];
}

void gc_settings_complete(struct gc_settings *settings)
{
	for (; settings->count < GC_SETTING_COUNT; settings->count++)
		settings->value[settings->count] = gc_setting_info[settings->count].initial;
}

static bool allowed(enum gc_setting setting, u64 value)
{
	return value >= gc_setting_info[setting].min && value <= gc_setting_info[setting].max;
}

bool gc_settings_valid(const struct gc_settings *settings)
{
	for (int i = 0; i < GC_SETTING_COUNT; i++)
		if (!allowed(i, settings->value[i]))
			return false;
	return settings->count <= GC_SETTING_SLOTS;
}

int gc_setting_find(const char *name)
{
	for (int i = 0; i < GC_SETTING_COUNT; i++) {
		const char *alias = gc_setting_info[i].flashcache_name;

		if (!strcmp(name, gc_setting_info[i].name) || (alias && !strcmp(name, alias)))
			return i;
	}
	return -ENOENT;
}

/* As lvmcache, bcache and Open CAS call them. */
static const char *const long_mode_names[] = {
	[GC_MODE_BACK] = "writeback",
	[GC_MODE_THRU] = "writethrough",
	[GC_MODE_AROUND] = "writearound",
};

static int parse_mode(const char *text, u32 *value)
{
	if (!strcmp(text, "through"))
		text = mode_names[GC_MODE_THRU];
	for (u32 mode = 0; mode < ARRAY_SIZE(mode_names); mode++) {
		if (!strcmp(text, mode_names[mode]) || !strcmp(text, long_mode_names[mode])) {
			*value = mode;
			return 0;
		}
	}
	return -EINVAL;
}

int gc_setting_parse(enum gc_setting setting, const char *text, u32 *value)
{
	u64 number;

	if (setting == GC_SET_MODE)
		return parse_mode(text, value);
	if (kstrtoull(text, 10, &number) || !allowed(setting, number))
		return -EINVAL;
	*value = number;
	return 0;
}

void gc_print_settings(struct gc_text *text, const struct gc_settings *settings)
{
	for (int i = GC_SET_MODE + 1; i < GC_SETTING_COUNT; i++)
		gc_print(text, " %s=%u", gc_setting_info[i].name, settings->value[i]);
}
