// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "bench/bench.h"
#include "cache/path_lookup.h"
#include "util/atomic_file.h"

/* Other programs go on writing meanwhile, so a twentieth of the free space stays theirs. */
#define SPARE_SHARE 20

enum {
	OPTION_HTML = 256,
	OPTION_JSON
};

static const struct option options[] = {
	{ "size", required_argument, NULL, 's' },
	{ "html", required_argument, NULL, OPTION_HTML },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "yes", no_argument, NULL, 'y' },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_bench [OPTION]... DIRECTORY\n"
		"Measures the cache under DIRECTORY with fio, on a file of its own.\n"
		"This displaces all cached data that is not pinned.\n\n"
		"  -s, --size N          the largest working set (default: twice the cache)\n"
		"      --html FILE       also write a page with plots\n"
		"      --json            report in JSON\n"
		"  -y, --yes             do not ask first\n",
	.short_options = "s:y",
	.options = options,
};

struct request {
	const char *html;
	bool json, yes;
};

static int find_cache(struct bench *bench, int directory)
{
	const u64 *stat = bench->volume.status.stat;
	int caches = path_lookup_find(directory, &bench->volume);

	if (caches <= 0)
		return caches ?: path_lookup_refuse(bench->directory);
	if (caches > 1)
		return cli_fail("%s lies on %d caches, and only one can be measured",
				bench->directory, caches);
	if (path_lookup_require_ssd(&bench->volume))
		return -1;
	bench->unpinned = stat[GC_CACHE_BYTES] - stat[GC_PINNED_BYTES];
	bench->size =
		MAX(bench->size ?: 2 * bench->unpinned, BENCH_MIN_SIZE) / BENCH_UNIT * BENCH_UNIT;
	return 0;
}

static int check_space(const struct bench *bench, int directory)
{
	struct statvfs filesystem;
	uint64_t available;

	if (fstatvfs(directory, &filesystem))
		return cli_fail("cannot examine %s: %m", bench->directory);
	if (filesystem.f_flag & ST_RDONLY)
		return cli_fail("%s is read-only, and the benchmark needs a file of its own",
				bench->directory);
	available = (uint64_t)filesystem.f_bavail * filesystem.f_frsize;
	if (bench->size <= available - available / SPARE_SHARE)
		return 0;
	return cli_fail(
		"the benchmark needs %s and some to spare, and %s has %s free; make room, or give a smaller --size",
		text_size(bench->size).text, bench->directory, text_size(available).text);
}

static int examine(struct bench *bench)
{
	int directory = open(bench->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC), result;

	if (directory < 0 && errno == ENOTDIR)
		return cli_fail("%s is not a directory; name one on the mounted volume",
				bench->directory);
	if (directory < 0)
		return cli_fail("cannot open %s: %m", bench->directory);
	result = find_cache(bench, directory) ?: check_space(bench, directory);
	close(directory);
	return result;
}

/* Without @bench, only finds out whether it could, before hours go into measuring. */
static int write_page(const char *path, const struct bench *bench)
{
	struct atomic_file page;

	if (atomic_file_begin(&page, path))
		return cli_fail("cannot write %s: %s", path,
				errno == EINVAL ? "it is not a regular file" : strerror(errno));
	if (!bench) {
		atomic_file_abort(&page);
		return 0;
	}
	page_print(page.stream, bench);
	return atomic_file_commit(&page) ? cli_fail("cannot write %s: %m", path) : 0;
}

static int confirm(const struct bench *bench, bool yes)
{
	char answer[16];

	cli_note(
		"this writes %s in %s and reads it back. It displaces all that %s has cached, except what is pinned: dirty data is written back first, and nothing is lost.",
		text_size(bench->size).text, bench->directory, bench->volume.info.name);
	if (yes)
		return 0;
	if (!isatty(STDIN_FILENO))
		return cli_fail("there is no terminal to ask on; give --yes to go on");
	fputs("Go on? [y/N] ", stderr);
	if (fgets(answer, sizeof(answer), stdin) && (*answer == 'y' || *answer == 'Y'))
		return 0;
	return cli_fail("nothing was done");
}

/* The file loses its name at once, so its space comes back however this process ends. */
static int make_file(struct bench *bench)
{
	char path[PATH_MAX + 32];

	snprintf(path, sizeof(path), "%s/gcache_bench.XXXXXX", bench->directory);
	bench->file = mkstemp(path);
	if (bench->file < 0 || unlink(path))
		return cli_fail("cannot make a file in %s: %m", bench->directory);
	if (fallocate(bench->file, 0, 0, bench->size) &&
	    (errno != EOPNOTSUPP || ftruncate(bench->file, bench->size)))
		return cli_fail("cannot make a file of %s in %s: %m; try a smaller --size",
				text_size(bench->size).text, bench->directory);
	return 0;
}

static int run(struct bench *bench, const struct request *request)
{
	if (cli_require_root() || examine(bench) ||
	    (request->html && write_page(request->html, NULL)) || fio_require() ||
	    confirm(bench, request->yes))
		return -1;
	cli_catch_interrupts();
	if (make_file(bench) || tests_run(bench))
		return cli_interrupted() ? cli_fail("interrupted; no file is left behind") : -1;
	close(bench->file);
	if (request->json)
		table_print_json(bench);
	else
		table_print(bench);
	return request->html ? write_page(request->html, bench) : 0;
}

static uint64_t parse_size(const char *text)
{
	uint64_t bytes;

	if (!text_parse_size(text, &bytes) || bytes < BENCH_MIN_SIZE)
		cli_usage_error("bad --size '%s': expected at least %s, as " TEXT_SIZE_HINT, text,
				text_size(BENCH_MIN_SIZE).text);
	return bytes;
}

int main(int argc, char **argv)
{
	struct request request = {};
	struct bench bench = {};
	int option;

	while ((option = cli_next_option(&cli, argc, argv)) >= 0) {
		if (option == 's')
			bench.size = parse_size(optarg);
		if (option == OPTION_HTML)
			request.html = optarg;
		request.json |= option == OPTION_JSON;
		request.yes |= option == 'y';
	}
	cli_expect_operands(argc, argv, 1, 1, "DIRECTORY");
	bench.directory = argv[optind];
	return cli_finish(run(&bench, &request));
}
