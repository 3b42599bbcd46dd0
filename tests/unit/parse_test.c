// SPDX-License-Identifier: GPL-2.0
/* The table line and the settings. */
#include "control/table.h"
#include "unit.h"

static struct gc_table table;

#define PARSE(...)                                                                                 \
	gc_table_parse(sizeof((char *[]){ __VA_ARGS__ }) / sizeof(char *),                         \
		       (char *[]){ __VA_ARGS__ }, &table)

TEST(table_takes_two_devices_and_options)
{
	assert_null(PARSE("a", "b"));
	assert_string_equal(table.ssd, "a");
	assert_string_equal(table.origin, "b");
	assert_false(table.has_uuid || table.accept_changed_origin);
	assert_null(PARSE("a", "b", "0"));
	assert_null(PARSE("a", "b", "2", "accept_changed_origin",
			  "uuid=30313233-3435-3637-3839-4a4B4c4D4e4F"));
	assert_true(table.has_uuid && table.accept_changed_origin);
	assert_memory_equal(table.uuid, "0123456789JKLMNO", GC_UUID_SIZE);
}

TEST(bad_table_says_what_is_wrong)
{
	assert_contains(PARSE("a"), "<ssd> <origin>");
	assert_contains(PARSE("a", "b", "accept_changed_origin"), "number of options");
	assert_contains(PARSE("a", "b", "1"), "number of options");
	assert_contains(PARSE("a", "b", "4294967297", "x"), "number of options");
	assert_contains(PARSE("a", "b", "2", "fast", "accept_changed_origin"), "Unknown option");
	assert_contains(PARSE("a", "b", "1", "uuid="), "32 hex digits");
	assert_contains(PARSE("a", "b", "1", "uuid=0123456789abcdef0123456789abcde"), "32 hex");
	assert_contains(PARSE("a", "b", "1", "uuid=0123456789abcdef0123456789abcdef0"), "32 hex");
	assert_contains(PARSE("a", "b", "1", "uuid=0123456789abcdef0123456789abcdeg"), "32 hex");
}

static int parse_number(enum gc_setting setting, long long number, u32 *value)
{
	char text[32];

	snprintf(text, sizeof(text), "%lld", number);
	return gc_setting_parse(setting, text, value);
}

TEST(settings_take_exactly_their_range)
{
	static const char *const junk[] = { "", " 1", "1k", "0x1", "1.0", "18446744073709551617" };

	for (enum gc_setting i = GC_SET_MODE + 1; i < GC_SETTING_COUNT; i++) {
		const struct gc_setting_info *info = &gc_setting_info[i];
		u32 value;

		assert_int_equal(gc_setting_find(info->name), i);
		assert_ok(parse_number(i, info->min, &value));
		assert_int_equal(value, info->min);
		assert_ok(parse_number(i, info->max, &value));
		assert_int_equal(parse_number(i, info->min - 1ll, &value), -EINVAL);
		assert_int_equal(parse_number(i, info->max + 1ll, &value), -EINVAL);
		assert_int_equal(parse_number(i, info->min + (1ll << 32), &value), -EINVAL);
		for (size_t j = 0; j < ARRAY_SIZE(junk); j++)
			assert_int_equal(gc_setting_parse(i, junk[j], &value), -EINVAL);
		assert_int_equal(value, info->max);
	}
}

TEST(flashcache_spellings_work)
{
	u32 mode;

	assert_int_equal(gc_setting_find("dirty_thresh_pct"), GC_SET_DIRTY_LIMIT_PERCENT);
	assert_int_equal(gc_setting_find("fallow_delay"), GC_SET_IDLE_DELAY_SECONDS);
	assert_int_equal(gc_setting_find("skip_seq_thresh_kb"), GC_SET_SEQUENTIAL_CUTOFF_KB);
	assert_int_equal(gc_setting_find("cache_all"), -ENOENT);
	assert_ok(gc_setting_parse(GC_SET_MODE, "through", &mode));
	assert_int_equal(mode, GC_MODE_THRU);
	assert_int_equal(gc_setting_parse(GC_SET_MODE, "0", &mode), -EINVAL);
}
