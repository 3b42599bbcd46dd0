// SPDX-License-Identifier: GPL-2.0
#include "ranges.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#define BATCH_RANGES 256
#define RANGE_TEXT_BYTES 32
/* A message holds up all others, and one that reads takes as long as the array does. */
#define READING_BATCH_BLOCKS 4096
#define BATCH_BLOCKS (1u << 18)
#define SUSPEND_PATIENCE_SECONDS 30

struct batch {
	const struct blockset *set;
	uint64_t max_blocks;
	struct span rest; /* of the run that the last batch ended in */
	uint64_t bytes;
	char text[BATCH_RANGES * RANGE_TEXT_BYTES];
};

static bool next_batch(struct batch *batch)
{
	struct span *rest = &batch->rest;
	uint64_t blocks = 0;
	char *at = batch->text;

	for (int i = 0; i < BATCH_RANGES && blocks < batch->max_blocks; i++) {
		uint64_t taken;

		if (rest->start == rest->end && !blockset_next(batch->set, rest))
			break;
		taken = MIN(rest->end - rest->start, batch->max_blocks - blocks);
		at += snprintf(at, RANGE_TEXT_BYTES, " %" PRIu64 " %" PRIu64,
			       rest->start * GC_BLOCK_SECTORS, taken * GC_BLOCK_SECTORS);
		rest->start += taken;
		blocks += taken;
	}
	batch->bytes = blocks * GC_BLOCK_SIZE;
	return blocks;
}

static int explain(const struct volume *volume, const char *verb, int error)
{
	const char *name = volume->info.name;

	if (error == -ENOSPC)
		return cli_fail(
			"%s reached its pin limit, so only a part is pinned; --unpin something, or raise the limit with 'gcache_ctl %s set pin_limit_percent=N'",
			name, name);
	if (error == -EBUSY)
		return cli_fail("%s is suspended; resume it first", name);
	return cli_fail("%s refused '%s': %s; see gcache_stat and the kernel log (dmesg)", name,
			verb, strerror(-error));
}

static int send_message(const struct volume *volume, const char *verb, const char *ranges,
			char **reply)
{
	double deadline = cli_seconds() + SUSPEND_PATIENCE_SECONDS;
	char message[BATCH_RANGES * RANGE_TEXT_BYTES + 16];

	snprintf(message, sizeof(message), "%s%s", verb, ranges);
	while (!cli_interrupted()) {
		int error = mapper_message(volume->info.name, message, reply);

		if (error != -EBUSY || cli_seconds() > deadline)
			return error ? explain(volume, verb, error) : 0;
		cli_sleep(1);
	}
	return -1;
}

static int add_residency(const struct volume *volume, const struct batch *batch,
			 struct residency *sum)
{
	uint64_t cached, dirty, pinned;
	char *reply;
	int found;

	if (send_message(volume, "resident", batch->text, &reply))
		return -1;
	found = sscanf(reply,
		       "cached_bytes=%" SCNu64 " dirty_bytes=%" SCNu64 " pinned_bytes=%" SCNu64,
		       &cached, &dirty, &pinned);
	free(reply);
	if (found != 3)
		return explain(volume, "resident", -EBADMSG);
	sum->total += batch->bytes;
	sum->cached += cached;
	sum->dirty += dirty;
	sum->pinned += pinned;
	return 0;
}

int ranges_residency(const struct volume *volume, const struct blockset *set,
		     struct residency *residency)
{
	struct batch batch = { .set = set, .max_blocks = BATCH_BLOCKS };

	*residency = (struct residency){};
	while (next_batch(&batch))
		if (add_residency(volume, &batch, residency))
			return -1;
	return 0;
}

int ranges_warm(const struct volume *volume, const struct blockset *set, struct progress *progress,
		const struct pace *pace)
{
	struct batch batch = { .set = set };
	struct residency before = {};

	for (;;) {
		batch.max_blocks = READING_BATCH_BLOCKS;
		if (pace && pace->allow(pace->context, &batch.max_blocks))
			return -1;
		if (!next_batch(&batch))
			break;
		if ((progress && add_residency(volume, &batch, &before)) ||
		    send_message(volume, "warm", batch.text, NULL))
			return -1;
		if (progress)
			progress_update(progress, before.total - before.cached);
	}
	return ranges_commit(volume);
}

static int send_all(const struct volume *volume, const char *verb, const struct blockset *set)
{
	struct batch batch = { .set = set, .max_blocks = BATCH_BLOCKS };

	while (next_batch(&batch))
		if (send_message(volume, verb, batch.text, NULL))
			return -1;
	return 0;
}

int ranges_pin(const struct volume *volume, const struct blockset *set)
{
	return send_all(volume, "pin", set);
}

int ranges_unpin(const struct volume *volume, const struct blockset *set)
{
	return send_all(volume, "unpin", set);
}

int ranges_commit(const struct volume *volume)
{
	return send_message(volume, "commit", "", NULL);
}
