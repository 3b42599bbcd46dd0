// SPDX-License-Identifier: GPL-2.0
/*
 * Transfers in flight. Each takes effect sector by sector, in any order, at any time between its
 * submission and its completion, and uses the memory as it is at that time.
 */
#include "sim.h"

#define MAX_FLIGHTS 4096
#define INTERRUPT_THREADS 2
#define LATEST_WRITES 6

struct flight {
	struct gc_io io;
	struct gc_completion *completion; /* NULL for a remapped request */
	u32 submitted;
	u64 stalled_until;
	u32 leg; /* that is read, or written first */
	u32 rounds; /* through the sectors: one for each leg that is served in its own time */
	u32 next, stride; /* the order of the sectors, which are numbered through all rounds */
	u32 left; /* sectors to move; a failing I/O moves only some */
	int error;
	struct list_head link;
	void *blocks[GC_BOUNDARY_BLOCKS + 1];
};

static struct flight pool[MAX_FLIGHTS];
static struct flight *moving[MAX_FLIGHTS], *spare[MAX_FLIGHTS];
static u32 pool_used, moving_count, spare_count;
static u32 latest_data[LATEST_WRITES], data_writes; /* their first sectors on the SSD */
static struct list_head finished;
static struct gc_event interrupts[INTERRUPT_THREADS];

static const char *const dev_name[] = { "ssd", "origin" };
static const char *const op_name[] = { "read", "write", "flush", "discard" };

static bool within(const struct gc_io *io, u64 block, u64 blocks)
{
	return io->sector >= block * GC_BLOCK_SECTORS &&
	       io->sector + io->sectors <= (block + blocks) * GC_BLOCK_SECTORS;
}

static bool in_data_area(const struct gc_io *io)
{
	const struct gc_area *data = &world.super.layout.area[GC_AREA_DATA];

	return within(io, data->start, data->blocks);
}

static void check_range(const struct gc_io *io)
{
	const struct gc_disks *disks = &world.backend.disks;
	bool ssd = io->dev == GC_SSD;
	u32 unit = (ssd ? disks->ssd_sector_size : disks->origin_sector_size) / GC_SECTOR_SIZE;

	check(io->sectors, "an empty I/O");
	check(io->sector % unit == 0 && io->sectors % unit == 0,
	      "an I/O that is not aligned to the %s's sectors", dev_name[io->dev]);
	check(io->sector + io->sectors <= (ssd ? disks->ssd_sectors : disks->origin_sectors),
	      "an I/O beyond the end of the %s", dev_name[io->dev]);
}

static void check_legal(const struct gc_io *io)
{
	bool ssd = io->dev == GC_SSD;

	check(!world.opening || (ssd && io->op == GC_READ),
	      "gc_open() does more than read the SSD");
	check(ssd || io->op == GC_READ || !(world.super.flags & GC_SUPER_READ_ONLY_ORIGIN),
	      "a read-only origin gets a %s", op_name[io->op]);
	if (io->op == GC_FLUSH)
		return;
	check_range(io);
	if (io->op == GC_DISCARD) {
		check(ssd || world.backend.disks.origin_discards, "the origin takes no discards");
		return;
	}
	check(io->sectors <= GC_BOUNDARY_SECTORS, "an I/O of more than 1 MiB");
	if (ssd && !io->blocks) {
		check(!io->request->needs_bounce, "the SSD gets a buffer that it cannot take");
		check(in_data_area(io), "user data outside the data area");
	}
}

static bool hits_bad_sector(const struct gc_io *io)
{
	for (u32 i = 0; i < io->sectors; i++)
		if (*mirror_unreadable(&world.disk[GC_SSD], io->sector + i))
			return true;
	return false;
}

static bool reads_damaged_mirror(const struct gc_io *io)
{
	return io->dev == GC_SSD && io->op == GC_READ && !in_data_area(io) && !world.down[GC_SSD] &&
	       !world.weather.fault_odds[GC_SSD][GC_READ];
}

static bool fails(const struct gc_io *io)
{
	u32 odds = world.weather.fault_odds[io->dev][io->op];

	if (!world.faulty)
		return false;
	if (world.down[io->dev])
		return true;
	if (io->dev != GC_SSD || io->op == GC_FLUSH)
		return one_in(odds);
	if (io->op != GC_READ)
		return one_in(in_data_area(io) ? odds : world.weather.metadata_fault_odds);
	if (!one_in(odds) || (world.mirror_damaged && !in_data_area(io)))
		return hits_bad_sector(io);
	if (in_data_area(io) && one_in(2))
		*mirror_unreadable(&world.disk[GC_SSD], io->sector) = true;
	return true;
}

static void move_on_leg(const struct flight *flight, struct disk *disk, u32 index)
{
	const struct gc_io *io = &flight->io;
	u32 sector = io->sector + index;
	void *memory;

	if (io->op == GC_DISCARD) {
		disk_land(disk, flight->submitted, sector, 0);
		return;
	}
	memory = gc_io_sector(io, index);
	if (io->op == GC_WRITE)
		disk_land(disk, flight->submitted, sector, cell_from_bytes(memory));
	else if (flight->error)
		cell_to_buffer(cell_tag(flight->submitted, sector + 1), memory);
	else
		(io->blocks ? cell_to_bytes : cell_to_buffer)(corruption_read(io, disk, sector),
							      memory);
}

static void move_sector(const struct flight *flight, u32 number)
{
	const struct gc_io *io = &flight->io;
	struct mirror *mirror = &world.disk[io->dev];
	u32 round = number >= io->sectors, index = number - round * io->sectors;

	if (io->op == GC_READ)
		tally[TALLY_READS_OF_DIFFERING_LEGS] +=
			mirror->leg[0].sector[io->sector + index].current !=
			mirror->leg[mirror->legs - 1].sector[io->sector + index].current;
	if (io->op == GC_READ || flight->rounds > 1) {
		move_on_leg(flight, &mirror->leg[flight->leg ^ round], index);
		return;
	}
	for_each_leg(disk, mirror)
		move_on_leg(flight, disk, index);
}

static void move(struct flight *flight, u32 sectors)
{
	for (flight->left -= sectors; sectors; sectors--) {
		move_sector(flight, flight->next);
		flight->next += flight->stride;
		if (flight->next >= flight->rounds * flight->io.sectors)
			flight->next -= flight->rounds * flight->io.sectors;
	}
}

static void take_effect(const struct flight *flight)
{
	const struct gc_io *io = &flight->io;
	struct mirror *mirror = &world.disk[io->dev];
	bool cached = io->dev != GC_SSD || world.backend.disks.ssd_volatile;

	if (io->op == GC_FLUSH && !flight->error)
		mirror_flush(mirror, flight->submitted);
	if (io->op == GC_WRITE || io->op == GC_DISCARD)
		for_each_leg(disk, mirror)
			disk_write_ended(disk, flight->submitted, tick(),
					 !cached || (io->fua && !flight->error));
	/* Damage to one mirror is no excuse for anything. */
	if (flight->error && !reads_damaged_mirror(io)) {
		world.faults[io->dev][io->op]++;
		tally[TALLY_FAULTS]++;
	}
}

static void complete(struct flight *flight)
{
	const struct gc_io *io = &flight->io;

	narrate("  io %u %s", flight->submitted, flight->error ? "FAILS" : "ends");
	take_effect(flight);
	if (flight->completion)
		gc_io_done(flight->completion, io->dev, io->op, flight->error);
	else
		load_remap_ended(container_of(io->request, struct gc_user_request, core),
				 flight->error);
	spare[spare_count++] = flight;
}

static void take_interrupts(void *event)
{
	for (;;) {
		while (!list_empty(&finished)) {
			struct flight *flight = list_first_entry(&finished, struct flight, link);

			list_del(&flight->link);
			complete(flight);
		}
		gc_event_wait(event);
	}
}

static struct flight *new_flight(void)
{
	check(pool_used < MAX_FLIGHTS, "too many I/Os in flight");
	return spare_count ? spare[--spare_count] : &pool[pool_used++];
}

static void keep_io(struct flight *flight, const struct gc_io *io)
{
	u32 offset = io->offset % GC_BLOCK_SECTORS;

	flight->io = *io;
	if (io->op == GC_FLUSH)
		flight->io.sectors = 0;
	if (!io->blocks)
		return;
	memcpy(flight->blocks, io->blocks + io->offset / GC_BLOCK_SECTORS,
	       DIV_ROUND_UP(offset + flight->io.sectors, GC_BLOCK_SECTORS) * sizeof(void *));
	flight->io.blocks = flight->blocks;
	flight->io.offset = offset;
}

static void plan(struct flight *flight)
{
	const u32 prime = 65537; /* larger than any I/O, so its stride meets every sector */
	u32 legs = world.disk[flight->io.dev].legs, sectors;

	flight->submitted = tick();
	flight->error = fails(&flight->io) ? -EIO : 0;
	flight->stalled_until = world.steps;
	if (one_in(world.weather.stall_odds))
		flight->stalled_until += random_magnitude(world.large ? 10000 : 1000);
	flight->leg = random_below(legs);
	/* md drops a leg on which a write fails, so a failure leaves no two legs that differ. */
	flight->rounds = flight->io.op == GC_WRITE && !flight->error ? legs : 1;
	sectors = flight->rounds * flight->io.sectors;
	flight->left = sectors;
	if (!sectors)
		return;
	if (flight->error || flight->io.op == GC_DISCARD)
		flight->left = RANDOM_OF(0, sectors, random_below(sectors));
	flight->next = RANDOM_OF(0, random_below(sectors));
	flight->stride = RANDOM_OF(1, 1, sectors - 1, prime % sectors);
}

static void launch(const struct gc_io *io, struct gc_completion *completion)
{
	struct flight *flight = new_flight();

	check_legal(io);
	keep_io(flight, io);
	flight->completion = completion;
	plan(flight);
	if (io->dev == GC_SSD && io->op == GC_READ && in_data_area(io))
		corruption_strike(io);
	world.table_damaged |= flight->error && io->dev == GC_SSD && world.opening;
	if (io->dev == GC_SSD && io->op == GC_WRITE && in_data_area(io))
		latest_data[data_writes++ % LATEST_WRITES] = io->sector;
	narrate("  io %u: %s %s%s %llu+%u%s", flight->submitted, dev_name[io->dev], op_name[io->op],
		io->fua ? " FUA" : "", io->sector, io->sectors, completion ? "" : " (remapped)");
	if (!one_in(world.weather.immediate_odds)) {
		moving[moving_count++] = flight;
		return;
	}
	move(flight, flight->left);
	complete(flight);
}

void flight_from_core(struct gc_backend *backend __maybe_unused, const struct gc_io *io,
		      struct gc_completion *completion)
{
	launch(io, completion);
}

void flight_from_remap(struct gc_user_request *request)
{
	struct gc_io io = {
		.dev = request->core.dev,
		.op = request->core.op,
		.sector = request->core.dev_sector,
		.sectors = request->accepted,
		.request = &request->core,
	};

	launch(&io, NULL);
}

bool flights_step(bool urgent)
{
	struct flight *flight;
	u32 index;

	if (!moving_count)
		return false;
	index = random_below(moving_count);
	for (u32 i = 0; urgent && i < moving_count; i++)
		if (moving[index]->stalled_until > world.steps &&
		    moving[i]->stalled_until < moving[index]->stalled_until)
			index = i;
	flight = moving[index];
	if (!urgent && flight->stalled_until > world.steps)
		return false;
	if (flight->left && one_in(3)) {
		move(flight, RANDOM_OF(flight->left, random_between(1, flight->left)));
		return true;
	}
	move(flight, flight->left);
	moving[index] = moving[--moving_count];
	if (one_in(2)) {
		complete(flight);
		return true;
	}
	list_add_tail(&flight->link, &finished);
	gc_event_signal(&interrupts[random_below(INTERRUPT_THREADS)]);
	return true;
}

bool flights_use(const struct gc_request *request)
{
	for (u32 i = 0; i < moving_count; i++)
		if (!moving[i]->io.blocks && moving[i]->io.request == request)
			return true;
	return false;
}

void flights_spoil_latest_data(void)
{
	for (u32 i = 0; i < LATEST_WRITES && i < data_writes; i++)
		if (one_in(3))
			*mirror_unreadable(&world.disk[GC_SSD], latest_data[i]) = true;
}

void flights_boot(void)
{
	data_writes = pool_used = moving_count = spare_count = 0;
	INIT_LIST_HEAD(&finished);
	for (unsigned int i = 0; i < INTERRUPT_THREADS; i++) {
		gc_event_init(&interrupts[i]);
		start_thread("interrupt", take_interrupts, &interrupts[i]);
	}
}
