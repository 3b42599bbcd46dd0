// SPDX-License-Identifier: GPL-2.0
#include <malloc.h>

#include "ops/setup.h"
#include "sim/curve.h"
#include "util/text.h"

/* Each miss takes buffers and frees them. Handing them back would cost more than all the rest. */
#define KEPT_HEAP_BYTES (256 << 20)

enum {
	OPTION_JSON = SETUP_OPTIONS_END,
	OPTION_READ_AROUND,
};

static const struct option options[] = {
	{ "size", required_argument, NULL, 's' },
	{ "block-size", required_argument, NULL, 'b' },
	{ "mode", required_argument, NULL, 'p' },
	{ "read-around", no_argument, NULL, OPTION_READ_AROUND },
	{ "json", no_argument, NULL, OPTION_JSON },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_sim [OPTION]... -s SIZE[,SIZE...] TRACE\n"
		"Replays TRACE through an empty cache of each size, and prints the hit rates.\n"
		"TRACE is a fio I/O log or blkparse's text, or - for standard input.\n"
		"A size counts 512-byte sectors, or ends in k, m, g or t.\n\n"
		"  -s, --size LIST       the room for data, without metadata and headroom\n"
		"  -b, --block-size N    smallest average extent, 4k to 256k (default 32k)\n"
		"  -p, --mode MODE       back (the default), thru or around\n"
		"      --read-around     read around clustered misses, as a real cache does\n"
		"      --json            print an array with one object for each size\n",
	.short_options = "s:b:p:",
	.options = options,
};

struct simulation {
	struct replay_options options;
	struct replay_result *results;
	size_t count;
	bool json;
};

static void add_size(struct simulation *simulation, const char *text)
{
	uint64_t bytes;

	if (!text_parse_size(text, &bytes))
		cli_usage_error("-s '%s' is not a size; give " TEXT_SIZE_HINT, text);
	if (bytes < REPLAY_MIN_BYTES || bytes > REPLAY_MAX_BYTES)
		cli_usage_error(
			"-s %s is %s, and must be from 256k to 15t (a bare number counts sectors)",
			text, text_size(bytes).text);
	simulation->results =
		cli_grow(simulation->results, simulation->count, sizeof(*simulation->results));
	simulation->results[simulation->count++].size = bytes;
}

static void take_option(struct simulation *simulation, int option)
{
	struct setup setup = { 0 };
	u32 mode;

	switch (option) {
	case 's':
		for (char *rest = optarg; rest;)
			add_size(simulation, strsep(&rest, ","));
		break;
	case 'b':
		setup_option(&setup, option);
		simulation->options.extent_blocks = setup.block_bytes / GC_BLOCK_SIZE;
		break;
	case 'p':
		if (gc_setting_parse(GC_SET_MODE, optarg, &mode))
			cli_usage_error("-p '%s' is not a mode; give back, thru or around", optarg);
		simulation->options.mode = mode;
		break;
	case OPTION_READ_AROUND:
		simulation->options.read_around = true;
		break;
	case OPTION_JSON:
		simulation->json = true;
		break;
	}
}

static int simulate(struct simulation *simulation, const char *path)
{
	struct replay_result *results = simulation->results;
	struct trace trace;
	int result = trace_read(path, &trace);

	for (size_t i = 0; i < simulation->count && !result; i++)
		result = replay(&trace, &simulation->options, results[i].size, &results[i]);
	free(trace.requests);
	if (result)
		return result;
	if (simulation->json)
		curve_print_json(results, simulation->count);
	else
		curve_print_table(results, simulation->count);
	return 0;
}

int main(int argc, char **argv)
{
	static struct simulation simulation = {
		.options = { .extent_blocks = GC_DEFAULT_EXTENT_BLOCKS, .mode = GC_MODE_BACK },
	};
	int option;

	while ((option = cli_next_option(&cli, argc, argv)) != -1)
		take_option(&simulation, option);
	cli_expect_operands(argc, argv, 1, 1, "TRACE");
	if (!simulation.count)
		cli_usage_error("give the sizes to try, as in -s 256g,512g,1t");
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
	return cli_finish(simulate(&simulation, argv[optind]));
}
