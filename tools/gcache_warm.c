// SPDX-License-Identifier: GPL-2.0
#include <libgen.h>
#include <pwd.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "ops/warm_socket.h"
#include "warm/lease.h"
#include "warm/quota.h"
#include "warm/service.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* The options that stand for an enum action come first. */
enum {
	OPTION_ACTION = 256,
	OPTION_SET_QUOTA = OPTION_ACTION + ACTIONS,
	OPTION_SERVE,
	OPTION_PARTIAL,
	OPTION_JSON,
	OPTION_FROM_FILE,
	OPTION_FOR,
	OPTION_RUN,
	OPTION_KERNEL_LOG,
	OPTION_WHILE_NEEDED,
};

static const struct option options[] = {
	{ "pin", no_argument, NULL, OPTION_ACTION + ACTION_PIN },
	{ "unpin", no_argument, NULL, OPTION_ACTION + ACTION_UNPIN },
	{ "unpin-all", no_argument, NULL, OPTION_ACTION + ACTION_UNPIN_ALL },
	{ "list", no_argument, NULL, OPTION_ACTION + ACTION_LIST },
	{ "status", no_argument, NULL, OPTION_ACTION + ACTION_STATUS },
	{ "partial", no_argument, NULL, OPTION_PARTIAL },
	{ "from-file", required_argument, NULL, OPTION_FROM_FILE },
	{ "for", required_argument, NULL, OPTION_FOR },
	{ "run", no_argument, NULL, OPTION_RUN },
	{ "set-quota", no_argument, NULL, OPTION_SET_QUOTA },
	{ "serve", no_argument, NULL, OPTION_SERVE },
	{ "kernel-log", no_argument, NULL, OPTION_KERNEL_LOG },
	{ "while-needed", no_argument, NULL, OPTION_WHILE_NEEDED },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "verbose", no_argument, NULL, 'v' },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_warm [--pin | --partial | --status | --unpin] PATH...\n"
		"       gcache_warm --pin [--for TIME] PATH... [--run COMMAND...]\n"
		"       gcache_warm --list | --unpin-all NAME\n"
		"       gcache_warm --set-quota PERCENT|default [USER] | --serve\n"
		"Loads files and directory trees onto the SSD, in disk order. Any user can.\n\n"
		"      --pin             also keep them there, across reboots\n"
		"      --for TIME        but only for so long, such as 12h or 7d\n"
		"      --run COMMAND...  or only while COMMAND runs\n"
		"      --from-file LIST  take the paths in LIST, one on each line; - is stdin\n"
		"      --partial         if they do not fit, load as much as does\n"
		"      --status          only show how much of each is on the SSD\n"
		"      --unpin           release paths or lists that were pinned\n"
		"      --unpin-all       release all your pins of the cache NAME\n"
		"      --list            show your pins; root sees and releases everybody's\n"
		"      --json            report in JSON\n"
		"      --set-quota       the share of a cache for USER, or for each user (25)\n"
		"      --serve           do this for users without root; it starts by itself\n"
		"      --kernel-log      with --serve: write messages to the kernel log\n"
		"      --while-needed    with --serve: end when the last cache has gone\n"
		"  -v, --verbose\n",
	.short_options = "-v",
	.options = options,
};

struct words {
	char **word;
	size_t count;
};

struct command_line {
	int task; /* an option, or 0 */
	struct request request;
	struct words operands, lists;
	char **command;
	bool while_needed;
};

static void add_word(struct words *words, char *word)
{
	words->word = cli_grow(words->word, words->count, sizeof(word));
	words->word[words->count++] = word;
}

static void take_task(struct command_line *line, int option)
{
	if (line->task && line->task != option)
		cli_usage_error(
			"give only one of --pin, --unpin, --unpin-all, --list, --status, --set-quota and --serve");
	line->task = option;
	if (option < OPTION_SET_QUOTA)
		line->request.action = option - OPTION_ACTION;
}

static void take_option(struct command_line *line, int option)
{
	cli_verbose |= option == 'v';
	line->request.json |= option == OPTION_JSON;
	line->request.partial |= option == OPTION_PARTIAL;
	line->while_needed |= option == OPTION_WHILE_NEEDED;
	if (option == 1 || option == OPTION_FROM_FILE)
		add_word(option == 1 ? &line->operands : &line->lists, optarg);
	if (option == OPTION_KERNEL_LOG)
		cli_use_kernel_log();
	if (option == OPTION_FOR && !lease_parse_duration(optarg, &line->request.seconds))
		cli_usage_error(
			"--for '%s' is not a time of up to ten years; give whole numbers with s, m, h, d or w, such as 12h",
			optarg);
	if (option >= OPTION_ACTION && option <= OPTION_SERVE)
		take_task(line, option);
}

/* All that follows --run is the command's. */
static void parse(struct command_line *line, int argc, char **argv)
{
	int option;

	while ((option = cli_next_option(&cli, argc, argv)) >= 0 && option != OPTION_RUN)
		take_option(line, option);
	line->request.held = option == OPTION_RUN;
	if (line->request.held)
		line->command = argv + optind + (optind < argc && !strcmp(argv[optind], "--"));
	while (!line->request.held && optind < argc)
		add_word(&line->operands, argv[optind++]);
}

static void expect_operands(const struct words *operands, int min, int max, const char *names)
{
	optind = 0;
	cli_expect_operands(operands->count, operands->word, min, max, names);
}

static void check(const struct command_line *line)
{
	const struct request *request = &line->request;
	bool takes_paths = line->task <= OPTION_ACTION + ACTION_UNPIN;

	if (request->partial && line->task)
		cli_usage_error("--partial goes only with plain warming");
	if ((request->held || request->seconds) && request->action != ACTION_PIN)
		cli_usage_error("--for and --run go only with --pin, which comes before --run");
	if (request->held && !*line->command)
		cli_usage_error("--run needs a COMMAND");
	if (line->lists.count && !takes_paths)
		cli_usage_error("--from-file stands in for a PATH, and this takes none");
	if (takes_paths)
		expect_operands(&line->operands, !line->lists.count, INT_MAX, "PATH...");
	else if (line->task == OPTION_SET_QUOTA)
		expect_operands(&line->operands, 1, 2, "PERCENT [USER]");
	else if (request->action == ACTION_UNPIN_ALL)
		expect_operands(&line->operands, 1, 1, "NAME");
	else
		expect_operands(&line->operands, 0, 0, "none with --list or --serve");
}

static uid_t expect_user(const char *name)
{
	const struct passwd *user = getpwnam(name);
	uint64_t number;

	if (user)
		number = user->pw_uid;
	else if (!text_parse_number(name, &number) || number >= QUOTA_DEFAULT_USER)
		cli_usage_error("there is no user '%s'; give a name or a user ID", name);
	if (!number)
		cli_usage_error("root has no quota; pin_limit_percent bounds all pins together");
	return number;
}

static int set_quota(const struct words *operands)
{
	char *text = *operands->word, *sign = strrchr(text, '%');
	uint64_t percent = QUOTA_UNSET;

	if (sign && !sign[1])
		*sign = '\0';
	if (strcasecmp(text, "default") && (!text_parse_number(text, &percent) || percent > 100))
		cli_usage_error("'%s' is not a quota; give a percentage from 0 to 100, or default",
				text);
	return quota_set(operands->count > 1 ? expect_user(operands->word[1]) : QUOTA_DEFAULT_USER,
			 percent);
}

/* realpath() for a path whose end may be gone. */
static char *resolve(const char *path)
{
	char *resolved = realpath(path, NULL), *head, *tail, *parent;

	if (resolved || !strcmp(path, ".") || !strcmp(path, "/"))
		return resolved ?: cli_allocated(strdup(path));
	head = cli_allocated(strdup(path));
	tail = cli_allocated(strdup(path));
	parent = resolve(dirname(head));
	if (asprintf(&resolved, "%s/%s", strcmp(parent, "/") ? parent : "", basename(tail)) < 0)
		resolved = NULL;
	free(parent);
	free(head);
	free(tail);
	return cli_allocated(resolved);
}

static int run_as_root(const struct request *request, const struct caller *local)
{
	int result = job_run(request, local);

	if ((request->held || request->seconds) && !warm_socket_wake())
		cli_warn(
			"no 'gcache_warm --serve' runs, so the pin lasts until the next --list or --pin after its end");
	return cli_finish(result);
}

static int run_request(struct command_line *line)
{
	struct request *request = &line->request;
	struct words *all = &line->operands;
	struct caller local;

	for (size_t i = 0; i < line->lists.count; i++)
		add_word(all, line->lists.word[i]);
	request->count = all->count;
	if (request->action == ACTION_UNPIN || request->action == ACTION_UNPIN_ALL)
		request->names = all->word;
	for (size_t i = 0; request->action == ACTION_UNPIN && i < all->count; i++)
		all->word[i] = resolve(all->word[i]);
	local = local_caller(all->word, all->count, line->lists.count);
	return local.uid ? client_run(request, &local) : run_as_root(request, &local);
}

/* The command takes this process's place, so its signals, its status and the pin's end are one. */
static int run_and_become(struct command_line *line)
{
	struct rlimit files;
	int code;

	getrlimit(RLIMIT_NOFILE, &files);
	code = run_request(line);
	if (code || !line->command)
		return code;
	if (cli_interrupted())
		return EXIT_INTERRUPTED;
	setrlimit(RLIMIT_NOFILE, &files);
	execvp(*line->command, line->command);
	code = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	cli_error("cannot run %s: %m", *line->command);
	return code;
}

int main(int argc, char **argv)
{
	static struct command_line line;
	bool under_nohup = signal(SIGHUP, SIG_DFL) == SIG_IGN;

	parse(&line, argc, argv);
	check(&line);
	cli_catch_interrupts();
	if (under_nohup)
		signal(SIGHUP, SIG_IGN);
	if (line.task == OPTION_SERVE)
		return cli_finish(cli_require_root() ?: service_run(line.while_needed));
	if (line.task == OPTION_SET_QUOTA)
		return cli_finish(cli_require_root() ?: set_quota(&line.operands));
	return run_and_become(&line);
}
