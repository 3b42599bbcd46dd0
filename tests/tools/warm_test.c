// SPDX-License-Identifier: GPL-2.0
/* The parts of gcache_warm that need no cache. Runs in an empty folder. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "registry/pinlist.h"
#include "unit.h"
#include "warm/lease.h"
#include "warm/manifest.h"
#include "warm/pinfile.h"
#include "warm/pinlock.h"
#include "warm/warm.h"

#define SEED 1
#define MODEL_BLOCKS 20000
/* The model's blocks straddle two of the set's branches. */
#define BASE ((1ull << 32) - MODEL_BLOCKS / 2)
#define MIB (1ull << 20)

static struct blockset random_set(bool *model)
{
	struct blockset set = {};

	for (int i = random() % 40; i; i--) {
		uint64_t start = random() % MODEL_BLOCKS;
		uint64_t end = start + random() % (1 << random() % 14);

		end = end < MODEL_BLOCKS ? end : MODEL_BLOCKS;
		memset(model + start, true, end - start);
		blockset_add(&set, BASE + start, BASE + end);
	}
	return set;
}

/* @runs is "start-end " for each. Frees the set. */
static void assert_runs(struct blockset set, const char *runs)
{
	char text[200] = "", *at = text;

	for (struct span span = {}; blockset_next(&set, &span);)
		at += sprintf(at, "%lu-%lu ", span.start, span.end);
	assert_string_equal(text, runs);
	blockset_clear(&set);
}

static void sets_agree_with_a_model(void **state)
{
	printf("seed %d\n", SEED);
	srandom(SEED);
	for (int round = 0; round < 200; round++) {
		bool in_a[MODEL_BLOCKS] = {}, in_b[MODEL_BLOCKS] = {}, found[MODEL_BLOCKS] = {};
		struct blockset a = random_set(in_a), b = random_set(in_b);
		struct blockset rest = blockset_without(&a, &b);
		uint64_t count = 0;

		for (struct span span = {}; blockset_next(&rest, &span);)
			memset(found + (span.start - BASE), true, span.end - span.start);
		for (int i = 0; i < MODEL_BLOCKS; i++) {
			assert_int_equal(found[i], in_a[i] && !in_b[i]);
			count += in_a[i] || in_b[i];
		}
		blockset_add_all(&a, &b);
		assert_int_equal(blockset_blocks(&a), count);
		blockset_clear(&a);
		blockset_clear(&b);
		blockset_clear(&rest);
	}
}

static void sets_are_bridged_rounded_and_cut(void **state)
{
	struct blockset set = {};

	blockset_add(&set, 2, 10);
	blockset_add(&set, 14, 70);
	blockset_add(&set, 200, 201);
	assert_int_equal(blockset_units(&set, 64), 4);
	assert_runs(blockset_bridged(&set, 3), "2-10 14-70 200-201 ");
	assert_runs(blockset_bridged(&set, 4), "2-70 200-201 ");
	assert_runs(blockset_rounded(&set, 64, 250), "0-128 192-250 ");
	assert_runs(blockset_head(&set, 9), "2-10 14-15 ");
}

static long peak_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

/* 100 KiB each, no two adjacent: 1 TiB. The bound leaves room for the sanitizer. */
static void ten_million_files_take_little_memory(void **state)
{
	struct blockset tree = {}, wanted = {}, plan = {};
	const uint64_t files = 10000000;
	long before = peak_kib();

	for (uint64_t i = 0; i < files; i++)
		blockset_add(&tree, i * 27, i * 27 + 25);
	blockset_add_all(&wanted, &tree);
	assert_true(capacity_plan(&wanted, (struct capacity){ 2ull << 40, files }, &plan));
	assert_int_equal(blockset_blocks(&plan), files * 27 - 2);
	printf("the plan for %lu files took %ld MiB\n", files, (peak_kib() - before) >> 10);
	assert_in_range(peak_kib() - before, 0, 256 << 10);
	blockset_clear(&tree);
	blockset_clear(&wanted);
	blockset_clear(&plan);
}

static uint64_t planned_blocks(uint64_t run, uint64_t gap, struct capacity capacity)
{
	struct blockset set = {}, plan = {};

	for (uint64_t i = 0; i < 100; i++)
		blockset_add(&set, i * (run + gap), i * (run + gap) + run);
	return capacity_plan(&set, capacity, &plan) ? blockset_blocks(&plan) : 0;
}

static void gaps_are_bridged_only_where_it_pays_and_fits(void **state)
{
	assert_int_equal(planned_blocks(25, 2, (struct capacity){ 100 * MIB, 1000 }), 2698);
	assert_int_equal(planned_blocks(25, 2, (struct capacity){ 10 * MIB, 1000 }), 2500);
	assert_int_equal(planned_blocks(25, 2, (struct capacity){ 9 * MIB, 1000 }), 0);
	assert_int_equal(planned_blocks(1, 3, (struct capacity){ 100 * MIB, 1000 }), 100);
	/* Short of extents, a costly bridge is better than none. */
	assert_int_equal(planned_blocks(1, 3, (struct capacity){ 100 * MIB, 50 }), 397);
	assert_int_equal(planned_blocks(1, 30, (struct capacity){ 100 * MIB, 50 }), 0);
}

static void bytes_follow_their_segments(void **state)
{
	struct segment segments[] = { { 0, MIB, 8 * MIB + 512 }, { 2 * MIB, MIB, 0 } };
	struct placement placement = { segments, CLI_COUNT(segments), 2304 };
	struct blockset set = {};

	assert_int_equal(placement_add(&placement, &set, 0, 4096), 0);
	assert_int_equal(placement_add(&placement, &set, MIB - 4096, MIB + 8192), MIB);
	assert_runs(set, "0-1 2048-2050 2303-2304 ");
}

static const struct pin odd_pin = { "/a b\n%\xff", 1000, 1234567890, "7:8:boot" };

static int copy_pin(const struct pin *pin, const struct blockset *blocks, void *set)
{
	assert_memory_equal(pin, &odd_pin, sizeof(*pin));
	blockset_add_all(set, blocks);
	return 0;
}

static void pin_files_come_back_whole_or_not_at_all(void **state)
{
	struct volume volume = { .sectors = 8000 };
	struct blockset written = {}, read = {};
	struct stat status;
	glob_t found;

	pinlist_root = "state";
	blockset_add(&written, 0, 3);
	blockset_add(&written, 900, 2000);
	assert_int_equal(pinlock_take(), 0);
	assert_int_equal(pinfile_write(&volume, &odd_pin, &written), 0);
	assert_int_equal(pinfile_each(&volume, copy_pin, &read), 0);
	assert_runs(read, "0-3 900-1000 ");

	assert_int_equal(glob("state/pins-*/*", 0, NULL, &found), 0);
	assert_int_equal(stat(found.gl_pathv[0], &status), 0);
	while (status.st_size--) {
		assert_int_equal(truncate(found.gl_pathv[0], status.st_size), 0);
		assert_int_equal(pinfile_each(&volume, copy_pin, NULL), -1);
	}
	assert_int_equal(pinfile_remove_all(&volume), 0);
	assert_int_equal(pinlist_read(volume.status.uuid).count, 0);
}

/* The name and the text are those of version 0.1.0. */
static void pin_files_of_root_stay_as_they_were(void **state)
{
	const struct pin pin = { .path = "/home/set" };
	struct volume volume = { .sectors = 8000 };
	struct blockset blocks = {};
	char text[100] = "";
	FILE *file;

	pinlist_root = "state";
	blockset_add(&blocks, 5, 8);
	assert_int_equal(pinlock_take(), 0);
	assert_int_equal(pinfile_write(&volume, &pin, &blocks), 0);
	file = fopen(pinlist_name(volume.status.uuid, "34356817a89c0010c88c32141eea9295").text,
		     "r");
	assert_non_null(file);
	assert_true(fread(text, 1, sizeof(text) - 1, file));
	assert_string_equal(text, "gpucache-pin 1\n/home/set\n5 3\nend\n");
	fclose(file);
	assert_int_equal(pinfile_remove_all(&volume), 0);
}

static void durations_need_their_units(void **state)
{
	static const struct {
		const char *text;
		uint64_t seconds;
	} cases[] = { { "12h", 43200 },	  { "1d12H", 129600 },
		      { "90 min", 5400 }, { "2 days", 172800 },
		      { "1w", 604800 },	  { "12", 0 },
		      { "0s", 0 },	  { "1.5h", 0 },
		      { "-1h", 0 },	  { "3 months", 0 },
		      { "3651d", 0 },	  { "", 0 },
		      { "1ms", 0 },	  { "99999999999999999999999s", 0 } };
	uint64_t seconds;

	for (size_t i = 0; i < CLI_COUNT(cases); i++)
		assert_int_equal(lease_parse_duration(cases[i].text, &seconds) ? seconds : 0,
				 cases[i].seconds);
}

static void lease_ends_with_its_process_even_unreaped(void **state)
{
	struct pin pin = {};
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_NAME, "a) Z (b");
		pause();
	}
	assert_true(lease_name_process(child, pin.process));
	cli_sleep(0.1);
	assert_false(lease_has_ended(&pin));
	kill(child, SIGKILL);
	assert_int_equal(waitid(P_PID, child, &(siginfo_t){}, WEXITED | WNOWAIT), 0);
	assert_true(lease_has_ended(&pin));
	assert_true(lease_name_process(getpid(), pin.process));
	pin.process[strlen(pin.process) - 1] = 'x';
	assert_true(lease_has_ended(&pin));
}

static int read_list(struct manifest *manifest, const char *text, size_t size)
{
	FILE *stream = fmemopen((char *)text, size, "r");
	int result = manifest_read(manifest, stream, "list", "listed");

	fclose(stream);
	return result;
}

static void lists_are_read_as_people_save_them(void **state)
{
#define LIST(text)                                                                                 \
	{                                                                                          \
		text, sizeof(text) - 1                                                             \
	}
	static const struct {
		const char *text;
		size_t size;
	} same[] = { LIST("listed/a\nlisted/b c\n"), LIST("\xef\xbb\xbflisted/b c\r\n\r\nlisted/a"),
		     LIST("# the set\r  a \r\"b c\"\r./a\r"), LIST("./a\0./b c\0") },
	  refused[] = { LIST("\xff\xfe\x61\0\n\0"), LIST("\n\n"), LIST("a,3\nb c,4\n") };
	struct manifest manifest;

	assert_int_equal(mkdir("listed", 0700), 0);
	assert_int_equal(close(creat("listed/a", 0600)) | close(creat("listed/b c", 0600)), 0);
	for (size_t i = 0; i < CLI_COUNT(same); i++) {
		assert_int_equal(read_list(&manifest, same[i].text, same[i].size), 0);
		assert_int_equal(manifest.count, 2);
		assert_int_equal(manifest.missing, 0);
		assert_string_equal(manifest.paths[0], realpath("listed/a", NULL));
		assert_string_equal(manifest.paths[1], realpath("listed/b c", NULL));
	}
	for (size_t i = 0; i < CLI_COUNT(refused); i++)
		assert_int_equal(read_list(&manifest, refused[i].text, refused[i].size), -1);
	assert_int_equal(read_list(&manifest, "path\na\n", 7), 0);
	assert_int_equal(manifest.missing, 1);
}

static void make_file(int directory, const char *name)
{
	assert_int_equal(close(openat(directory, name, O_CREAT | O_WRONLY, 0600)), 0);
}

static int accept_all(void *context, int fd, const struct stat *status)
{
	return 0;
}

/* More folders than threads, and a path far longer than PATH_MAX. */
static void walks_reach_everything(void **state)
{
	struct walk_visitor visitor = { .visit = accept_all };
	struct walk_counts counts = {};

	assert_int_equal(mkdir("tree", 0700), 0);
	for (int i = 0; i < 40; i++) {
		int directory = open("tree", O_RDONLY);
		char name[200];

		snprintf(name, sizeof(name), "%0190d", i);
		for (int depth = 0; depth < 30; depth++) {
			int parent = directory;

			assert_int_equal(mkdirat(parent, name, 0700), 0);
			directory = openat(parent, name, O_RDONLY);
			make_file(directory, "file");
			close(parent);
		}
		close(directory);
	}
	walk_tree("tree", &visitor, &counts);
	assert_int_equal(counts.files, 1200);
	assert_int_equal(counts.directories, 1201);
	assert_int_equal(counts.unreadable + counts.vanished + counts.not_followed, 0);
}

static void a_bottomless_tree_is_cut_off(void **state)
{
	struct walk_visitor visitor = { .visit = accept_all };
	int directory = open(".", O_RDONLY);
	struct walk_counts counts = {};

	for (int depth = 0; depth < 2100; depth++) {
		int parent = directory;

		assert_int_equal(mkdirat(parent, "d", 0700), 0);
		directory = openat(parent, "d", O_RDONLY);
		close(parent);
	}
	walk_tree("d", &visitor, &counts);
	assert_int_equal(counts.unreadable, 1);
}

static int remove_both(void *context, int fd, const struct stat *status)
{
	if (S_ISREG(status->st_mode))
		assert_int_equal(unlink("going/a") | unlink("going/b"), 0);
	return 0;
}

static void a_vanishing_file_is_no_error(void **state)
{
	struct walk_visitor visitor = { .visit = remove_both };
	struct walk_counts counts = {};

	assert_int_equal(mkdir("going", 0700), 0);
	make_file(AT_FDCWD, "going/a");
	make_file(AT_FDCWD, "going/b");
	walk_tree("going", &visitor, &counts);
	assert_int_equal(counts.files, 1);
	assert_int_equal(counts.vanished, 1);
	assert_int_equal(counts.unreadable, 0);
}

/* The alarm ends a reader that goes round in circles. */
static void reading_gets_past_4_gib(void **state)
{
	struct mounted mounted = { .why_unmapped = "test" };
	struct caller caller = local_caller((char *[]){ "large" }, 1, 0);
	struct tree tree = { .mounted = &mounted };
	int fd = open("large", O_CREAT | O_WRONLY, 0600);

	assert_int_equal(pwrite(fd, "x", 1, 5000 * MIB), 1);
	assert_int_equal(ftruncate(fd, 10240 * MIB + 4096), 0);
	alarm(120);
	assert_int_equal(caller.open(0, &(struct operand_files){}), 0);
	assert_int_equal(tree_scan(&tree, &caller, true), 0);
	assert_int_equal(unmapped_warm(&tree, &caller), 0);
	alarm(0);
	assert_int_equal(tree.counts.files, 1);
}

static void turn_passes_to_who_waits_before_it_comes_back(void **state)
{
	struct turn turn, elsewhere;
	pid_t waiter;

	turn_folder = ".";
	turn = turn_await(1);
	elsewhere = turn_await(2);
	assert_true(turn.fd >= 0 && elsewhere.fd >= 0);
	turn.since -= 3600;
	assert_false(turn_is_over(&turn));
	waiter = fork();
	if (!waiter) {
		turn_end(&turn);
		_exit(turn_await(1).fd < 0 || mkdir("had-a-turn", 0700));
	}
	alarm(120);
	while (!turn_is_over(&turn))
		cli_sleep(0.01);
	alarm(0);
	assert_int_equal(access("had-a-turn", F_OK), -1);
	turn_end(&turn);
	turn = turn_await(1);
	assert_int_equal(access("had-a-turn", F_OK), 0);
	assert_int_equal(waitpid(waiter, NULL, 0), waiter);
	turn_end(&turn);
	turn_end(&elsewhere);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ten_million_files_take_little_memory),
		cmocka_unit_test(sets_agree_with_a_model),
		cmocka_unit_test(sets_are_bridged_rounded_and_cut),
		cmocka_unit_test(gaps_are_bridged_only_where_it_pays_and_fits),
		cmocka_unit_test(bytes_follow_their_segments),
		cmocka_unit_test(pin_files_come_back_whole_or_not_at_all),
		cmocka_unit_test(pin_files_of_root_stay_as_they_were),
		cmocka_unit_test(durations_need_their_units),
		cmocka_unit_test(lease_ends_with_its_process_even_unreaped),
		cmocka_unit_test(turn_passes_to_who_waits_before_it_comes_back),
		cmocka_unit_test(lists_are_read_as_people_save_them),
		cmocka_unit_test(walks_reach_everything),
		cmocka_unit_test(a_bottomless_tree_is_cut_off),
		cmocka_unit_test(reading_gets_past_4_gib),
		cmocka_unit_test(a_vanishing_file_is_no_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
