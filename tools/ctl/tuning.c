// SPDX-License-Identifier: GPL-2.0
/* mode, set and get. */
#include "ctl.h"
#include "ops/drain.h"
#include "registry/records.h"
#include "util/json.h"

#define MAX_KEY 64

/* Flashcache's tunables that are really commands. */
static const struct {
	const char *assignment, *message;
} switches[] = {
	{ "do_sync=1", "drain" },
	{ "stop_sync=1", "stop_drain" },
	{ "zero_stats=1", "reset_stats" },
};

enum gc_mode ctl_expect_mode(const char *text)
{
	u32 mode;

	if (gc_setting_parse(GC_SET_MODE, text, &mode))
		cli_usage_error("'%s' is not a mode; choose back, thru or around", text);
	return mode;
}

void ctl_check_mode(char **operands)
{
	ctl_expect_mode(*operands);
}

int ctl_allow_mode(u32 flags, enum gc_mode mode)
{
	if (flags & GC_SUPER_READ_ONLY_ORIGIN && mode != GC_MODE_AROUND)
		return cli_fail("a cache of a read-only origin has only the mode around");
	if (flags & GC_SUPER_OPTIONAL_SSD && mode == GC_MODE_BACK)
		return cli_fail(
			"this cache was created with --optional-ssd, so it refuses write-back");
	return 0;
}

static int enter_write_back(struct volume *volume)
{
	struct origin_record record;

	if (ctl_take_turn(volume, *volume) || records_find(volume->status.uuid, &record) < 0)
		return -1;
	if (record.flags & ORIGIN_WITHOUT_SSD)
		return cli_fail(
			"%s lets the next boot go on without this SSD; finish with detach, then attach it",
			origins_path());
	setup_warn_of_ram(volume->ssd);
	return volume_send(volume, "mode back");
}

int ctl_mode(struct control *control)
{
	enum gc_mode mode = ctl_expect_mode(*control->operands);
	struct volume *volume = &control->volume;
	const struct gc_status *status = &volume->status;

	if (ctl_allow_mode(status->flags, mode))
		return -1;
	if (mode == GC_MODE_BACK)
		return enter_write_back(volume);
	if (volume_send(volume, "mode %s", gc_mode_name(mode)))
		return -1;
	if (!drain_wait_for_mode(volume))
		return 0;
	if (status->state == GC_STATE_OK && status->settings.value[GC_SET_MODE] == mode)
		cli_note("the mode stays back until the drain, which goes on, has ended");
	return -1;
}

static _Noreturn void refuse_setting(const char *problem, const char *text)
{
	char list[1024] = "";

	for (int i = GC_SET_MODE + 1; i < GC_SETTING_COUNT; i++) {
		const struct gc_setting_info *info = &gc_setting_info[i];
		size_t used = strlen(list);

		snprintf(list + used, sizeof(list) - used, "\n  %s=%u..%u%s%s", info->name,
			 info->min, info->max, info->flashcache_name ? ", or " : "",
			 info->flashcache_name ?: "");
	}
	cli_usage_error("%s '%s'. The settings are:%s", problem, text, list);
}

static const char *switch_message(const char *assignment)
{
	for (size_t i = 0; i < CLI_COUNT(switches); i++)
		if (!strcmp(assignment, switches[i].assignment))
			return switches[i].message;
	return NULL;
}

/* A bare number has the unit that the key names. */
static bool parse_value(enum gc_setting setting, const char *text, uint64_t *number)
{
	if (text_parse_number(text, number))
		return true;
	if ((setting != GC_SET_WRITEBACK_RATE_KB && setting != GC_SET_SEQUENTIAL_CUTOFF_KB) ||
	    !text_parse_size(text, number) || *number % 1024)
		return false;
	*number /= 1024;
	return true;
}

static enum gc_setting parse_assignment(const char *text, u32 *value)
{
	const char *equals = strchr(text, '=');
	char key[MAX_KEY];
	uint64_t number;
	int setting;

	if (!equals)
		refuse_setting("expected KEY=VALUE, not", text);
	text_copy(key, min_t(size_t, sizeof(key), strcspn(text, "=") + 1), text);
	setting = gc_setting_find(key);
	if (setting == GC_SET_MODE)
		cli_usage_error("the mode has a command of its own: gcache_ctl NAME mode MODE");
	if (setting < 0)
		refuse_setting("unknown setting", key);
	if (!parse_value(setting, equals + 1, &number))
		refuse_setting(
			"the value is not a whole number, or has a unit that only sizes take, in",
			text);
	if (gc_setting_parse(setting, text_number(number).text, value))
		refuse_setting("the value is out of range in", text);
	return setting;
}

void ctl_check_set(char **operands)
{
	u32 value;

	for (; *operands; operands++)
		if (!switch_message(*operands))
			parse_assignment(*operands, &value);
}

/* All settings go in one message, which the kernel takes whole or not at all. */
int ctl_set(struct control *control)
{
	char message[GC_SETTING_COUNT * (MAX_KEY + 12)] = "";
	u32 values[GC_SETTING_COUNT], given = 0, value;

	for (char **operand = control->operands; *operand; operand++) {
		enum gc_setting setting;

		if (switch_message(*operand))
			continue;
		setting = parse_assignment(*operand, &value);
		values[setting] = value;
		given |= 1u << setting;
	}
	for (int i = 0; i < GC_SETTING_COUNT; i++)
		if (given & 1u << i)
			sprintf(message + strlen(message), " %s=%u", gc_setting_info[i].name,
				values[i]);
	if (given && volume_send(&control->volume, "set%s", message))
		return -1;
	for (char **operand = control->operands; *operand; operand++)
		if (switch_message(*operand) &&
		    volume_send(&control->volume, "%s", switch_message(*operand)))
			return -1;
	return 0;
}

void ctl_check_get(char **operands)
{
	for (; *operands; operands++)
		if (gc_setting_find(*operands) < 0)
			refuse_setting("unknown setting", *operands);
}

static void get_one(const struct gc_status *status, const char *key, struct json_object *json)
{
	enum gc_setting setting = gc_setting_find(key);
	u32 value = status->settings.value[setting];

	if (json && setting == GC_SET_MODE)
		json_add_text(json, key, gc_mode_name(status->mode));
	else if (json)
		json_add_number(json, key, value);
	else
		printf("%s=%s\n", key,
		       setting == GC_SET_MODE ? gc_mode_name(status->mode) :
						text_number(value).text);
}

int ctl_get(struct control *control)
{
	struct json_object *json = control->json ? json_object_new_object() : NULL;

	for (char **operand = control->operands; *operand; operand++)
		get_one(&control->volume.status, *operand, json);
	for (int i = 0; !*control->operands && i < GC_SETTING_COUNT; i++)
		get_one(&control->volume.status, gc_setting_info[i].name, json);
	if (json)
		json_write(stdout, json, false);
	return 0;
}
