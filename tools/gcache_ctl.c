// SPDX-License-Identifier: GPL-2.0
#include "blockdev/redundancy.h"
#include "cache/stall.h"
#include "ctl/ctl.h"
#include "ops/drain.h"

#define MANY 64
#define OPERAND 1 /* what getopt gives for one, if its letters begin with a dash */
#define DEFAULT_TIMEOUT 60
#define MAX_TIMEOUT 86400

static const struct option options[] = {
	SETUP_OPTIONS,
	{ "mode", required_argument, NULL, 'p' },
	{ "json", no_argument, NULL, 'j' },
	{ "files", no_argument, NULL, 'f' },
	{ "timeout", required_argument, NULL, 't' },
	{ "verbose", no_argument, NULL, 'v' },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_ctl NAME COMMAND [OPTION]...\n"
		"Steers the cache NAME, mounted or not.\n\n"
		"  mode back|thru|around  leaving back drains first\n"
		"  set KEY=VALUE...       change settings, for good\n"
		"  get [KEY]... [--json]  show settings\n"
		"  drain                  write all dirty data to the origin\n"
		"  quiesce [-t SECONDS] -- PROGRAM [ARGUMENT]...\n"
		"                         run PROGRAM with the volume frozen and the origin whole\n"
		"  drop-clean             forget clean data that is not pinned\n"
		"  reset-stats            zero the counters\n"
		"  grow                   follow an origin that has grown\n"
		"  detach                 drain, and go on without the SSD\n"
		"  attach SSD             format SSD, and cache with it\n"
		"  scrub [--json]         read and verify all cached data\n"
		"  upgrade                give a cache without checksums the format with them\n"
		"  list-lost [--files] [--json]\n"
		"                         list dirty data that is corrupt or unreadable, or its files\n"
		"  retry-lost             try that data again, and drain\n"
		"  retire [--discard-dirty-data]\n"
		"                         let writes go on after the SSD has failed\n\n"
		"Settings, with their defaults; those in KiB also take k, m, g and t:\n"
		"  dirty_limit_percent=95   idle_delay_seconds=30    max_dirty_seconds=300\n"
		"  writeback_rate_kb=0      sequential_cutoff_kb=0   read_around=1\n"
		"  write_only=0             pin_limit_percent=75     pad_stripes=1\n"
		"  wear_budget_percent=0    verify_reads=1\n\n"
		"Option of quiesce:\n"
		"  -t, --timeout SECONDS thaw and end PROGRAM after this long (default 60)\n\n"
		"Options of attach:\n"
		"  -p, --mode MODE       by default the mode before the detach, or else thru\n" SETUP_HELP
		"\n  -v, --verbose\n",
	.short_options = "-p:b:s:t:v",
	.options = options,
};

static int drain(struct control *control)
{
	return drain_volume(&control->volume);
}

static int drop_clean(struct control *control)
{
	return volume_send(&control->volume, "drop_clean");
}

static int reset_stats(struct control *control)
{
	return volume_send(&control->volume, "reset_stats");
}

/* md gives an array its new size only when the reshape has ended. */
static int grow(struct control *control)
{
	const struct volume *volume = &control->volume;
	dev_t array = redundancy_of(volume->origin).reshaping;

	if (array && !volume->info.suspended &&
	    sysfs_number(volume->origin, "size") == volume->sectors)
		return cli_fail(
			"the array %s is still reshaping, and has its old size until that ends; wait for it ('mdadm --wait'), and run this again",
			sysfs_path(array).text);
	return ctl_grow(control);
}

enum {
	TAKES_JSON = 1 << 0,
	TAKES_DISCARD = 1 << 1,
	TAKES_SETUP = 1 << 2,
	TAKES_TIMEOUT = 1 << 3,
	OWN_CHECKS = 1 << 4, /* it may run on a volume that is detached or suspended */
	NO_IO = 1 << 5, /* it waits for neither device */
	TAKES_FILES = 1 << 6,
};

static const struct command {
	const char *name, *operands;
	int min, max;
	unsigned int flags;
	int (*run)(struct control *control);
	void (*check)(char **operands);
} commands[] = {
	{ "mode", "back, thru or around", 1, 1, 0, ctl_mode, ctl_check_mode },
	{ "set", "KEY=VALUE", 1, MANY, 0, ctl_set, ctl_check_set },
	{ "get", "KEY", 0, MANY, TAKES_JSON | NO_IO, ctl_get, ctl_check_get },
	{ "drain", "nothing more", 0, 0, 0, drain, NULL },
	{ "quiesce", "-- PROGRAM [ARGUMENT]...", 1, INT_MAX, TAKES_TIMEOUT | OWN_CHECKS,
	  ctl_quiesce, NULL },
	{ "drop-clean", "nothing more", 0, 0, 0, drop_clean, NULL },
	{ "reset-stats", "nothing more", 0, 0, NO_IO, reset_stats, NULL },
	{ "grow", "nothing more", 0, 0, OWN_CHECKS, grow, NULL },
	{ "detach", "nothing more", 0, 0, OWN_CHECKS, ctl_detach, NULL },
	{ "attach", "SSD", 1, 1, TAKES_SETUP | TAKES_DISCARD | OWN_CHECKS, ctl_attach, NULL },
	{ "scrub", "nothing more", 0, 0, TAKES_JSON | OWN_CHECKS, ctl_scrub, NULL },
	{ "upgrade", "nothing more", 0, 0, 0, ctl_upgrade, NULL },
	{ "list-lost", "nothing more", 0, 0, TAKES_JSON | TAKES_FILES | NO_IO, ctl_list_lost,
	  NULL },
	{ "retry-lost", "nothing more", 0, 0, 0, ctl_retry_lost, NULL },
	{ "retire", "nothing more", 0, 0, TAKES_DISCARD, ctl_retire, NULL },
};

/* The kernel's messages have underscores, so those are taken too. */
static const struct command *find_command(char *name)
{
	char known[256] = "";

	for (char *c = name; (c = strchr(c, '_'));)
		*c = '-';
	for (size_t i = 0; i < CLI_COUNT(commands); i++) {
		if (!strcmp(name, commands[i].name))
			return &commands[i];
		snprintf(known + strlen(known), sizeof(known) - strlen(known), " %s",
			 commands[i].name);
	}
	cli_usage_error("unknown command '%s' (the NAME comes first). The commands are:\n %s", name,
			known);
}

static unsigned int parse_timeout(const char *text)
{
	uint64_t seconds;

	if (!text_parse_number(text, &seconds) || !seconds || seconds > MAX_TIMEOUT)
		cli_usage_error("--timeout takes whole seconds from 1 to %d, not '%s'", MAX_TIMEOUT,
				text);
	return seconds;
}

/* Returns the flag that a command needs to take this option. */
static unsigned int take_option(struct control *control, int option)
{
	cli_verbose |= option == 'v';
	control->json |= option == 'j';
	if (option == 'v' || option == 'j')
		return option == 'j' ? TAKES_JSON : 0;
	if (option == 'f') {
		control->files = true;
		return TAKES_FILES;
	}
	if (option == 't') {
		control->timeout = parse_timeout(optarg);
		return TAKES_TIMEOUT;
	}
	if (option == 'p')
		ctl_expect_mode(control->mode = optarg);
	setup_option(&control->setup, option);
	return option == OPTION_DISCARD_DIRTY_DATA ? TAKES_DISCARD : TAKES_SETUP;
}

/* Returns the operands, and then NULL. Options that follow quiesce's program are the program's. */
static char **take_options(struct control *control, int argc, char **argv, int *count,
			   unsigned int *needed)
{
	char **words = cli_allocated(calloc(argc + 1, sizeof(*words)));
	int option;

	while (!(*count > 2 && !strcmp(words[1], "quiesce")) &&
	       (option = cli_next_option(&cli, argc, argv)) >= 0) {
		if (option == OPERAND)
			words[(*count)++] = optarg;
		else
			*needed |= take_option(control, option);
	}
	while (optind < argc)
		words[(*count)++] = argv[optind++];
	return words;
}

int main(int argc, char **argv)
{
	static struct control control = { .timeout = DEFAULT_TIMEOUT };
	const struct command *command;
	unsigned int needed = 0;
	int count = 0;
	char **words = take_options(&control, argc, argv, &count, &needed);
	const char *name = words[0];

	optind = 0;
	cli_expect_operands(count, words, 2, count, "NAME COMMAND");
	command = find_command(words[1]);
	optind = 2;
	cli_expect_operands(count, words, command->min, command->max, command->operands);
	if (needed & ~command->flags)
		cli_usage_error("an option was given that '%s' does not take", command->name);
	control.operands = words + optind;
	if (command->check)
		command->check(control.operands);

	if (volume_get(name, &control.volume))
		return EXIT_FAILURE;
	if ((!(command->flags & NO_IO) || control.files) && stall_refuse(&control.volume))
		return EXIT_FAILURE;
	if (!(command->flags & OWN_CHECKS) && volume_require_cache(&control.volume))
		return EXIT_FAILURE;
	return cli_finish(command->run(&control)) ?: control.exit_code;
}
