// SPDX-License-Identifier: GPL-2.0
/* A full cache under the jobs of a second month, in more sizes than an emulator has time for. */
#include "array.h"

#define SAMPLE_BLOCKS 32u
#define ODD_SAMPLE_BLOCKS 27u
#define LOADERS 8u
#define ARRAY_SSDS 16u

struct area {
	u32 at, size; /* in percent of the SSD */
};

static const struct area old_project = { 1000, 112 }, fits = { 0, 75 }, twice = { 0, 200 },
			 others = { 400, 200 };

static struct model model;
static u64 ssd_blocks, seed, filled;
static u32 sample_blocks, loaders;

static struct job job_on(struct area area, u32 piece_blocks, u32 request_blocks, u32 workers)
{
	return (struct job){ .op = GC_READ,
			     .start = round_down(ssd_blocks * area.at / 100, MIB_BLOCKS),
			     .pieces = ssd_blocks * area.size / 100 / piece_blocks,
			     .piece_blocks = piece_blocks,
			     .request_blocks = request_blocks,
			     .workers = workers };
}

static double epochs(struct area area, u32 count)
{
	struct job job = job_on(area, sample_blocks, sample_blocks, loaders);
	double seconds = 0;

	while (count--) {
		job.seed = ++seed;
		seconds += array_run(job);
	}
	return seconds;
}

static double bytes_of(u32 percent)
{
	return (double)ssd_blocks * GC_BLOCK_SIZE * percent / 100;
}

/* For so many percent of the SSD. The fills are those since the last report. */
static void report(const char *name, u32 percent, double seconds)
{
	u64 fills = model_stat(&model, GC_FILL_BYTES) - filled;

	filled += fills;
	if (!name)
		return;
	print_figure(name, "rate", bytes_of(percent) / seconds / 1e6, "MB/s");
	print_figure(name, "fills", 100 * fills / bytes_of(percent), "%");
}

static void report_epochs(const char *name, struct area area, u32 count)
{
	report(NULL, 0, 0);
	report(name, area.size * count, epochs(area, count));
}

static void use(void)
{
	epochs(old_project, 2);
}

static void empty(void)
{
	report_epochs("empty.1", fits, 1);
}

static void new_set(void)
{
	use();
	report_epochs("new-set.1", fits, 1);
	report_epochs("new-set.2", fits, 1);
	report_epochs("new-set.3", fits, 1);
}

static void large_samples(void)
{
	sample_blocks = MIB_BLOCKS;
	use();
	report_epochs("large-samples.1", fits, 1);
	report_epochs("large-samples.2", fits, 1);
}

static void one_loader(void)
{
	use();
	loaders = 1;
	epochs(fits, 2);
	report_epochs("one-loader.3", fits, 1);
}

static void job_2x(void)
{
	use();
	report_epochs("job-2x.1", twice, 1);
	report_epochs("job-2x.2-4", twice, 3);
}

static void swapping(const char *name, u32 blocks)
{
	char set[] = "set", budget[] = "wear_budget_percent=100000000", reply[200];

	if (gc_message(model.cache, 2, (char *[]){ set, budget }, reply, sizeof(reply)) < 0)
		fail(reply);
	sample_blocks = blocks;
	use();
	report_epochs(name, twice, 4);
}

static void swap_2x(void)
{
	swapping("swap-2x", SAMPLE_BLOCKS);
}

static void odd_samples(void)
{
	sample_blocks = ODD_SAMPLE_BLOCKS;
	use();
	report_epochs("odd-samples-2x", twice, 4);
}

static void swap_odd_samples(void)
{
	swapping("swap-odd-samples-2x", ODD_SAMPLE_BLOCKS);
}

static void job_4x(void)
{
	use();
	report_epochs("job-4x.1", (struct area){ 0, 400 }, 1);
	report_epochs("job-4x.2", (struct area){ 0, 400 }, 1);
}

static void projects_in_turn(void)
{
	for (u32 turn = 0; turn < 4; turn++)
		epochs((struct area){ turn % 2 * 400, 75 }, 3);
	report_epochs("projects-in-turn.1", fits, 1);
}

static void validate(const char *name, struct area training, struct area validation)
{
	double seconds = 0;

	use();
	for (u32 round = 0; round < 6; round++) {
		if (round == 2) {
			report(NULL, 0, 0);
			seconds = 0;
		}
		seconds += epochs(training, 1) + epochs(validation, 1);
	}
	report(name, 4 * (training.size + validation.size), seconds);
}

static void validation(void)
{
	validate("validation.3-6", fits, (struct area){ 400, 50 });
}

static void validation_2x(void)
{
	validate("validation-2x.3-6", twice, (struct area){ 400, 100 });
}

static double read_shards(struct area area, u32 readers)
{
	return array_run(
		job_on(area, ssd_blocks * area.size / 100 / readers, SAMPLE_BLOCKS, readers));
}

static void shards(void)
{
	use();
	report(NULL, 0, 0);
	report("shards", fits.size, read_shards(fits, LOADERS));
	report("shards-32", others.size, read_shards(others, 4 * LOADERS));
}

static void new_shards(void)
{
	for (u32 epoch = 0; epoch < 3; epoch++)
		read_shards(others, LOADERS);
	for (u32 epoch = 0; epoch < 3; epoch++)
		read_shards(fits, LOADERS);
	report(NULL, 0, 0);
	report("new-shards.4", fits.size, read_shards(fits, LOADERS));
}

static void back_up(const char *name, struct job backup)
{
	epochs(fits, 3);
	for (u32 night = 0; night < 7; night++) {
		array_run(backup);
		array_sleep(600);
	}
	report_epochs(name, fits, 1);
}

static void after_backups(void)
{
	back_up("after-backups", job_on(others, MIB_BLOCKS, MIB_BLOCKS, 2));
}

/* ext4 lists a directory in the order of a hash. */
static void after_tar(void)
{
	struct job backup = job_on(others, MIB_BLOCKS / 2, SAMPLE_BLOCKS, 1);

	backup.seed = 1;
	back_up("after-tar", backup);
}

static void train_and_save(void)
{
	for (u32 round = 0; round < 4; round++) {
		struct job save =
			job_on((struct area){ 200 + 50 * round, 38 }, MIB_BLOCKS, MIB_BLOCKS, 4);

		epochs(fits, 1);
		save.op = GC_WRITE;
		array_run(save);
		array_sleep(60);
	}
	report_epochs("train-and-save.epoch", fits, 1);
}

void bench_jobs(u64 ssd_bytes)
{
	static void (*const scenarios[])(void) = {
		empty,	    new_set,	    large_samples,    one_loader, job_2x,
		swap_2x,    odd_samples,    swap_odd_samples, job_4x,	  projects_in_turn,
		validation, validation_2x,  shards,	      new_shards, after_backups,
		after_tar,  train_and_save,
	};

	ssd_blocks = ssd_bytes / GC_BLOCK_SIZE;
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		create_cache(&model, ssd_bytes);
		array_attach(&model, (struct array_shape){ 3, 32, ARRAY_SSDS * ssd_blocks });
		filled = 0;
		sample_blocks = SAMPLE_BLOCKS;
		loaders = LOADERS;
		scenarios[i]();
		model_destroy(&model);
	}
}
