// SPDX-License-Identifier: GPL-2.0
/* The commands for an SSD that is failing. */
#include "ctl.h"
#include "ops/drain.h"
#include "ops/retire.h"
#include "registry/records.h"
#include "util/json.h"

static void add_range(struct json_object *json, u64 start, u64 sectors)
{
	struct json_object *range;

	if (!json) {
		printf("%llu %llu\n", start, sectors);
		return;
	}
	range = json_object_new_object();
	json_add_number(range, "start_sector", start);
	json_add_number(range, "sectors", sectors);
	json_object_array_add(json, range);
}

/* Leaves the message that asks for the next page in @message, or makes it empty. */
static int list_page(const char *name, struct short_text *message, struct json_object *json)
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
			add_range(json, start, sectors);
	}
	free(reply);
	return 0;
}

int ctl_list_lost(struct control *control)
{
	struct json_object *json = control->json ? json_object_new_array() : NULL;
	struct short_text message = { "list_lost" };
	int result = 0;

	while (*message.text && !result)
		result = list_page(control->volume.info.name, &message, json);
	if (json && !result)
		json_write(stdout, json, false);
	else
		json_object_put(json);
	return result;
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
