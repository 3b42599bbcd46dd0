// SPDX-License-Identifier: GPL-2.0
/*
 * A look at a file can wait for a hung volume, where no signal reaches it. So a child does the
 * work, and is left behind if it is late. It holds a lock meanwhile, so that no others pile up
 * behind it.
 */
#include "inspect.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blockdev/origin_lock.h"
#include "registry/snapshots.h"

#define PATIENCE_MS 5000
#define LOCK_SECONDS 2
#define PIN_SECONDS 0.25

void tally_add(struct tally *tally, const char *name)
{
	if (tally->count++)
		return;
	TEXT_COPY(tally->first, name);
	text_make_harmless(tally->first, false);
}

/* 0 for an SSD that the cache does without. */
static dev_t device_in_use(const struct volume *volume, enum side side)
{
	if (side == SIDE_SSD && volume->status.state == GC_STATE_RETIRED)
		return 0;
	return side_device(volume, side);
}

static bool inspect_arrays(const struct volume *volume, struct inspection *inspection)
{
	for (enum side side = 0; side < SIDES; side++)
		inspection->redundancy[side] = redundancy_of(device_in_use(volume, side));
	return true;
}

static void count_snapshots(const struct volume *volume, dev_t device, struct tally *tally)
{
	struct snapshots snapshots = snapshots_of(device);

	snapshots_drop_whole(&snapshots, volume->info.name);
	for (size_t i = 0; i < snapshots.count; i++)
		tally_add(tally, snapshots.list[i].name);
	free(snapshots.list);
}

static bool inspect_holders(const struct volume *volume, struct inspection *inspection)
{
	for (enum side side = 0; side < SIDES; side++) {
		dev_t device = device_in_use(volume, side);

		if (!device)
			continue;
		holders_count(volume, device, &inspection->holders[side]);
		count_snapshots(volume, device, &inspection->snapshots[side]);
	}
	return true;
}

/* A volume without an SSD is a linear table, which needs no module of ours. */
static bool inspect_kernels(const struct volume *volume, struct inspection *inspection)
{
	if (!volume->detached)
		inspection->kernels = kernels_without_module_here();
	return true;
}

static bool inspect_pins(const struct volume *volume, struct inspection *inspection)
{
	struct pinlist pins;

	if (volume->detached || volume->status.state != GC_STATE_OK)
		return true;
	if (volume->info.suspended || stall_ms(volume, SIDE_SSD) >= PATIENCE_MS ||
	    stall_ms(volume, SIDE_ORIGIN) >= PATIENCE_MS)
		return !volume->status.stat[GC_PINNED_BYTES];
	pins = pinlist_read(volume->status.uuid);
	for (size_t i = 0; i < pins.count; i++) {
		const struct pin *pin = &pins.pins[i];

		/* A user must not be able to raise the machine's alarms by changing a file. */
		if (!pin->owner)
			tally_add(&inspection->pins[stamps_check(volume, pin,
								 PIN_SECONDS / pins.count)],
				  pin->path);
	}
	free(pins.pins);
	return true;
}

static bool (*const inspectors[TOPICS])(const struct volume *, struct inspection *) = {
	[TOPIC_ARRAYS] = inspect_arrays,
	[TOPIC_HOLDERS] = inspect_holders,
	[TOPIC_KERNELS] = inspect_kernels,
	[TOPIC_PINS] = inspect_pins,
};

static bool inspect_in_turn(const struct volume *volume, enum topic topic,
			    struct inspection *inspection)
{
	double deadline = cli_seconds() + LOCK_SECONDS;
	bool busy, known;
	char path[80];
	int lock;

	snprintf(path, sizeof(path), GC_RUN_DIRECTORY "/inspect-%u-%d", minor(volume->info.number),
		 topic);
	lock = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	while ((busy = lock >= 0 && flock(lock, LOCK_EX | LOCK_NB)) && cli_seconds() < deadline)
		cli_sleep(0.02);
	known = !busy && inspectors[topic](volume, inspection);
	if (lock >= 0)
		close(lock);
	return known;
}

/* The rest is in dm tables, other people's processes, and paths that may not be the user's to know. */
bool inspect_is_allowed(enum topic topic)
{
	return !geteuid() || topic == TOPIC_KERNELS;
}

static _Noreturn void run_child(const struct volume *volume, struct inspection *shared, int alive)
{
	int null = open("/dev/null", O_RDWR);

	/* Whoever reads the output waits until the last process has closed it. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fd != alive)
			dup2(null, fd);
	mkdir(GC_RUN_DIRECTORY, 0755);
	for (enum topic topic = 0; topic < TOPICS; topic++)
		shared->known[topic] =
			inspect_is_allowed(topic) && inspect_in_turn(volume, topic, shared);
	_exit(EXIT_SUCCESS);
}

void inspect(const struct volume *volume, struct inspection *inspection)
{
	struct inspection *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int alive[2];

	cli_allocated(shared == MAP_FAILED ? NULL : shared);
	if (!pipe(alive)) {
		pid_t child = fork();

		if (!child)
			run_child(volume, shared, alive[1]);
		close(alive[1]);
		if (child > 0 && poll(&(struct pollfd){ .fd = alive[0] }, 1, PATIENCE_MS) <= 0)
			kill(child, SIGKILL);
		close(alive[0]);
	}
	*inspection = *shared;
	inspection->origin_bytes = sysfs_number(volume->origin, "size") * GC_SECTOR_SIZE;
	munmap(shared, sizeof(*shared));
}
