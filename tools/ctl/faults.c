// SPDX-License-Identifier: GPL-2.0
/* The commands for an SSD that is failing. */
#include "ctl.h"
#include "lost_files.h"
#include "ops/drain.h"
#include "ops/retire.h"
#include "registry/records.h"
#include "util/json.h"

typedef void range_fn(void *context, u64 start, u64 sectors);

static void print_range(void *context __maybe_unused, u64 start, u64 sectors)
{
	printf("%llu %llu\n", start, sectors);
}

static void add_to_json(void *array, u64 start, u64 sectors)
{
	struct json_object *range = json_object_new_object();

	json_add_number(range, "start_sector", start);
	json_add_number(range, "sectors", sectors);
	json_object_array_add(array, range);
}

static void add_to_set(void *set, u64 start, u64 sectors)
{
	blockset_add(set, start / GC_BLOCK_SECTORS, (start + sectors) / GC_BLOCK_SECTORS);
}

/* Leaves the message that asks for the next page in @message, or makes it empty. */
static int list_page(const char *name, struct short_text *message, range_fn *take, void *context)
{
	char *reply, *rest, *line;
	int error = mapper_message(name, message->text, &reply);
	u64 start, sectors;

	if (error)
		return cli_fail("cannot list the lost data of %s: %s", name, strerror(-error));
	message->text[0] = '\0';
	for (rest = reply; (line = strtok_r(NULL, "\n", &rest));) {
		if (text_after(line, "next="))
			snprintf(message->text, sizeof(message->text), "list_lost %s",
				 text_after(line, "next="));
		else if (sscanf(line, "%llu %llu", &start, &sectors) == 2)
			take(context, start, sectors);
	}
	free(reply);
	return 0;
}

static int list_lost(const struct volume *volume, range_fn *take, void *context)
{
	struct short_text message = { "list_lost" };
	int result = 0;

	while (*message.text && !result)
		result = list_page(volume->info.name, &message, take, context);
	return result;
}

static int list_lost_files(const struct control *control)
{
	struct blockset lost = {};
	int result = list_lost(&control->volume, add_to_set, &lost) ?:
			     lost_files_print(&control->volume, &lost, control->json);

	blockset_clear(&lost);
	return result;
}

int ctl_list_lost(struct control *control)
{
	struct json_object *json;

	if (control->files)
		return list_lost_files(control);
	if (!control->json)
		return list_lost(&control->volume, print_range, NULL);
	json = json_object_new_array();
	if (list_lost(&control->volume, add_to_json, json)) {
		json_object_put(json);
		return -1;
	}
	json_write(stdout, json, false);
	return 0;
}

/* Only writeback reads the data, so it takes a drain to learn whether the retry worked. */
int ctl_retry_lost(struct control *control)
{
	struct volume *volume = &control->volume;
	u64 lost = volume->status.stat[GC_LOST_BYTES];

	if (!lost) {
		puts("Nothing is lost.");
		return 0;
	}
	if (volume_send(volume, "retry_lost") || drain_volume(volume))
		return -1;
	printf("Recovered all %s.\n", text_size(lost).text);
	return 0;
}

int ctl_retire(struct control *control)
{
	struct volume *volume = &control->volume;
	u64 dirty = volume->status.stat[GC_DIRTY_BYTES];
	const char *name = volume->info.name;

	if (volume->status.state == GC_STATE_OK)
		return cli_fail("the SSD of %s has not failed; 'gcache_ctl %s detach' takes it out",
				name, name);
	if (volume->status.state == GC_STATE_RETIRED)
		return 0;
	if (retire_volume(volume, control->setup.discard_dirty_data))
		return -1;
	if (dirty)
		cli_warn(
			"%s of dirty data is given up; unmount, run 'gcache_ctl %s detach', and then run fsck",
			text_size(dirty).text, name);
	records_announce();
	return 0;
}
