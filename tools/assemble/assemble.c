// SPDX-License-Identifier: GPL-2.0
/* Looks at the host anew whenever something changes, until the volume is there or is not wanted. */
#include "assemble.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "blockdev/origin_lock.h"
#include "blockdev/topology.h"
#include "registry/planned.h"
#include "util/sibling.h"

#define POLL_SECONDS 0.2
#define LOOK_AGAIN_SECONDS 5
/* How long a missing device goes unmentioned, and how long an SSD with nothing to lose gets. */
#define SHORT_WAIT_SECONDS 10
/* Retiring a cache costs its warmth. systemd gives up on a mount after 90 seconds. */
#define OPTIONAL_WAIT_SECONDS 45

enum outcome {
	WAITING,
	FINISHED,
	FAILED
};

struct assembly {
	const char *name;
	struct discovery discovery;
	struct origin_lock lock, twin_locks[DISCOVERY_MAX_TWINS];
	double since; /* when the origin last came or went */
	bool complained, gave_up, told_of_twins;
};

static double waited(const struct assembly *assembly)
{
	return cli_seconds() - assembly->since;
}

static bool complaint_is_due(struct assembly *assembly)
{
	if (assembly->complained || waited(assembly) < SHORT_WAIT_SECONDS)
		return false;
	assembly->complained = true;
	return true;
}

static void hold_origin(struct assembly *assembly)
{
	dev_t origin = assembly->discovery.origin;

	/* If that fails, something else has the origin, and a load will say what. */
	origin_lock_acquire(&assembly->lock, origin, sysfs_node(origin).text);
}

/* Returns the exit status of gcache_load. */
static int run_load(const struct discovery *discovery)
{
	struct device_path origin = sysfs_path(discovery->origin);
	/* The administrator chose this path, and the server may have a new data set behind it. */
	bool by_path = discovery->super.flags & GC_SUPER_READ_ONLY_ORIGIN &&
		       topology_networked(discovery->origin);

	return sibling_run((const char *[]){ "gcache_load", discovery->ssd.path,
					     discovery->record.name, by_path ? "--origin" : NULL,
					     origin.text, NULL });
}

static bool may_go_without_ssd(const struct discovery *discovery)
{
	if (!discovery_origin_is_certain(discovery))
		return false;
	return discovery_is_bare(discovery) ||
	       (discovery->record.flags & ORIGIN_OPTIONAL_SSD && !records_in_initramfs());
}

static void explain_failed_load(const struct discovery *discovery)
{
	const char *name = discovery->record.name, *ssd = discovery->ssd.path;

	if (discovery->ssd_is_old) {
		cli_error("%s did not load, so its origin %s is kept from being mounted.\n"
			  "The cache loads by itself as soon as its newest copy appears.",
			  name, sysfs_path(discovery->origin).text);
		return;
	}
	cli_error("%s did not load, so its origin %s is kept from being mounted.\n"
		  "Fix the cause above, and run: gcache_load %s\n"
		  "Or go on without the cache: gcache_check --drain %s && gcache_release %s",
		  name, sysfs_path(discovery->origin).text, ssd, ssd, name);
}

static void explain_missing_ssd(const struct discovery *discovery)
{
	const char *name = discovery->record.name;
	bool dirty = discovery_may_be_dirty(discovery);

	cli_error("the SSD of %s is missing%s, so its origin %s is kept from being mounted.\n"
		  "The cache loads by itself as soon as the SSD appears.\n"
		  "If the SSD is dead for good, run: gcache_release %s%s",
		  name, dirty ? " and may hold dirty data" : "", sysfs_path(discovery->origin).text,
		  dirty ? "--discard-dirty-data " : "", name);
}

static enum outcome give_up(struct assembly *assembly)
{
	assembly->gave_up = true;
	hold_origin(assembly);
	return WAITING;
}

/* The retirement is durable before the origin can be written. */
static enum outcome go_without_ssd(struct assembly *assembly)
{
	const struct discovery *discovery = &assembly->discovery;

	if (!discovery_is_bare(discovery)) {
		if (records_retire(discovery->record.uuid, UINT64_MAX, NULL))
			return give_up(assembly);
		cli_warn("%s goes on without its optional SSD, whose content is now retired",
			 assembly->name);
	}
	if (planned_is(&discovery->record) && !records_in_initramfs())
		cli_warn("%s comes up uncached, because %s; the next boot tries again",
			 assembly->name,
			 discovery->has_ssd ? "its new cache did not load" : "its SSD is missing");
	origin_lock_release(&assembly->lock);
	return discovery_create_bare(discovery) ? give_up(assembly) : FINISHED;
}

static enum outcome load(struct assembly *assembly)
{
	struct discovery *discovery = &assembly->discovery;
	struct volume volume;

	origin_lock_release(&assembly->lock);
	/* A failure may only mean that someone else was quicker. */
	if (!run_load(discovery) || !volume_query(assembly->name, &volume))
		return FINISHED;
	/* The load may have formatted a retired SSD before it failed. */
	if (!discovery_run(assembly->name, discovery) || !discovery->origin)
		return WAITING;
	if (may_go_without_ssd(discovery))
		return go_without_ssd(assembly);
	if (!discovery->listed && !discovery_may_be_dirty(discovery))
		return FAILED;
	give_up(assembly);
	explain_failed_load(discovery);
	return WAITING;
}

static enum outcome await_ssd(struct assembly *assembly)
{
	const struct discovery *discovery = &assembly->discovery;
	double patience = discovery_is_bare(discovery) ? SHORT_WAIT_SECONDS : OPTIONAL_WAIT_SECONDS;

	if (discovery->record.flags & ORIGIN_DETACHED && !records_in_initramfs())
		patience = 0;
	hold_origin(assembly);
	if (may_go_without_ssd(discovery))
		return waited(assembly) < patience ? WAITING : go_without_ssd(assembly);
	if (complaint_is_due(assembly))
		explain_missing_ssd(discovery);
	return WAITING;
}

/* A retired SSD is formatted as it loads, which the initramfs could not record. */
static bool ssd_is_usable(const struct discovery *discovery)
{
	if (!discovery->has_ssd || !discovery_is_bare(discovery))
		return discovery->has_ssd;
	return !(discovery->record.flags & ORIGIN_DETACHED) && !records_in_initramfs();
}

/* By gcache_remove, or by gcache_create --no-load. */
static bool was_left_unloaded(const struct discovery *discovery)
{
	struct timespec uptime;

	if (udev_saw_volume(discovery->record.name))
		return true;
	/* A clock that was set back must not keep its volume from the boot. */
	if (planned_is(&discovery->record))
		return false;
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return discovery->has_ssd && !discovery->super.epoch &&
	       (u64)time(NULL) - discovery->super.created < (u64)uptime.tv_sec;
}

static enum outcome await_origin(struct assembly *assembly)
{
	origin_lock_release(&assembly->lock);
	assembly->gave_up = false;
	if (was_left_unloaded(&assembly->discovery))
		return FINISHED;
	if (complaint_is_due(assembly))
		cli_warn("%s is waiting for its origin, %s", assembly->name,
			 discovery_origin_text(&assembly->discovery).text);
	return WAITING;
}

static void tell_of_twins(struct assembly *assembly)
{
	if (!assembly->told_of_twins)
		discovery_refuse_twins(&assembly->discovery);
	assembly->told_of_twins = true;
}

/* Any of them may be the origin, so all are held. */
static void hold_twins(struct assembly *assembly, size_t count)
{
	for (size_t i = 0; i < DISCOVERY_MAX_TWINS; i++) {
		dev_t twin = assembly->discovery.twins[i];

		if (i < count && !origin_lock_is_wanted(twin))
			origin_lock_acquire(&assembly->twin_locks[i], twin, sysfs_node(twin).text);
		else
			origin_lock_release(&assembly->twin_locks[i]);
	}
}

static enum outcome await_one_origin(struct assembly *assembly)
{
	const struct discovery *discovery = &assembly->discovery;

	origin_lock_release(&assembly->lock);
	if (!was_left_unloaded(discovery))
		tell_of_twins(assembly);
	else if (!discovery_may_be_dirty(discovery))
		return FINISHED;
	hold_twins(assembly, discovery->twin_count);
	return WAITING;
}

static enum outcome await_one_ssd(struct assembly *assembly)
{
	tell_of_twins(assembly);
	hold_origin(assembly);
	return WAITING;
}

static enum outcome await_anything(struct assembly *assembly)
{
	origin_lock_release(&assembly->lock);
	if (!records_in_initramfs())
		return FINISHED;
	if (complaint_is_due(assembly))
		cli_warn("%s is waiting for its SSD", assembly->name);
	return WAITING;
}

static enum outcome act(struct assembly *assembly)
{
	const struct discovery *discovery = &assembly->discovery;
	struct volume volume;

	if (planned_is_waiting(&discovery->record) ||
	    (discovery->has_ssd && volume_find_uuid(discovery->super.uuid, &volume)))
		return FINISHED;
	if (discovery->twin_count)
		return await_one_origin(assembly);
	hold_twins(assembly, 0);
	if (!discovery->origin)
		return await_origin(assembly);
	if (origin_lock_is_wanted(discovery->origin)) {
		origin_lock_release(&assembly->lock);
		return WAITING;
	}
	if (was_left_unloaded(discovery))
		return discovery_may_be_dirty(discovery) ? give_up(assembly) : FINISHED;
	if (assembly->gave_up)
		return give_up(assembly);
	if (!ssd_is_usable(discovery))
		return await_ssd(assembly);
	if (discovery->other_ssd)
		return may_go_without_ssd(discovery) ? await_ssd(assembly) :
						       await_one_ssd(assembly);
	return load(assembly);
}

static enum outcome look(struct assembly *assembly)
{
	dev_t origin = assembly->discovery.origin;
	bool had_old_copy = assembly->discovery.ssd_is_old;
	struct volume volume;

	if (!volume_query(assembly->name, &volume)) {
		origin_lock_release(&assembly->lock);
		hold_twins(assembly, 0);
		return reconcile(&volume) ? FAILED : FINISHED;
	}
	if (!discovery_run(assembly->name, &assembly->discovery)) {
		hold_twins(assembly, 0);
		return await_anything(assembly);
	}
	if (had_old_copy && !assembly->discovery.ssd_is_old)
		assembly->gave_up = false;
	if (assembly->discovery.origin != origin) {
		assembly->since = cli_seconds();
		assembly->complained = false;
	}
	return act(assembly);
}

/* udev replaces a file in this directory for each event that it has handled. */
static u64 last_udev_event(void)
{
	struct stat status = {};

	stat("/run/udev/data", &status);
	return status.st_mtim.tv_sec * 1000000000ull + status.st_mtim.tv_nsec;
}

/* A bit for each device that fits and that a tool wants. */
static u32 wanted_origins(const struct discovery *discovery)
{
	u32 wanted = discovery->origin && origin_lock_is_wanted(discovery->origin);

	for (size_t i = 0; i < discovery->twin_count; i++)
		wanted |= (u32)origin_lock_is_wanted(discovery->twins[i]) << i;
	return wanted;
}

static u32 held_origins(const struct assembly *assembly)
{
	u32 held = !!assembly->lock.origin;

	for (size_t i = 0; i < DISCOVERY_MAX_TWINS; i++)
		held |= (u32) !!assembly->twin_locks[i].origin << i;
	return held;
}

static void await_change(const struct assembly *assembly, u64 event)
{
	double until = cli_seconds() + LOOK_AGAIN_SECONDS;
	u32 wanted = wanted_origins(&assembly->discovery) & ~held_origins(assembly);

	/* The lock is released for a tool, and taken again as soon as that has ended. */
	while (cli_seconds() < until) {
		cli_sleep(POLL_SECONDS);
		if (last_udev_event() != event || wanted_origins(&assembly->discovery) != wanted)
			return;
	}
}

int assemble(const char *name)
{
	struct assembly assembly = { .name = name, .since = cli_seconds() };

	/* Tells origins-changed not to wait for filesystems that may be waiting for this cache. */
	setenv("GCACHE_ASSEMBLING", "1", 1);
	for (;;) {
		u64 event = last_udev_event();
		enum outcome outcome = look(&assembly);

		if (outcome != WAITING)
			return outcome == FINISHED ? 0 : -1;
		await_change(&assembly, event);
	}
}
