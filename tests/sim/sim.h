/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A deterministic power-cut simulator for the cache's core. See docs/internals/testing.md.
 *
 * A seed makes a world: two devices and a cache on them. The world boots many times. In each boot
 * an operator (operator.c) loads the cache and sends it messages, users (load.c) send requests,
 * and the scheduler (main.c) interleaves them with the core's threads and the I/Os in flight
 * (flight.c) until it cuts the power. The oracle and the audits (audit.c) judge what they see.
 */
#ifndef SIM_H
#define SIM_H

#include <stdio.h>
#include <stdlib.h>

#include "mirror.h"
#include "random.h"
#include "runtime.h"
#include "gpucache.h"

#define NEVER 0xffffffffu
#define MAX_ORIGIN_BLOCKS 4000u

/* What is drawn anew for each boot. Odds are "one in", and 0 is never. */
struct weather {
	u32 preempt_odds, allocation_odds, stall_odds, immediate_odds, clock_odds;
	u32 thread_bias;
	u32 io_sixteenths; /* how often an I/O moves although a thread could */
	u32 fault_odds[GC_DEV_COUNT][GC_OP_COUNT];
	u32 metadata_fault_odds;
	u32 corruption_odds; /* at each read of data from the SSD */
	u32 outage_odds[GC_DEV_COUNT]; /* at each step: the SSD dies, the origin goes or returns */
};

struct world {
	struct gc_backend backend;
	struct mirror disk[GC_DEV_COUNT];
	struct gc_super super; /* of the cache that was formatted or opened last */
	struct gc_cache *cache; /* while it is open */
	bool recovered; /* it has been started since it was opened */
	struct weather weather;
	bool faulty, discards;
	bool starved; /* of extents */
	bool streams; /* some readers go through the volume in order */
	bool large; /* enough extents to fill a batch, and for a checkpoint to span many commits */
	bool mirror_damaged; /* and not repaired yet, so the other must stay readable */
	bool origin_changed; /* behind the back of the cache, which has not started since */
	bool upgraded; /* it may have data from before it had checksums */
	bool table_damaged; /* some of its checksums may be missing */
	bool retired; /* the host has recorded that the cache must not be loaded again */
	u32 clock; /* orders events */
	u32 boot;
	u64 steps, cut_at;
	u64 idle_ms; /* time in which nothing else could happen */

	/* These count from the boot. */
	bool down[GC_DEV_COUNT];
	u32 faults[GC_DEV_COUNT][GC_OP_COUNT];
	u32 failed_allocations;
	u32 evictions;
	u32 lies; /* sectors that the SSD has returned wrong */
	bool trusts_hits; /* some may not be verified */
	u32 retired_at; /* when the retire message returned */
	bool was_write_back, started_with_loss, ran_out_of_extents;
	bool opening; /* gc_open() runs, which may only read the SSD */
	bool inspecting; /* the simulator looks at the cache, so nothing may move */
};

enum tally {
	TALLY_CUTS,
	TALLY_CUTS_IN_CREATE,
	TALLY_CUTS_IN_RECOVERY,
	TALLY_CUTS_IN_DRAIN,
	TALLY_CUTS_IN_STOP,
	TALLY_CUTS_ON_MIRRORED_SSD,
	TALLY_CUTS_ON_MIRRORED_ORIGIN,
	TALLY_RESTARTS,
	TALLY_RECOVERIES,
	TALLY_REQUESTS,
	TALLY_FAILED_REQUESTS,
	TALLY_CHANGED_BUFFERS,
	TALLY_READS_OF_DIFFERING_LEGS,
	TALLY_MESSAGES,
	TALLY_FAULTS,
	TALLY_CORRUPT_READS,
	TALLY_UPGRADES,
	TALLY_DAMAGED_TABLES,
	TALLY_CHECKSUM_CHECKS,
	TALLY_DAMAGED_MIRRORS,
	TALLY_ORIGIN_CHANGES,
	TALLY_SSD_FAILURES,
	TALLY_RETIREMENTS,
	TALLY_RECOVERIES_WITH_LOSS,
	TALLY_EVICTIONS,
	TALLY_LOG_WRAPS,
	TALLY_BARE_ORIGIN_CHECKS,
	TALLY_WARMTH_CHECKS,
	TALLY_COUNT,
};

extern struct world world;
extern u64 tally[TALLY_COUNT];
extern bool verbose;

__attribute__((noreturn)) __printf(1, 2) void fail(const char *format, ...);
__printf(1, 2) void print_event(const char *format, ...);

#define check(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))
#define narrate(...) (verbose ? print_event(__VA_ARGS__) : (void)0)

static inline u32 tick(void)
{
	return ++world.clock;
}

static inline u32 volume_sectors(void)
{
	return world.backend.disks.origin_sectors;
}

static inline bool is_mirrored(enum gc_dev dev)
{
	return world.disk[dev].legs > 1;
}

/* world.c */
void world_create(void);
void world_destroy(void);
void world_boot(void);
void world_draw_cache(struct gc_super *super);
void world_grow_origin(void);
void world_reshape(void);
void world_damage_mirror(void);
void world_use_bare_origin(void);
void world_calm(void);
/* With these odds, the boot ends within about so many steps. */
void world_aim_cut(u32 odds, u32 steps);
u32 faults_on(enum gc_dev dev);
/* I/O errors and failed allocations since the boot. */
u32 troubles(void);
void start_thread(const char *name, void (*run)(void *arg), void *arg);
void get_status(struct gc_status *status);

/* flight.c */
void flights_boot(void);
void flight_from_core(struct gc_backend *backend, const struct gc_io *io,
		      struct gc_completion *completion);
void flight_from_remap(struct gc_user_request *request);
/* Moves one I/O on. A stalled one moves only if @urgent. False if none did. */
bool flights_step(bool urgent);
/* Before flights_boot(): some of the data that the last boot wrote last cannot be read. */
void flights_spoil_latest_data(void);
bool flights_use(const struct gc_request *request);

/* corruption.c */
/* Some of what this read from the SSD covers may have rotted. */
void corruption_strike(const struct gc_io *io);
/* What it gets of this sector. */
cell_t corruption_read(const struct gc_io *io, const struct disk *leg, u32 sector);
void corruption_damage_table(void);
/* After a start: each cached block has the checksum of what the SSD holds. */
bool corruption_took_checksum(u32 ssd_block);
void corruption_before_resync(void);
void corruption_audit_block(u32 ssd_block);
/* The cache has counted no checksum error without a cause. */
void corruption_audit_count(const struct gc_status *status);

/* load.c */
void load_boot(void);
void load_resume(void);
bool load_running(void);
/* The users start nothing more in this boot. */
void load_hold(void);
/* Returns when no request is in flight. */
void load_pause(void);
void load_read_everything(void);
/* Waits until so many more requests have ended. */
void load_wait(u32 requests);
void load_remap_ended(struct gc_user_request *request, int error);
void load_change_a_buffer(void);
/* The world's idle_ms when the oldest request in flight began, if there is one. */
bool load_waiting_since(u64 *idle_ms);

/* operator.c */
void operator_hire(void);
void operator_boot(void);
/* Counts the cut under what the operator was doing. */
void operator_interrupted(bool power_cut);
/* As load_waiting_since(), for a call into the core. */
bool operator_waiting_since(u64 *idle_ms);
void operator_calls(void);
void operator_returns(void);

/* messages.c */
/* Fails the run if the message is refused for no good reason. */
__printf(1, 2) int send_message(const char *format, ...);
void send_random_message(void);
/* True if everything is durable. */
bool send_commit(void);

/* monitor.c */
void monitor_boot(void);
void monitor_notify(struct gc_backend *backend);

/* audit.c */
void audit_new_world(void);
void audit_written(u32 sector, u32 sectors);
bool audit_may_be_dirty(u32 sector, u32 sectors);
void audit_opened(const struct gc_report *report, bool new_cache);
/* Of the blocks that were cached at the last audit, those that have all these flags. */
u32 audit_count(u32 flags);
void audit_started(bool first_since_boot, bool adopt);
void audit_running(void);
void audit_stopped(void);
/* Calls gc_remap_done(). */
bool audit_remap_done(struct gc_request *request, int error);
void audit_bare_origin(const char *why);
/* With no request in flight: what is cached now will be durable by audit_settled(). */
void audit_settling(void);
void audit_settled(void);
void audit_unsettled(void);

#endif
