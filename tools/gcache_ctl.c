// SPDX-License-Identifier: GPL-2.0
#include "ctl/ctl.h"
#include "drain.h"

#define MANY 64

static const struct option options[] = {
	SETUP_OPTIONS,
	{ "mode", required_argument, NULL, 'p' },
	{ "json", no_argument, NULL, 'j' },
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
		"  drop-clean             forget clean data that is not pinned\n"
		"  reset-stats            zero the counters\n"
		"  grow                   follow an origin that has grown\n"
		"  detach                 drain, and go on without the SSD\n"
		"  attach SSD             format SSD, and cache with it\n"
		"  list-lost [--json]     list dirty data that the SSD failed to read\n"
		"  retry-lost             try that data again, and drain\n"
		"  retire [--discard-dirty-data]\n"
		"                         let writes go on after the SSD has failed\n\n"
		"Options of attach:\n"
		"  -p, --mode MODE       by default the mode before the detach, or else thru\n" SETUP_HELP
		"\n  -v, --verbose\n",
	.short_options = "p:b:s:v",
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

enum {
	TAKES_JSON = 1 << 0,
	TAKES_DISCARD = 1 << 1,
	TAKES_SETUP = 1 << 2,
	WITHOUT_SSD = 1 << 3,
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
	{ "get", "KEY", 0, MANY, TAKES_JSON, ctl_get, ctl_check_get },
	{ "drain", "nothing more", 0, 0, 0, drain, NULL },
	{ "drop-clean", "nothing more", 0, 0, 0, drop_clean, NULL },
	{ "reset-stats", "nothing more", 0, 0, 0, reset_stats, NULL },
	{ "grow", "nothing more", 0, 0, WITHOUT_SSD, ctl_grow, NULL },
	{ "detach", "nothing more", 0, 0, 0, ctl_detach, NULL },
	{ "attach", "SSD", 1, 1, TAKES_SETUP | TAKES_DISCARD | WITHOUT_SSD, ctl_attach, NULL },
	{ "list-lost", "nothing more", 0, 0, TAKES_JSON, ctl_list_lost, NULL },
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

/* Returns the flag that a command needs to take this option. */
static unsigned int take_option(struct control *control, int option)
{
	cli_verbose |= option == 'v';
	control->json |= option == 'j';
	if (option == 'v' || option == 'j')
		return option == 'j' ? TAKES_JSON : 0;
	if (option == 'p')
		ctl_expect_mode(control->mode = optarg);
	setup_option(&control->setup, option);
	return option == OPTION_DISCARD_DIRTY_DATA ? TAKES_DISCARD : TAKES_SETUP;
}

int main(int argc, char **argv)
{
	static struct control control;
	const struct command *command;
	unsigned int needed = 0;
	const char *name;
	int option;

	while ((option = cli_next_option(&cli, argc, argv)) >= 0)
		needed |= take_option(&control, option);
	cli_expect_operands(argc, argv, 2, argc, "NAME COMMAND");
	name = argv[optind++];
	command = find_command(argv[optind++]);
	cli_expect_operands(argc, argv, command->min, command->max, command->operands);
	if (needed & ~command->flags)
		cli_usage_error("an option was given that '%s' does not take", command->name);
	control.operands = argv + optind;
	if (command->check)
		command->check(control.operands);

	if (volume_get(name, &control.volume))
		return EXIT_FAILURE;
	if ((!(command->flags & WITHOUT_SSD) || !control.volume.detached) &&
	    volume_require_cache(&control.volume))
		return EXIT_FAILURE;
	return cli_finish(command->run(&control));
}
