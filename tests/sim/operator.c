// SPDX-License-Identifier: GPL-2.0
/* Creates, loads, suspends, drains and removes the cache, as the tools and device mapper do. */
#include "oracle.h"
#include "sim.h"

#define MEMORY_LIMIT (64u << 20)
#define FILLS_DURABLE_MS 30000u
#define DRAIN_LIMIT_MS 120000u

/* What the host knows, and keeps across boots. Caches are numbered by their uuid. */
static struct {
	u32 oldest, latest; /* the caches that the SSD may hold */
	u32 loaded; /* the one that the oracle goes by */
	bool creating; /* it may also hold none */
	bool abandoned; /* the create throws dirty data away */
	bool change_accepted;
	bool mirrors_whole;
	bool half_repaired; /* a mirror of the log may be whole on one leg only */
	bool origin_whole; /* at the last power cut */
} host;

static enum tally activity;
static size_t allocations_at_boot;
static bool calling;
static u64 call_idle_ms;

void operator_calls(void)
{
	calling = true;
	call_idle_ms = world.idle_ms;
}

void operator_returns(void)
{
	calling = false;
}

bool operator_waiting_since(u64 *idle_ms)
{
	*idle_ms = calling ? call_idle_ms : world.idle_ms;
	return calling;
}

static void sleep_ms(u32 ms)
{
	struct gc_event never;

	gc_event_init(&never);
	gc_event_wait_ms(&never, ms);
}

static __attribute__((noreturn)) void pull_the_plug(void)
{
	world.cut_at = 0;
	for (;;)
		sleep_ms(1000);
}

/* The next try may read the leg that the repair has reached, and see nothing left to do. */
static void interrupt_repair(void)
{
	host.half_repaired |= world.mirror_damaged && world.disk[GC_SSD].legs > 1;
}

/* A refusal needs a cause. The operator then tries again, perhaps with the cause gone. */
static void put_up_with(enum gc_error err, u32 troubles_before)
{
	narrate("refused: %s", gc_error_text(err));
	check(troubles() != troubles_before && err != GC_ORIGIN_CHANGED &&
		      err != GC_LOG_INCONSISTENT,
	      "refused: %s", gc_error_text(err));
	interrupt_repair();
	if (world.down[GC_SSD])
		pull_the_plug();
	if (one_in(2))
		world_calm();
}

static void create(void)
{
	enum gc_error err;
	struct gc_super super;

	activity = TALLY_CUTS_IN_CREATE;
	world_aim_cut(2, 60);
	audit_unsettled();
	do {
		u32 before = troubles();

		world_draw_cache(&super);
		put_unaligned_le32(++host.latest, super.uuid);
		host.creating = true;
		world.super = super;
		operator_calls();
		err = gc_format(&world.backend.disks, &super);
		operator_returns();
		if (err)
			put_up_with(err, before);
	} while (err);
	host.oldest = host.latest;
	host.creating = host.half_repaired = false;
	world.upgraded = world.table_damaged = false;
}

static enum gc_error try_open(struct gc_report *report)
{
	struct gc_cache *cache;
	enum gc_error err;

	activity = TALLY_CUTS_IN_RECOVERY;
	world.opening = true;
	operator_calls();
	err = gc_open(&world.backend.disks, MEMORY_LIMIT, report, &cache);
	operator_returns();
	world.opening = false;
	if (!err)
		world.cache = cache;
	return err;
}

static void close_cache(void)
{
	struct gc_cache *cache = world.cache;

	world.cache = NULL;
	gc_close(cache);
	check(gc_runtime_allocations() == allocations_at_boot, "%zu allocations outlive gc_close()",
	      gc_runtime_allocations() - allocations_at_boot);
}

static u32 cache_number(void)
{
	return get_unaligned_le32(world.super.uuid);
}

static void open_cache(void)
{
	struct gc_report report;

	for (;;) {
		u32 before = troubles();
		enum gc_error err = try_open(&report);

		if (!err)
			break;
		if (host.creating && (err == GC_NOT_A_CACHE || err == GC_SUPER_DAMAGED))
			create();
		else
			put_up_with(err, before);
	}
	world.super = report.super;
	world.trusts_hits |= !gc_setting(&world.super.settings, GC_SET_VERIFY_READS);
	check(cache_number() >= host.oldest && cache_number() <= host.latest,
	      "cache %u is back, after cache %u was made", cache_number(), host.oldest);
	audit_opened(&report, cache_number() != host.loaded);
	check(!host.origin_whole || !audit_count(GC_DIRTY),
	      "dirty data, after a mode other than back was shown");
}

static enum gc_error try_start(void)
{
	bool must_refuse = world.origin_changed && audit_count(GC_DIRTY) && !host.change_accepted;
	enum gc_error err = gc_start(world.cache, false);

	check(err || !must_refuse, "dirty data is laid over a changed origin unasked");
	if (err != GC_ORIGIN_CHANGED || !world.origin_changed || !audit_count(GC_DIRTY))
		return err;
	host.change_accepted = true;
	world_aim_cut(2, 200);
	return gc_start(world.cache, true);
}

static void start_cache(void)
{
	struct gc_status status;
	enum gc_error err;

	activity = TALLY_CUTS_IN_RECOVERY;
	do {
		u32 before = troubles();

		operator_calls();
		err = try_start();
		operator_returns();
		get_status(&status);
		if (err)
			put_up_with(err, before);
		if (err && status.state != GC_STATE_OK) {
			/* Device mapper lets a resume be tried again. That must do no harm. */
			check(gc_start(world.cache, false), "a cache starts on an SSD that failed");
			pull_the_plug();
		}
	} while (err);
	world.was_write_back |= status.mode == GC_MODE_BACK;
	activity = TALLY_CUTS;
}

static void load_cache(void)
{
	if (world.retired || !host.latest) {
		create();
		world.retired = false;
	}
	open_cache();
	if (one_in(20)) {
		u32 before = troubles();
		enum gc_error err = gc_repair(world.cache);

		if (err)
			put_up_with(err, before);
	}
	start_cache();
	audit_started(!world.recovered, cache_number() != host.loaded && host.abandoned);
	host.loaded = host.oldest = cache_number();
	host.creating = host.abandoned = host.origin_whole = false;
	host.mirrors_whole = !faults_on(GC_SSD) && !host.half_repaired;
	world.mirror_damaged = world.origin_changed = host.change_accepted = false;
	world.recovered = true;
}

static enum gc_state state(void)
{
	struct gc_status status;

	get_status(&status);
	return status.state;
}

static void stop_cache(void)
{
	u32 began, origin_faults = faults_on(GC_ORIGIN);

	load_pause();
	began = tick();
	activity = TALLY_CUTS_IN_STOP;
	narrate("stop");
	world_aim_cut(8, 100);
	operator_calls();
	gc_stop(world.cache);
	operator_returns();
	audit_stopped();
	if (state() != GC_STATE_SSD_FAILED && faults_on(GC_ORIGIN) == origin_faults)
		oracle_flushed(began);
}

static void suspend_and_resume(void)
{
	stop_cache();
	if (one_in(2))
		world_grow_origin();
	start_cache();
	audit_started(false, false);
}

/* Whatever was not flushed may be gone when a cache is loaded again, as after a crash. */
static void remove_cache(void)
{
	stop_cache();
	close_cache();
	oracle_crash();
	world.recovered = false;
}

static void reload(void)
{
	remove_cache();
	if (one_in(4))
		world_grow_origin();
	load_cache();
}

static void replace_cache(void)
{
	remove_cache();
	host.abandoned = true;
	create();
	world.retired = false;
	load_cache();
}

/* True if the drain has left nothing dirty. */
static bool drain(void)
{
	u64 deadline = world.idle_ms + DRAIN_LIMIT_MS;
	struct gc_status status;

	activity = TALLY_CUTS_IN_DRAIN;
	gc_pause_writeback(world.cache, false);
	if (one_in(2))
		load_pause();
	if (send_message("drain"))
		return false;
	for (u32 polls = 0;; polls++) {
		get_status(&status);
		if (!status.stat[GC_DRAINING] || status.state != GC_STATE_OK)
			break;
		check(world.idle_ms < deadline, "the drain does not end");
		if (polls == 3)
			world_calm();
		if (load_running())
			load_wait(4);
		else
			sleep_ms(500);
		check(polls < 2000, "the drain does not end under load");
	}
	activity = TALLY_CUTS;
	check(load_running() || status.state != GC_STATE_OK ||
		      status.stat[GC_DIRTY_BYTES] == status.stat[GC_LOST_BYTES],
	      "the drain leaves dirty data");
	return !load_running() && !status.stat[GC_DIRTY_BYTES];
}

/* Writes go to the origin during a drain, so this has neighbours in flight to both devices. */
static void toggle_drain(void)
{
	for (u32 left = random_magnitude(30); left; left--) {
		send_message(left % 2 ? "stop_drain" : "drain");
		load_wait(1);
	}
}

static void detach(void)
{
	if (!drain() || !send_commit())
		return;
	stop_cache();
	host.origin_whole = state() == GC_STATE_OK;
	close_cache();
	pull_the_plug();
}

/* Promise 3: what a commit, or half a minute, has made durable is there after the cut. */
static void settle_and_cut(void)
{
	u32 evictions;

	load_pause();
	if (troubles())
		return;
	world_calm();
	sleep_ms(1000);
	if (troubles())
		return;
	evictions = world.evictions;
	audit_settling();
	if (one_in(8))
		sleep_ms(FILLS_DURABLE_MS);
	else
		send_commit();
	if (!troubles() && world.evictions == evictions)
		audit_settled();
	pull_the_plug();
}

static void interfere(void)
{
	u32 choice = random_below(100);

	if (world.starved && one_in(2))
		toggle_drain();
	else if (choice < 64)
		send_random_message();
	else if (choice < 66)
		gc_pause_writeback(world.cache, one_in(2));
	else if (choice < 74)
		sleep_ms(random_magnitude(4000));
	else if (choice < 80)
		load_pause();
	else if (choice < 83)
		load_read_everything();
	else if (choice < 88)
		suspend_and_resume();
	else if (choice < 91)
		reload();
	else if (choice < 95)
		detach();
	else if (choice < 99)
		settle_and_cut();
	else
		replace_cache();
}

static void operate(void *unused __maybe_unused)
{
	u32 patience = RANDOM_OF(4, 16, 64, 256) * (world.large ? 8 : 1);

	load_cache();
	/* Before any commit has vouched for what recovery found. */
	if (one_in(12))
		reload();
	/* Without writeback, extents and blocks run out all the time. */
	gc_pause_writeback(world.cache, one_in(world.starved ? 1 : 20));
	for (;;) {
		load_resume();
		load_wait(random_between(1, patience));
		if (one_in(4))
			audit_running();
		interfere();
	}
}

void operator_hire(void)
{
	memset(&host, 0, sizeof(host));
}

void operator_boot(void)
{
	if (host.origin_whole)
		audit_bare_origin("the bare origin after a cut");
	interrupt_repair();
	if (world.faulty && host.mirrors_whole && !host.creating && one_in(8)) {
		world_damage_mirror();
		host.mirrors_whole = false;
	}
	if (world.faulty && world.super.checksum_table && one_in(40))
		corruption_damage_table();
	if (world.faulty && host.loaded && !host.creating && one_in(6))
		flights_spoil_latest_data();
	/* After a failed write to the head, the fingerprint has a blind spot. */
	if (!world.faulty && host.loaded && host.loaded == host.latest && one_in(40))
		world_use_bare_origin();
	if (one_in(20))
		world_grow_origin();
	calling = world.recovered = false;
	activity = TALLY_CUTS_IN_RECOVERY;
	allocations_at_boot = gc_runtime_allocations();
	start_thread("operator", operate, NULL);
}

void operator_interrupted(bool power_cut)
{
	struct gc_status status;

	tally[TALLY_CUTS] += power_cut;
	tally[TALLY_CUTS_ON_MIRRORED_SSD] += power_cut && is_mirrored(GC_SSD);
	tally[TALLY_CUTS_ON_MIRRORED_ORIGIN] += power_cut && is_mirrored(GC_ORIGIN);
	tally[TALLY_RESTARTS] += !power_cut;
	if (activity != TALLY_CUTS)
		tally[activity] += power_cut;
	/* A failed write may have left one mirror without what the other has. */
	host.mirrors_whole &= !world.faults[GC_SSD][GC_WRITE];
	if (!world.cache || !world.recovered)
		return;
	get_status(&status);
	tally[TALLY_SSD_FAILURES] += status.state != GC_STATE_OK;
	host.origin_whole |= status.mode != GC_MODE_BACK && !world.retired;
}
