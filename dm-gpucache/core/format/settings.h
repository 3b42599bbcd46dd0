/* SPDX-License-Identifier: GPL-2.0 */
/* The tunables that live in the superblock: their names, ranges and defaults. */
#ifndef GC_SETTINGS_H
#define GC_SETTINGS_H

#include "base/text.h"

enum gc_mode {
	GC_MODE_BACK,
	GC_MODE_THRU,
	GC_MODE_AROUND,
};

/* These numbers are on disk: add at the end only. */
enum gc_setting {
	GC_SET_MODE,
	GC_SET_DIRTY_LIMIT_PERCENT,
	GC_SET_IDLE_DELAY_SECONDS,
	GC_SET_WRITEBACK_RATE_KB,
	GC_SET_SEQUENTIAL_CUTOFF_KB,
	GC_SET_READ_AROUND,
	GC_SET_WRITE_ONLY,
	GC_SET_PIN_LIMIT_PERCENT,
	GC_SET_PAD_STRIPES,
	GC_SET_WEAR_BUDGET_PERCENT,
	GC_SET_VERIFY_READS,
	GC_SET_MAX_DIRTY_SECONDS,
	GC_SETTING_COUNT,
};

#define GC_SETTING_SLOTS 64

struct gc_settings {
	u32 count; /* more than GC_SETTING_COUNT if a later version wrote them */
	u32 value[GC_SETTING_SLOTS];
};

struct gc_setting_info {
	const char *name;
	const char *flashcache_name; /* or NULL */
	u32 min, max, initial;
};

extern const struct gc_setting_info gc_setting_info[GC_SETTING_COUNT];

static inline u32 gc_setting(const struct gc_settings *settings, enum gc_setting setting)
{
	return settings->value[setting];
}

/* Gives the settings from @settings->count on their defaults. */
void gc_settings_complete(struct gc_settings *settings);
bool gc_settings_valid(const struct gc_settings *settings);
/* Returns the setting that has this name, or -ENOENT. */
int gc_setting_find(const char *name);
/* Returns 0, or -EINVAL if @text is no value in the setting's range. */
int gc_setting_parse(enum gc_setting setting, const char *text, u32 *value);
const char *gc_mode_name(enum gc_mode mode);
/* As key=value pairs, without the mode. */
void gc_print_settings(struct gc_text *text, const struct gc_settings *settings);

#endif
