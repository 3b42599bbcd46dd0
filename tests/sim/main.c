// SPDX-License-Identifier: GPL-2.0
/* The scheduler, the power switch and the command line. */
#include <getopt.h>
#include <signal.h>
#include <unistd.h>

#include "oracle.h"
#include "request/state.h"
#include "sim.h"

#define CUTS_PER_SEED 50u
/* Writes may wait 30 s for a retire message, and a slow origin is retried now and then. */
#define STUCK_MS 100000u
#define PROMPT_MS 200u
#define STUCK_STEPS 500000u

u64 random_state;
u64 tally[TALLY_COUNT];
bool verbose;

static const char *const tally_name[TALLY_COUNT] = {
	[TALLY_CUTS] = "power cuts",
	[TALLY_CUTS_IN_CREATE] = "  during create",
	[TALLY_CUTS_IN_RECOVERY] = "  during recovery",
	[TALLY_CUTS_IN_DRAIN] = "  during a drain",
	[TALLY_CUTS_IN_STOP] = "  during a stop",
	[TALLY_CUTS_ON_MIRRORED_SSD] = "  with a mirror as the SSD",
	[TALLY_CUTS_ON_MIRRORED_ORIGIN] = "  with a mirror as the origin",
	[TALLY_RESTARTS] = "restarts without power loss",
	[TALLY_RECOVERIES] = "recoveries with every sector checked",
	[TALLY_REQUESTS] = "requests",
	[TALLY_FAILED_REQUESTS] = "  that failed, with cause",
	[TALLY_CHANGED_BUFFERS] = "buffers changed in flight",
	[TALLY_READS_OF_DIFFERING_LEGS] = "sectors read where two legs differ",
	[TALLY_MESSAGES] = "messages",
	[TALLY_FAULTS] = "I/O errors",
	[TALLY_CORRUPT_READS] = "sectors that the SSD returned wrong",
	[TALLY_UPGRADES] = "upgrades to checksums",
	[TALLY_DAMAGED_TABLES] = "damaged tables of checksums",
	[TALLY_CHECKSUM_CHECKS] = "blocks whose checksum was checked",
	[TALLY_DAMAGED_MIRRORS] = "damaged mirrors",
	[TALLY_ORIGIN_CHANGES] = "origins used without their cache",
	[TALLY_SSD_FAILURES] = "SSD failures",
	[TALLY_RETIREMENTS] = "retirements",
	[TALLY_RECOVERIES_WITH_LOSS] = "recoveries with lost extents",
	[TALLY_EVICTIONS] = "evictions",
	[TALLY_LOG_WRAPS] = "log wraps",
	[TALLY_BARE_ORIGIN_CHECKS] = "checks of the bare origin",
	[TALLY_WARMTH_CHECKS] = "checks of warmth",
};

static u64 seed;
static char replay_hint[96];

void print_event(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fprintf(stderr, "%7llu ", gc_env_now_ms() % 10000000);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
}

void fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fprintf(stderr, "FAILED in boot %u: ", world.boot);
	vfprintf(stderr, format, arguments);
	fprintf(stderr, "\n%s", replay_hint);
	va_end(arguments);
	_exit(EXIT_FAILURE);
}

static void crashed(int number)
{
	if (write(STDERR_FILENO, replay_hint, strlen(replay_hint)) < 0)
		_exit(EXIT_FAILURE);
	signal(number, SIG_DFL);
	raise(number);
}

/* A bias starves the first or the last threads, which is what opens narrow windows. */
static unsigned int choose_thread(unsigned int count)
{
	if (world.inspecting)
		return 0; /* the operator, who has only yielded */
	if (!world.weather.thread_bias || one_in(8))
		return random_below(count);
	return world.weather.thread_bias == 1 ? 0 : count - 1;
}

static bool preempt(void)
{
	return !world.inspecting && one_in(world.weather.preempt_odds);
}

/* More than there are sweeps. */
static void *choose_cgroup(void)
{
	static char cgroups[GC_SWEEPS + 2];

	return one_in(2) ? NULL : &cgroups[random_below(sizeof(cgroups))];
}

static bool fail_allocation(void)
{
	if (world.inspecting || !one_in(world.weather.allocation_odds))
		return false;
	world.failed_allocations++;
	return true;
}

static void trace(enum gc_trace_event event, u64 sector, u32 sectors)
{
	static const char *const name[] = { "hit", "miss", "fill", "evict", "commit", "writeback" };
	u64 log_pages = world.super.layout.area[GC_AREA_LOG_A].blocks;

	narrate(" %s %llu+%u", name[event], sector, sectors);
	if (event == GC_TRACE_EVICT) {
		world.evictions++;
		audit_unsettled();
		tally[TALLY_EVICTIONS]++;
	}
	if (event == GC_TRACE_COMMIT)
		tally[TALLY_LOG_WRAPS] += sector % log_pages + sectors >= log_pages;
}

/* Without trouble, nothing may wait for a periodic timer: that would hide a lost wakeup. */
static void let_time_pass(void)
{
	u32 limit = troubles() ? STUCK_MS : PROMPT_MS, ms = RANDOM_OF(20, 200, 500);
	u64 request, call;

	if ((load_waiting_since(&request) | operator_waiting_since(&call)) && !troubles())
		ms = 10;
	check(world.idle_ms - request < limit, "a request is stuck");
	check(world.idle_ms - call < limit, "a call into the core is stuck");
	world.idle_ms += ms;
	gc_runtime_advance(ms);
}

static void change_weather(void)
{
	const struct weather *weather = &world.weather;

	if (one_in(weather->clock_odds))
		gc_runtime_advance(random_magnitude(2000));
	if (one_in(20000))
		world_reshape();
	if (one_in(40))
		load_change_a_buffer();
	if (one_in(weather->outage_odds[GC_SSD]))
		world.down[GC_SSD] = true;
	if (one_in(weather->outage_odds[GC_ORIGIN]))
		world.down[GC_ORIGIN] = !world.down[GC_ORIGIN];
}

static void step(void)
{
	change_weather();
	if (random_below(16) < world.weather.io_sixteenths && flights_step(false))
		return;
	if (!gc_runtime_step() && !flights_step(true))
		let_time_pass();
	while (world.inspecting)
		gc_runtime_step();
}

static void run_boot(void)
{
	world_boot();
	narrate("boot %u", world.boot);
	operator_boot();
	flights_boot();
	load_boot();
	monitor_boot();
	world.cut_at = RANDOM_OF(random_below(150), random_below(600), random_below(600),
				 random_below(2000), random_below(2000), random_below(5000));
	if (world.large)
		world.cut_at *= 4;
	for (; world.steps < world.cut_at; world.steps++)
		step();
	/*
	 * A request that spins instead of sleeping would always be cut short. Now and then, wait.
	 */
	for (u64 since, waits = one_in(20); waits && world.cut_at; world.steps++) {
		load_hold();
		if (!load_waiting_since(&since))
			break;
		check(world.steps < STUCK_STEPS, "a request never ends");
		step();
	}
}

static void end_boot(bool power_cut)
{
	narrate(power_cut ? "POWER CUT" : "RESTART");
	operator_interrupted(power_cut);
	for (enum gc_dev dev = 0; dev < GC_DEV_COUNT; dev++) {
		struct mirror *mirror = &world.disk[dev];

		for_each_leg(disk, mirror) {
			if (power_cut)
				disk_lose_power(disk);
			else
				disk_lose_host(disk, tick());
		}
		if (!one_in(8))
			continue;
		if (mirror == &world.disk[GC_SSD])
			corruption_before_resync();
		mirror_resync(mirror, RANDOM_OF(mirror_sectors(mirror),
						random_below(mirror_sectors(mirror))));
	}
	gc_runtime_reset();
	oracle_crash();
}

static void run_seed(void)
{
	u64 last_cut = tally[TALLY_CUTS] + CUTS_PER_SEED;

	snprintf(replay_hint, sizeof(replay_hint), "replay: sim --seed %llu --cuts 1 --verbose\n",
		 seed);
	/* The clock goes on from seed to seed, so start each at the same point of its low bits. */
	gc_runtime_advance(-(u32)gc_env_now_ms() + 1);
	random_state = seed * 0xd1342543de82ef95ull;
	world_create();
	operator_hire();
	audit_new_world();
	while (tally[TALLY_CUTS] < last_cut) {
		run_boot();
		end_boot(!one_in(6));
	}
	world_destroy();
}

static bool report(bool demand_all)
{
	bool all = true;

	for (enum tally i = 0; i < TALLY_COUNT; i++) {
		printf("%12llu %s\n", tally[i], tally_name[i]);
		all &= tally[i] > 0;
	}
	if (demand_all && !all)
		fprintf(stderr, "FAILED: a kind of event never happened, so nothing checked it\n");
	return all || !demand_all;
}

int main(int argc, char **argv)
{
	static const struct option options[] = { { "seed", required_argument, NULL, 's' },
						 { "cuts", required_argument, NULL, 'c' },
						 { "verbose", no_argument, NULL, 'v' },
						 { 0 } };
	u64 cuts = 20000;
	int option;

	seed = 1;
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		verbose |= option == 'v';
		if (option == 'v' ||
		    (option != '?' && !kstrtoull(optarg, 10, option == 's' ? &seed : &cuts)))
			continue;
		fprintf(stderr, "usage: sim [--seed FIRST] [--cuts AT_LEAST] [--verbose]\n");
		return 2;
	}
	gc_runtime_hooks = (struct gc_runtime_hooks){ .choose_thread = choose_thread,
						      .preempt = preempt,
						      .fail_allocation = fail_allocation,
						      .cgroup = choose_cgroup,
						      .trace = trace,
						      .virtual_time = true };
	signal(SIGABRT, crashed);
	/*
	 * Near 0, all that never happened seems recent, and a first seed would not replay a later.
	 */
	gc_runtime_advance(U32_MAX);
	printf("seeds from %llu, %u cuts each\n", seed, CUTS_PER_SEED);
	fflush(stdout);
	for (; tally[TALLY_CUTS] < cuts; seed++)
		run_seed();
	return report(cuts >= 10000) ? EXIT_SUCCESS : EXIT_FAILURE;
}
