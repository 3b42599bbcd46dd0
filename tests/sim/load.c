// SPDX-License-Identifier: GPL-2.0
/* The users of the volume, and the part of device mapper that cuts their I/O into requests. */
#include <sanitizer/asan_interface.h>

#include "oracle.h"
#include "sim.h"

#define MAX_USERS 3
#define MAX_DEPTH 24
#define MAX_IO_SECTORS (GC_BOUNDARY_SECTORS + 64)
#define HOT_SPOTS 4
#define RECENT_SPANS 3
#define STREAMS 2
#define MAX_CHANGES 2

struct io {
	bool busy;
	enum gc_op op;
	struct span span;
	bool fua, needs_bounce, speculative, idle;
	u32 changes; /* how often its owner wrote to the buffer in flight */
	u32 began;
	u64 began_idle_ms;
	u32 origin_read_faults; /* when it began */
	u32 pending; /* requests, and the submitter */
	int error;
	u8 (*buffer)[GC_SECTOR_SIZE];
};

struct fragment {
	struct gc_user_request request;
	struct io *io;
	unsigned int holders;
	struct list_head link;
};

/* The boot's kind of work. */
static struct {
	u32 depth;
	u32 read_percent;
	u32 flush_odds, fua_odds, discard_odds, odd_odds, hot_odds, neighbour_odds, log_odds,
		think_odds;
	u32 max_blocks;
	u32 hot[HOT_SPOTS];
} habit;

static struct io ios[MAX_DEPTH];
static u8 buffers[MAX_DEPTH][MAX_IO_SECTORS][GC_SECTOR_SIZE] __attribute__((aligned(64)));
static struct gc_event users[MAX_USERS], progress;
static LIST_HEAD(fragments);
static u32 user_count, in_flight, awaited;
static struct span recent[RECENT_SPANS];
static u32 spans_drawn, log_end, stream_ends[STREAMS];
static bool running, held, watched;

static const char *const op_name[] = { "READ", "WRITE", "FLUSH", "DISCARD" };

static u32 sector_unit(void)
{
	return world.backend.disks.origin_sector_size / GC_SECTOR_SIZE;
}

static bool ssd_failed_during(const struct io *io)
{
	struct gc_status status;

	get_status(&status);
	return status.state == GC_STATE_SSD_FAILED ||
	       (status.state == GC_STATE_RETIRED && io->began < world.retired_at);
}

static bool data_was_lost(void)
{
	return world.faults[GC_SSD][GC_READ] || world.started_with_loss;
}

/* Promise 6: trouble with the SSD is the user's only where it took dirty data, or stops commits. */
static bool error_is_due(const struct io *io)
{
	bool dirty = world.faulty && audit_may_be_dirty(io->span.sector, io->span.sectors);
	bool whole_blocks = !((io->span.sector | io->span.sectors) % GC_BLOCK_SECTORS);

	if (io->speculative && world.faults[GC_SSD][GC_READ])
		return true;
	if (io->op == GC_READ)
		return dirty || world.faults[GC_ORIGIN][GC_READ] != io->origin_read_faults;
	if (faults_on(GC_ORIGIN) || ssd_failed_during(io))
		return true;
	/* Splitting a lost extent takes a free one, and no writeback frees any if all are lost. */
	return io->op == GC_WRITE && dirty &&
	       (!whole_blocks || (world.ran_out_of_extents && data_was_lost()));
}

static void judge(struct io *io)
{
	if (io->error) {
		tally[TALLY_FAILED_REQUESTS]++;
		check(error_is_due(io), "%s %u fails with %d, for no good reason", op_name[io->op],
		      io->began, io->error);
	}
	if (io->op == GC_WRITE || io->op == GC_DISCARD)
		oracle_write_ended(io->span, io->began,
				   io->error ? FAILED : (io->fua ? COMPLETED_WITH_FUA : COMPLETED));
	else if (io->op == GC_FLUSH && !io->error)
		oracle_flushed(io->began);
	else if (io->op == GC_READ && !io->error && !io->changes)
		for (u32 i = 0; i < io->span.sectors; i++)
			oracle_read(io->span.sector + i, cell_from_buffer(io->buffer[i]), io->began,
				    "a read");
}

static void update_horizon(void)
{
	u32 oldest = world.clock;

	for (u32 i = 0; i < habit.depth; i++)
		if (ios[i].busy && ios[i].op == GC_READ && ios[i].began < oldest)
			oldest = ios[i].began;
	oracle_set_horizon(oldest);
}

static void put_io(struct io *io)
{
	if (--io->pending)
		return;
	narrate("%s %u %s", op_name[io->op], io->began, io->error ? "FAILS" : "ends");
	update_horizon();
	judge(io);
	io->busy = false;
	in_flight--;
	tally[TALLY_REQUESTS]++;
	if (awaited)
		awaited--;
	if (watched && (running ? !awaited : !in_flight))
		gc_event_signal(&progress);
	if (running)
		gc_event_signal(&users[random_below(user_count)]);
}

static void free_fragment(struct fragment *fragment)
{
	list_del(&fragment->link);
	free(fragment);
}

static void put_fragment(struct fragment *fragment)
{
	if (!--fragment->holders)
		free_fragment(fragment);
}

static void fragment_ended(struct gc_user_request *request, int error)
{
	struct fragment *fragment = container_of(request, struct fragment, request);
	struct io *io = fragment->io;

	check(!flights_use(&request->core), "a request ends while an I/O uses its buffer");
	check(!request->snapshot, "a snapshot outlives its request");
	ASAN_POISON_MEMORY_REGION(&request->core, sizeof(request->core));
	if (error)
		io->error = error;
	put_fragment(fragment);
	put_io(io);
}

void load_remap_ended(struct gc_user_request *request, int error)
{
	if (audit_remap_done(&request->core, error))
		fragment_ended(request, error);
}

static struct fragment *new_fragment(struct io *io, u32 offset, u32 sectors)
{
	struct fragment *fragment = malloc(sizeof(*fragment));
	struct gc_request *core;

	check(fragment, "out of memory");
	memset(fragment, 0xa5, sizeof(*fragment)); /* as a bio's private data, it is not cleared */
	fragment->io = io;
	fragment->holders = 2;
	list_add_tail(&fragment->link, &fragments);
	fragment->request.data =
		io->op == GC_READ || io->op == GC_WRITE ? io->buffer[offset] : NULL;
	fragment->request.accepted = sectors;
	fragment->request.snapshot = NULL;
	fragment->request.done = fragment_ended;
	core = &fragment->request.core;
	core->sector = io->span.sector + offset;
	core->sectors = sectors;
	core->op = io->op;
	core->fua = io->fua;
	core->needs_bounce = io->needs_bounce;
	core->speculative = io->speculative;
	core->idle = io->idle;
	return fragment;
}

/* Returns how many sectors the core accepted. */
static u32 submit_fragment(struct io *io, u32 offset)
{
	u32 to_boundary = GC_BOUNDARY_SECTORS - (io->span.sector + offset) % GC_BOUNDARY_SECTORS;
	u32 left = io->span.sectors - offset;
	u32 sectors = io->op == GC_DISCARD || left < to_boundary ? left : to_boundary;
	struct fragment *fragment = new_fragment(io, offset, sectors);
	u32 accepted;

	io->pending++;
	if (gc_submit(world.cache, &fragment->request.core) == GC_REMAP)
		flight_from_remap(&fragment->request);
	accepted = fragment->request.accepted;
	check(accepted <= sectors && (accepted || !sectors) && accepted % sector_unit() == 0,
	      "the core accepts %u of %u sectors", accepted, sectors);
	put_fragment(fragment);
	return accepted;
}

static void fill_buffer(struct io *io, u32 write)
{
	for (u32 i = 0; i < io->span.sectors; i++)
		cell_to_buffer(cell_tag(write, io->span.sector + i), io->buffer[i]);
}

static void announce(struct io *io)
{
	io->began = tick();
	io->began_idle_ms = world.idle_ms;
	io->origin_read_faults = world.faults[GC_ORIGIN][GC_READ];
	narrate("%s %u: %u+%u%s%s", op_name[io->op], io->began, io->span.sector, io->span.sectors,
		io->fua ? " FUA" : "", io->needs_bounce ? " blockwise" : "");
	if (io->op == GC_READ || io->op == GC_WRITE)
		fill_buffer(io, io->began);
	if (io->op == GC_WRITE)
		audit_written(io->span.sector, io->span.sectors);
	if (io->op == GC_WRITE || io->op == GC_DISCARD)
		oracle_write_began(io->span, io->began,
				   io->op == GC_WRITE ? io->began : UNSPECIFIED);
}

static void submit(enum gc_op op, struct span span)
{
	const struct gc_disks *disks = &world.backend.disks;
	struct io *io = ios;
	u32 offset = 0;

	while (io->busy)
		io++;
	*io = (struct io){ .busy = true, .op = op, .span = span, .pending = 1 };
	io->buffer = buffers[io - ios];
	io->fua = op == GC_WRITE && one_in(habit.fua_odds);
	io->idle = one_in(20);
	io->speculative = op == GC_READ && one_in(10);
	io->needs_bounce = disks->ssd_sector_size > disks->origin_sector_size && one_in(8) &&
			   (op == GC_READ || op == GC_WRITE);
	in_flight++;
	announce(io);
	do
		offset += submit_fragment(io, offset);
	while (offset < span.sectors);
	put_io(io);
}

/* Requests that touch or share an edge make extents merge and split under one another. */
static u32 draw_start(u32 sectors)
{
	struct span other = recent[random_below(RECENT_SPANS)];
	u32 end = other.sector + other.sectors;

	if (one_in(habit.neighbour_odds))
		return RANDOM_OF(end, end, end - sectors, other.sector, other.sector - sectors,
				 other.sector + GC_BLOCK_SECTORS);
	if (one_in(habit.hot_odds))
		return habit.hot[random_below(HOT_SPOTS)] + random_below(48);
	return random_below(volume_sectors());
}

/* A log grows at its end, and rewrites its last block. */
static struct span draw_log_span(void)
{
	u32 blocks = volume_sectors() / GC_BLOCK_SECTORS;

	log_end += !one_in(3);
	return (struct span){ log_end % blocks * GC_BLOCK_SECTORS, GC_BLOCK_SECTORS };
}

static struct span draw_span(void)
{
	u32 unit = one_in(habit.odd_odds) ? sector_unit() : GC_BLOCK_SECTORS;
	u32 most = one_in(world.large ? 2000 : 200) ? MAX_IO_SECTORS :
						      habit.max_blocks * GC_BLOCK_SECTORS;
	struct span span = { .sectors = random_magnitude(most / unit) * unit };

	span.sector = draw_start(span.sectors) % volume_sectors() / unit * unit;
	if (span.sectors > volume_sectors() - span.sector)
		span.sectors = volume_sectors() - span.sector;
	recent[spans_drawn++ % RECENT_SPANS] = span;
	return span;
}

/* Long enough to be prefetched, while other requests fall into what has been. */
static struct span draw_stream_span(void)
{
	u32 *end = &stream_ends[random_below(STREAMS)], unit = RANDOM_OF(sector_unit(), 8, 64);
	struct span span = { *end < volume_sectors() ? *end : 0,
			     random_between(1, 512 / unit) * unit };

	span.sectors = min_t(u32, span.sectors, volume_sectors() - span.sector);
	*end = span.sector + span.sectors;
	recent[spans_drawn++ % RECENT_SPANS] = (struct span){ *end, random_below(600) };
	return span;
}

static void submit_something(void)
{
	if (world.streams && one_in(world.large ? 16 : 3))
		submit(GC_READ, draw_stream_span());
	else if (one_in(habit.flush_odds))
		submit(GC_FLUSH, (struct span){ 0, 0 });
	else if (world.super.flags & GC_SUPER_READ_ONLY_ORIGIN ||
		 random_below(100) < habit.read_percent)
		submit(GC_READ, draw_span());
	else if (one_in(habit.log_odds))
		submit(GC_WRITE, draw_log_span());
	else
		submit(one_in(habit.discard_odds) ? GC_DISCARD : GC_WRITE, draw_span());
}

static void use_volume(void *event)
{
	for (;;) {
		if (!running || held || in_flight >= habit.depth)
			gc_event_wait(event);
		else if (one_in(habit.think_odds))
			gc_event_wait_ms(event, random_magnitude(4000));
		else
			submit_something();
	}
}

/* O_DIRECT lets the owner do this. A write may then store either content, but must stick to it. */
void load_change_a_buffer(void)
{
	struct io *io = &ios[random_below(habit.depth)];
	u32 write;

	if (!io->busy || io->changes == MAX_CHANGES ||
	    (io->op != GC_WRITE && (io->op != GC_READ || !one_in(4))))
		return;
	/* A commit that hashes such a write on a mirror may be dropped; see docs/safety.md. */
	if (is_mirrored(GC_SSD) && !world.backend.disks.ssd_mirrored &&
	    !world.super.layout.checksums)
		return;
	write = tick();
	narrate("the buffer of %s %u changes to %u", op_name[io->op], io->began, write);
	tally[TALLY_CHANGED_BUFFERS]++;
	io->changes++;
	fill_buffer(io, write);
	if (io->op != GC_WRITE)
		return;
	oracle_write_began(io->span, io->began, write);
	if (is_mirrored(GC_SSD) || is_mirrored(GC_ORIGIN))
		oracle_write_wavers(io->span, io->began);
}

void load_resume(void)
{
	audit_unsettled();
	running = true;
	for (u32 i = 0; i < user_count; i++)
		gc_event_signal(&users[i]);
}

bool load_running(void)
{
	return running;
}

void load_hold(void)
{
	held = true;
}

void load_pause(void)
{
	running = false;
	for (watched = true; in_flight;)
		gc_event_wait(&progress);
	watched = false;
}

void load_wait(u32 requests)
{
	awaited = requests;
	for (watched = true; awaited;)
		gc_event_wait(&progress);
	watched = false;
}

void load_read_everything(void)
{
	u32 step = random_between(8, GC_BOUNDARY_BLOCKS) * GC_BLOCK_SECTORS;

	for (u32 sector = 0; sector < volume_sectors(); sector += step) {
		u32 left = volume_sectors() - sector;

		load_pause();
		submit(GC_READ, (struct span){ sector, left < step ? left : step });
	}
	load_pause();
}

bool load_waiting_since(u64 *idle_ms)
{
	*idle_ms = world.idle_ms;
	for (u32 i = 0; i < habit.depth; i++)
		if (ios[i].busy && ios[i].began_idle_ms < *idle_ms)
			*idle_ms = ios[i].began_idle_ms;
	return in_flight;
}

static void draw_habit(void)
{
	habit.depth = RANDOM_OF(1, 2, 3, 4, 6, 8, 12, MAX_DEPTH);
	habit.read_percent = RANDOM_OF(10, 30, 50, 50, 80);
	habit.flush_odds = RANDOM_OF(0, 3, 5, 10, 30);
	habit.fua_odds = RANDOM_OF(0, 0, 2, 10);
	habit.discard_odds = world.discards ? RANDOM_OF(0, 5, 30) : 0;
	habit.odd_odds = RANDOM_OF(0, 2, 6, 20);
	habit.hot_odds = RANDOM_OF(1, 2, 2, 8);
	habit.neighbour_odds = RANDOM_OF(2, 2, 5);
	habit.log_odds = volume_sectors() >= GC_BLOCK_SECTORS && one_in(world.starved ? 2 : 8) ?
				 RANDOM_OF(1, 2) :
				 0;
	habit.think_odds = RANDOM_OF(0, 0, 4, 30);
	habit.max_blocks = RANDOM_OF(1, 1, 3, 3, 7, 15, 63);
	if (world.starved) {
		habit.read_percent = 10;
		habit.max_blocks = RANDOM_OF(3, 7, 15);
	}
	if (world.large) {
		habit.max_blocks = 1;
		habit.hot_odds = 8;
		habit.depth = RANDOM_OF(2, 8, MAX_DEPTH);
	}
	/* The fingerprinted head, a region's edge and the end of the volume are special. */
	for (u32 i = 0; i < HOT_SPOTS; i++)
		habit.hot[i] = RANDOM_OF(
			random_below(volume_sectors()), random_below(volume_sectors()),
			GC_FINGERPRINT_SECTORS - 24, GC_REGION_BLOCKS * GC_BLOCK_SECTORS - 24,
			volume_sectors() > 48 ? volume_sectors() - 48 : 0);
}

void load_boot(void)
{
	while (!list_empty(&fragments))
		free_fragment(list_first_entry(&fragments, struct fragment, link));
	memset(ios, 0, sizeof(ios));
	in_flight = awaited = spans_drawn = 0;
	memset(recent, 0, sizeof(recent));
	memset(stream_ends, 0, sizeof(stream_ends));
	running = held = watched = false;
	log_end = random_below(volume_sectors());
	draw_habit();
	gc_event_init(&progress);
	user_count = random_between(1, MAX_USERS);
	for (u32 i = 0; i < user_count; i++) {
		gc_event_init(&users[i]);
		start_thread("user", use_volume, &users[i]);
	}
}
