// SPDX-License-Identifier: GPL-2.0
/*
 * usage: blockio COMMAND DEVICE [NAME=VALUE...]
 * Does I/O to a block device, and checks all that it reads against a model of all that it wrote.
 *
 *   write    writes the range in order, in requests of bs=; fua=1 and flush=1 make it durable
 *   check    reads the range in order
 *   discard  discards the range
 *   recover  the first check after a power cut; what it finds must stay
 *   stress   threads= do ops= random requests of up to bs=, or run until SIGTERM or a power cut.
 *            reads=, writes=, fuas=, flushes= and discards= weigh the kinds. errors=1 goes on
 *            after I/O errors. Prints the numbers of requests and errors.
 *
 * model= is the model's file. A new one covers size= bytes from base=, and takes them for zeroes.
 * The range is length= bytes from at=, counted from the base; by default all.
 */
#include <err.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "volume.h"

enum kind {
	READ,
	WRITE,
	FUA,
	FLUSH,
	DISCARD,
	KINDS
};

static const char *const known_options[] = {
	[READ] = "reads",
	[WRITE] = "writes",
	[FUA] = "fuas",
	[FLUSH] = "flushes",
	[DISCARD] = "discards",
	"model",
	"base",
	"size",
	"at",
	"length",
	"bs",
	"fua",
	"flush",
	"threads",
	"ops",
	"seed",
	"errors",
	NULL,
};

static struct volume volume;
static struct range area;
static uint64_t request_sectors, weights[KINDS] = { 45, 45, 3, 5, 0 }, total_weight;
static atomic_ulong requests, errors, recent_start;
static atomic_bool stopping;

static uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static bool perform(struct channel *channel, enum kind kind, struct range range)
{
	switch (kind) {
	case READ:
		return volume_read(channel, range);
	case FLUSH:
		return volume_flush();
	case DISCARD:
		return volume_discard(range);
	default:
		return volume_write(channel, range, kind == FUA);
	}
}

static void insist(struct channel *channel, enum kind kind, struct range range)
{
	if (!perform(channel, kind, range))
		err(1, "one of the %s, of %lu sectors at %lu", known_options[kind], range.sectors,
		    range.start);
}

static void sweep(enum kind kind, bool recovering)
{
	uint64_t end = area.start + area.sectors;
	struct channel channel;

	channel_init(&channel, request_sectors, 0);
	channel.recovering = recovering;
	for (uint64_t at = area.start; at < end; at += request_sectors)
		insist(&channel, kind, (struct range){ at, smaller(request_sectors, end - at) });
	if (option("flush", 0))
		insist(&channel, FLUSH, area);
	free(channel.buffer);
}

static enum kind random_kind(uint64_t *random)
{
	uint64_t roll = random_below(random, total_weight);
	enum kind kind = READ;

	for (; roll >= weights[kind]; kind++)
		roll -= weights[kind];
	return kind;
}

/* Sizes of every magnitude, half in whole 4 KiB blocks, a third on the heels of another thread. */
static struct range random_range(uint64_t *random)
{
	uint64_t grain = random_below(random, 2) ? 4096 / SECTOR : volume.unit;
	uint64_t longest = request_sectors >> random_below(random, 6);
	uint64_t sectors = (1 + random_below(random, longest / grain + !(longest / grain))) * grain;
	uint64_t start = random_below(random, 3) ? random_below(random, area.sectors) :
						   recent_start + random_below(random, 16);

	start = start % area.sectors / grain * grain;
	recent_start = start;
	return (struct range){ area.start + start, smaller(sectors, area.sectors - start) };
}

static void stress(unsigned int thread)
{
	uint64_t limit = option("ops", UINT64_MAX), tolerant = option("errors", 0);
	struct channel channel;

	channel_init(&channel, request_sectors, option("seed", 1) << 16 | thread);
	for (; !stopping && requests < limit && powered(); requests++) {
		enum kind kind = random_kind(&channel.random);
		struct range range = random_range(&channel.random);

		channel.scatter = !random_below(&channel.random, 4);
		if (tolerant)
			errors += !perform(&channel, kind, range);
		else
			insist(&channel, kind, range);
	}
	free(channel.buffer);
}

static void stop(int signal_number)
{
	stopping = signal_number == SIGTERM;
}

static void run_stress(void)
{
	for (enum kind kind = READ; kind < KINDS; kind++) {
		weights[kind] = option(known_options[kind], weights[kind]);
		total_weight += weights[kind];
	}
	signal(SIGTERM, stop);
	printf("seed=%lu\n", option("seed", 1));
	fflush(stdout);
	run_threads(option("threads", 8), stress);
	printf("requests=%lu errors=%lu\n", requests, errors);
}

static void recover(void)
{
	model_lose_unflushed();
	area = (struct range){ 0, volume.sectors };
	sweep(READ, true);
	model_end_recovery();
}

int main(int argc, char **argv)
{
	const char *command = argv[1];
	bool reading;

	if (argc < 3)
		errx(2, "usage: blockio COMMAND DEVICE [NAME=VALUE...]");
	options_init(argv + 3, known_options);
	reading = !strcmp(command, "check") || !strcmp(command, "recover");
	volume = volume_open(
		argv[2], !reading, option_text("model", "model"),
		(struct range){ option("base", 0) / SECTOR, option("size", 0) / SECTOR });
	area.start = option("at", 0) / SECTOR;
	area.sectors = option("length", (volume.sectors - area.start) * SECTOR) / SECTOR;
	if (!area.sectors || area.start >= volume.sectors ||
	    area.sectors > volume.sectors - area.start)
		errx(2, "the range is empty or outside the model");
	request_sectors = option("bs", strcmp(command, "stress") ? 1 << 20 : 128 << 10) / SECTOR;

	if (!strcmp(command, "write"))
		sweep(option("fua", 0) ? FUA : WRITE, false);
	else if (!strcmp(command, "check"))
		sweep(READ, false);
	else if (!strcmp(command, "discard"))
		insist(NULL, DISCARD, area);
	else if (!strcmp(command, "recover"))
		recover();
	else if (!strcmp(command, "stress"))
		run_stress();
	else
		errx(2, "unknown command %s", command);
	return 0;
}
