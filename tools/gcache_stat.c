// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cache/path_lookup.h"
#include "cache/public.h"
#include "stat/stat.h"
#include "util/atomic_file.h"

#define LINES_PER_HEADING 22
#define MIN_INTERVAL 0.1
#define MAX_INTERVAL 86400

enum form {
	FORM_TABLE,
	FORM_JSON = 256,
	FORM_PROMETHEUS,
	FORM_CHECK
};

static const struct option options[] = {
	{ "json", no_argument, NULL, FORM_JSON },
	{ "prometheus", no_argument, NULL, FORM_PROMETHEUS },
	{ "check", no_argument, NULL, FORM_CHECK },
	{ "by-job", no_argument, NULL, 'j' },
	{ "output", required_argument, NULL, 'o' },
	{ "interval", required_argument, NULL, 'i' },
	{ "count", required_argument, NULL, 'c' },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_stat [OPTION]... [NAME|PATH]\n"
		"Shows the cache NAME, or the one under PATH, with its counters; or else all caches.\n\n"
		"      --by-job          hits, misses and writes for each cgroup\n"
		"      --json            an array with one object for each cache\n"
		"      --prometheus      metrics in Prometheus's text format\n"
		"      --check           one line, and a monitoring plug-in's exit code\n"
		"  -o, --output FILE     replace FILE atomically with the output\n"
		"  -i, --interval SECONDS\n"
		"                        show live rates; with --json, one array on each line\n"
		"  -c, --count COUNT     stop after this many intervals\n"
		"  -d NAME               flashstat's way to give NAME\n",
	.short_options = "o:i:c:d:",
	.options = options,
};

struct request {
	enum form form;
	const char *name, *output;
	bool by_job;
	double interval;
	uint64_t count;
};

/* A name has no slash. Another word with one is the volume's node, or a file on the volume. */
static int look_up(const char *word, struct volume *volume)
{
	struct stat status;
	int fd, found;

	if (!strchr(word, '/') || stat(word, &status) || S_ISBLK(status.st_mode))
		return volume_look_at(word, volume);
	/* btrfs names its devices only for a file that is really open. */
	fd = open(word,
		  major(status.st_dev) || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)) ?
			  O_PATH :
			  O_RDONLY | O_NONBLOCK);
	if (fd < 0)
		return cli_fail("cannot open %s: %m", word);
	found = path_lookup_find(fd, volume);
	close(fd);
	if (found > 1)
		cli_note("%s lies on %d caches, and this is the first", word, found);
	return found > 0 ? 0 : found ?: path_lookup_refuse(word);
}

static int collect(const char *name, struct volume_list *caches)
{
	*caches = (struct volume_list){};
	if (!name)
		return volume_list(caches);
	caches->volumes = cli_grow(NULL, caches->count++, sizeof(struct volume));
	return look_up(name, caches->volumes);
}

static int collect_and_inspect(const char *name, struct cache_list *list)
{
	struct volume_list volumes;
	int result = collect(name, &volumes);

	list->count = result ? 0 : volumes.count;
	list->caches = cli_allocated(calloc(list->count + 1, sizeof(struct cache)));
	for (size_t i = 0; i < list->count; i++) {
		list->caches[i].volume = volumes.volumes[i];
		inspect(&volumes.volumes[i], &list->caches[i].inspection);
	}
	free(volumes.volumes);
	return result;
}

static int check(const char *name)
{
	struct cache_list list;
	enum health health;

	if (collect_and_inspect(name, &list)) {
		/* A cache that is asked for by name is one that should be there. */
		health = name && (!geteuid() || !access(PUBLIC_FOLDER, F_OK)) ? HEALTH_CRITICAL :
										HEALTH_UNKNOWN;
		printf("GPUCACHE %s - %s\n", health_name(health),
		       health == HEALTH_CRITICAL ? "the cache is not loaded" :
						   "cannot ask device-mapper");
	} else {
		health = check_print(stdout, &list);
	}
	free(list.caches);
	return cli_finish(0) ?: (int)health;
}

static int collect_jobs(const char *name, struct jobs *jobs)
{
	struct volume_list caches;
	int result;

	*jobs = (struct jobs){};
	result = collect(name, &caches) ?: jobs_read(&caches, jobs);
	free(caches.volumes);
	return result;
}

struct sight {
	struct cache_list caches;
	struct jobs jobs;
};

static void print(FILE *out, const struct request *request, const struct sight *sight)
{
	if (request->form == FORM_PROMETHEUS) {
		prometheus_print(out, &sight->caches);
		prometheus_print_jobs(out, &sight->jobs);
	} else if (request->by_job) {
		(request->form == FORM_JSON ? jobs_print_json : jobs_print_table)(out, &sight->jobs,
										  0);
	} else if (request->form == FORM_JSON) {
		json_print(out, &sight->caches);
	} else {
		table_print(out, &sight->caches);
		if (sight->caches.count == 1)
			table_print_counters(out, &sight->caches.caches->volume);
	}
}

static int print_to_file(const struct request *request, const struct sight *sight)
{
	struct atomic_file file;

	if (!atomic_file_begin(&file, request->output)) {
		print(file.stream, request, sight);
		if (!atomic_file_commit(&file))
			return 0;
	}
	return cli_fail("cannot write %s: %s", request->output,
			errno == EINVAL ? "it is not a regular file" : strerror(errno));
}

static int show_once(const struct request *request)
{
	struct sight sight = {};
	int result = request->by_job ? collect_jobs(request->name, &sight.jobs) : 0;

	if (!result && (!request->by_job || request->form == FORM_PROMETHEUS))
		result = collect_and_inspect(request->name, &sight.caches);
	if (!result && request->output)
		result = print_to_file(request, &sight);
	else if (!result)
		print(stdout, request, &sight);
	free(sight.caches.caches);
	free(sight.jobs.list);
	return result;
}

static int show_job_rates(const struct request *request)
{
	struct jobs before, after, active;
	int result = collect_jobs(request->name, &before);
	double then = cli_seconds(), now;

	for (u64 round = 0; !result && (!request->count || round < request->count); round++) {
		if (fflush(stdout))
			break;
		cli_sleep(then + request->interval - cli_seconds());
		result = collect_jobs(request->name, &after);
		now = cli_seconds();
		active = jobs_since(&before, &after);
		if (!result)
			(request->form == FORM_JSON ? jobs_print_json : jobs_print_table)(
				stdout, &active, now - then);
		free(active.list);
		free(before.list);
		before = after;
		then = now;
	}
	free(before.list);
	return result;
}

/* A cache that has just been loaded has counted from zero. */
static const struct gc_status *earlier_status(const struct volume_list *before,
					      const struct volume *volume)
{
	static const struct gc_status zero;

	for (size_t i = 0; i < before->count; i++)
		if (!strcmp(before->volumes[i].info.name, volume->info.name))
			return &before->volumes[i].status;
	return &zero;
}

static void print_interval(enum form form, const struct volume_list *before,
			   const struct volume_list *after, double seconds)
{
	struct rates *rates = cli_allocated(calloc(after->count + 1, sizeof(*rates)));

	for (size_t i = 0; i < after->count; i++) {
		const struct volume *volume = &after->volumes[i];

		rates[i] = rates_between(earlier_status(before, volume), &volume->status, seconds);
		if (form == FORM_TABLE)
			rates_print(stdout, volume, &rates[i]);
	}
	if (form == FORM_JSON)
		json_print_rates(stdout, after, rates);
	free(rates);
}

static int show_rates(const struct request *request)
{
	struct volume_list before, after;
	int result = collect(request->name, &before);
	double then = cli_seconds();

	if (!result && !before.count)
		result = cli_fail("no cache is loaded");
	for (u64 round = 0; !result && (!request->count || round < request->count); round++) {
		double now;

		if (request->form == FORM_TABLE &&
		    (!round || (isatty(STDOUT_FILENO) && round % LINES_PER_HEADING == 0)))
			rates_print_heading(stdout);
		if (fflush(stdout))
			break;
		cli_sleep(then + request->interval - cli_seconds());
		result = collect(request->name, &after);
		now = cli_seconds();
		if (!result)
			print_interval(request->form, &before, &after, now - then);
		free(before.volumes);
		before = after;
		then = now;
	}
	free(before.volumes);
	return result;
}

static double parse_interval(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= MIN_INTERVAL && seconds <= MAX_INTERVAL))
		cli_usage_error("-i takes seconds from %g to %d, not '%s'", MIN_INTERVAL,
				MAX_INTERVAL, text);
	return seconds;
}

static void take_option(struct request *request, int option)
{
	if (option == 'o') {
		request->output = optarg;
	} else if (option == 'j') {
		request->by_job = true;
	} else if (option == 'd') {
		request->name = optarg;
	} else if (option == 'i') {
		request->interval = parse_interval(optarg);
	} else if (option == 'c') {
		if (!text_parse_number(optarg, &request->count) || !request->count)
			cli_usage_error("-c takes a count of 1 or more, not '%s'", optarg);
	} else if (request->form && (int)request->form != option) {
		cli_usage_error("choose one of --json, --prometheus and --check");
	} else {
		request->form = option;
	}
}

int main(int argc, char **argv)
{
	struct request request = {};
	int option;

	/* To a monitor, the usual code for a mistake would mean that the cache is critical. */
	for (int i = 1; i < argc; i++)
		if (!strcmp(argv[i], "--check"))
			cli.usage_exit = cli.failure_exit = HEALTH_UNKNOWN;
	while ((option = cli_next_option(&cli, argc, argv)) >= 0)
		take_option(&request, option);
	cli_expect_operands(argc, argv, 0, !request.name, "at most one NAME");
	request.name = request.name ?: argv[optind];
	if (request.count && !request.interval)
		request.interval = 1;
	if (request.interval && (request.output || request.form > FORM_JSON))
		cli_usage_error("-i and -c do not go with --output, --prometheus or --check");
	if (request.form == FORM_CHECK && (request.output || request.by_job))
		cli_usage_error("--check does not go with --output or --by-job");
	if (request.form == FORM_CHECK)
		return check(request.name);
	if (!request.interval)
		return cli_finish(show_once(&request));
	return cli_finish(request.by_job ? show_job_rates(&request) : show_rates(&request));
}
