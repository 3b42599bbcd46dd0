// SPDX-License-Identifier: GPL-2.0
/* Draws the devices, the cache's geometry and each boot's weather. */
#include "oracle.h"
#include "sim.h"
#include "format/layout.h"

#define SMALL_DATA_BLOCKS 400u
#define LARGE_DATA_BLOCKS 2400u

struct world world;

static void note_warning(struct gc_backend *backend __maybe_unused, const char *message)
{
	world.ran_out_of_extents |= !!strstr(message, "no extent is free");
	narrate("warning: %s", message);
}

static u32 whole_origin_sectors(u32 sectors)
{
	u32 unit = world.backend.disks.origin_sector_size / GC_SECTOR_SIZE;

	return (sectors + unit - 1) / unit * unit;
}

static u32 draw_origin_sectors(void)
{
	u32 blocks = RANDOM_OF(40, 100, 160, 160, 300, 300, 540, 1100);

	if (world.large)
		return MAX_ORIGIN_BLOCKS * GC_BLOCK_SECTORS;
	if (world.streams)
		blocks = RANDOM_OF(540, 800, 1100);
	else if (one_in(40))
		return whole_origin_sectors(random_magnitude(GC_FINGERPRINT_SECTORS + 20));
	return whole_origin_sectors(random_between(blocks * 7, blocks * GC_BLOCK_SECTORS));
}

void world_reshape(void)
{
	u32 blocks = RANDOM_OF(0, 0, 2, 3, 6, 16, 24, 48, 80, 128, 384);

	world.backend.disks.stripe =
		(struct gc_stripe){ blocks, RANDOM_OF(0, random_below(blocks)), !one_in(8) };
}

static void draw_disks(struct gc_disks *disks)
{
	u32 data = world.large ? LARGE_DATA_BLOCKS : SMALL_DATA_BLOCKS;
	struct gc_layout largest;

	gc_layout_exact(data, data, 1, &largest);
	disks->ssd_sectors = largest.ssd_blocks * GC_BLOCK_SECTORS;
	disks->ssd_sector_size = RANDOM_OF(512, 512, 4096);
	disks->origin_sector_size = RANDOM_OF(512, 512, 4096);
	disks->origin_sectors = draw_origin_sectors();
	world_reshape();
	disks->ssd_volatile = !one_in(8);
	disks->origin_discards = !one_in(3);
}

void world_create(void)
{
	struct gc_disks *disks = &world.backend.disks;
	struct mirror *origin = &world.disk[GC_ORIGIN];

	world = (struct world){ .backend = { .io = flight_from_core,
					     .warn = note_warning,
					     .state_changed = monitor_notify } };
	world.large = one_in(50);
	world.starved = !world.large && one_in(5);
	world.streams = !world.starved && one_in(world.large ? 2 : 12);
	world.faulty = one_in(2);
	world.discards = !one_in(3);
	draw_disks(disks);
	mirror_init(&world.disk[GC_SSD], RANDOM_OF(1, 2, 2), disks->ssd_sectors);
	mirror_init(origin, RANDOM_OF(1, 2), disks->origin_sectors);
	/* A mirror can be out of sight, and the log may be that of a version that never looked. */
	disks->ssd_mirrored = is_mirrored(GC_SSD) && !one_in(3);
	if (one_in(4))
		disks->origin_sectors = whole_origin_sectors(mirror_sectors(origin) * 7 / 8 + 1);
	for (u32 sector = 0; sector < mirror_sectors(origin); sector++)
		mirror_set(origin, sector, cell_tag(FIRST_WRITE, sector));
	oracle_init(mirror_sectors(origin));
	narrate("%u legs of SSD, %u of origin", world.disk[GC_SSD].legs, origin->legs);
	narrate("origin of %u sectors of %u, stripe %u; SSD sectors of %u, %svolatile",
		volume_sectors(), disks->origin_sector_size, disks->stripe.blocks,
		disks->ssd_sector_size, disks->ssd_volatile ? "" : "not ");
}

void world_destroy(void)
{
	mirror_free(&world.disk[GC_SSD]);
	mirror_free(&world.disk[GC_ORIGIN]);
	cell_release_all();
}

void world_grow_origin(void)
{
	u32 room = mirror_sectors(&world.disk[GC_ORIGIN]) - volume_sectors();

	if (!room)
		return;
	world.backend.disks.origin_sectors += whole_origin_sectors(random_magnitude(room));
	narrate("the origin grows to %u sectors", volume_sectors());
}

static void draw_layout(struct gc_layout *layout)
{
	u32 data = random_between(GC_MIN_DATA_BLOCKS, RANDOM_OF(100, 100, SMALL_DATA_BLOCKS));
	u32 extents = random_between(GC_MIN_EXTENTS, RANDOM_OF(GC_MIN_EXTENTS, 40, 64, data));

	if (world.starved)
		extents = GC_MIN_EXTENTS + random_below(8);
	if (world.large)
		gc_layout_exact(LARGE_DATA_BLOCKS, random_between(1000, LARGE_DATA_BLOCKS),
				RANDOM_OF(1, 4, 16), layout);
	else
		gc_layout_exact(data, extents, RANDOM_OF(1, 1, 2, 4, 8, 8, 16, 64), layout);
}

void world_draw_cache(struct gc_super *super)
{
	const struct gc_layout *layout = &super->layout;
	u32 *value = super->settings.value;

	*super = (struct gc_super){ .name = "sim", .origin_sectors = volume_sectors() };
	super->origin_sector_size = world.backend.disks.origin_sector_size;
	draw_layout(&super->layout);
	super->layout.checksums = one_in(2);
	/* The tools trim the SSD. Old bad sectors could lie under both mirrors of the new log. */
	for (u32 sector = 0; sector < mirror_sectors(&world.disk[GC_SSD]); sector++)
		*mirror_unreadable(&world.disk[GC_SSD], sector) = false;
	/* A new cache cannot know where the last one was writing the head. */
	mirror_resync(&world.disk[GC_ORIGIN],
		      min_t(u32, mirror_sectors(&world.disk[GC_ORIGIN]), GC_FINGERPRINT_SECTORS));
	gc_settings_complete(&super->settings);
	value[GC_SET_MODE] = RANDOM_OF(GC_MODE_BACK, GC_MODE_BACK, GC_MODE_BACK, GC_MODE_BACK,
				       GC_MODE_THRU, GC_MODE_AROUND);
	if (value[GC_SET_MODE] != GC_MODE_BACK)
		super->flags = RANDOM_OF(0, 0, 0, 0, 0, 0, 0, 0, GC_SUPER_OPTIONAL_SSD,
					 GC_SUPER_READ_ONLY_ORIGIN);
	if (super->flags & GC_SUPER_READ_ONLY_ORIGIN) {
		value[GC_SET_MODE] = GC_MODE_AROUND;
		mirror_flush(&world.disk[GC_ORIGIN], tick());
	}
	/* This sends writes to both devices at once, side by side. */
	value[GC_SET_SEQUENTIAL_CUTOFF_KB] = RANDOM_OF(0, 0, 0, 4, 16);
	value[GC_SET_READ_AROUND] = world.streams || one_in(world.large ? 2 : 3);
	if (one_in(2))
		value[GC_SET_WEAR_BUDGET_PERCENT] = gc_setting_info[GC_SET_WEAR_BUDGET_PERCENT].max;
	narrate("cache of %llu blocks, %u extents of %u, log of %llu pages, mode %s, flags %x",
		layout->area[GC_AREA_DATA].blocks, layout->extents, layout->extent_blocks,
		layout->area[GC_AREA_LOG_A].blocks, gc_mode_name(value[GC_SET_MODE]), super->flags);
}

static u32 draw_fault_odds(u32 how_rarely)
{
	return one_in(how_rarely) ? RANDOM_OF(2, 5, 20, 100) : 0;
}

static void draw_faults(struct weather *weather)
{
	weather->fault_odds[GC_SSD][GC_READ] = draw_fault_odds(4);
	weather->fault_odds[GC_SSD][GC_WRITE] = draw_fault_odds(4);
	weather->fault_odds[GC_SSD][GC_FLUSH] = draw_fault_odds(12);
	weather->metadata_fault_odds = draw_fault_odds(12);
	weather->corruption_odds = draw_fault_odds(2);
	for (enum gc_op op = 0; op < GC_OP_COUNT; op++)
		weather->fault_odds[GC_ORIGIN][op] = draw_fault_odds(4);
	weather->outage_odds[GC_SSD] = one_in(10) ? 500 : 0;
	weather->outage_odds[GC_ORIGIN] = one_in(10) ? 200 : 0;
}

void world_calm(void)
{
	struct weather *weather = &world.weather;

	memset(weather->fault_odds, 0, sizeof(weather->fault_odds));
	memset(weather->outage_odds, 0, sizeof(weather->outage_odds));
	weather->metadata_fault_odds = 0;
	weather->corruption_odds = 0;
	weather->allocation_odds = 0;
	world.down[GC_ORIGIN] = false;
}

void world_aim_cut(u32 odds, u32 steps)
{
	if (world.steps < world.cut_at && one_in(odds))
		world.cut_at = world.steps + random_magnitude(steps);
}

void world_boot(void)
{
	world.boot++;
	world.cache = NULL;
	world.retired_at = NEVER;
	world.opening = world.was_write_back = false;
	world.started_with_loss = world.ran_out_of_extents = false;
	world.trusts_hits = false;
	world.lies = 0;
	world.steps = world.idle_ms = world.failed_allocations = 0;
	memset(world.down, 0, sizeof(world.down));
	memset(world.faults, 0, sizeof(world.faults));
	memset(world.backend.disks.traffic, 0, sizeof(world.backend.disks.traffic));
	world.weather = (struct weather){
		.preempt_odds = RANDOM_OF(0, 1, 2, 4, 4, 16, 16, 64),
		.allocation_odds = one_in(8) ? RANDOM_OF(2, 10, 100) : 0,
		.stall_odds = RANDOM_OF(0, 3, 10, 40),
		.immediate_odds = RANDOM_OF(0, 0, 2, 10),
		.clock_odds = RANDOM_OF(0, 0, 30, 300),
		.thread_bias = random_below(3),
		.io_sixteenths = RANDOM_OF(0, 1, 4, 8, 14),
	};
	if (world.faulty && one_in(2))
		draw_faults(&world.weather);
}

static void damage_block(u64 block)
{
	u32 sector = block * GC_BLOCK_SECTORS + RANDOM_OF(0, random_below(GC_BLOCK_SECTORS));

	if (one_in(2))
		*mirror_unreadable(&world.disk[GC_SSD], sector) = true;
	else
		mirror_set(&world.disk[GC_SSD], sector, cell_tag(FIRST_WRITE, sector));
}

static bool superblocks_agree(const struct disk *first, const struct disk *second)
{
	u8 bytes[GC_COPIES][GC_SECTOR_SIZE];

	for (u32 i = 0; i < GC_BLOCK_SECTORS; i++) {
		for (u32 copy = 0; copy < GC_COPIES; copy++) {
			u32 sector = GC_SUPER_BLOCK(copy) * GC_BLOCK_SECTORS + i;
			const struct disk_sector *held = &(copy ? second : first)->sector[sector];

			/* A restart can leave a torn copy in the write cache. */
			if (held->current != held->durable)
				return false;
			cell_to_bytes(held->durable, bytes[copy]);
		}
		if (memcmp(bytes[0], bytes[1], GC_SECTOR_SIZE))
			return false;
	}
	return true;
}

static bool all_superblocks_agree(void)
{
	for_each_leg(first, &world.disk[GC_SSD])
		for_each_leg(second, &world.disk[GC_SSD])
			if (!superblocks_agree(first, second))
				return false;
	return true;
}

/* Only for when both mirrors of the log are known to be whole. */
void world_damage_mirror(void)
{
	unsigned int copy = random_below(GC_COPIES);
	const struct gc_area *log = &world.super.layout.area[GC_AREA_LOG_A + copy];
	const struct gc_area *other = &world.super.layout.area[GC_AREA_LOG_B - copy];
	u32 odds = RANDOM_OF(1, 2, 8);

	narrate("damage to mirror %u", copy);
	tally[TALLY_DAMAGED_MIRRORS]++;
	world.mirror_damaged = true;
	/* Bad sectors beyond the log's end are never repaired, and two would add up to a refusal. */
	for (u64 i = 0; i < log->blocks * GC_BLOCK_SECTORS; i++)
		*mirror_unreadable(&world.disk[GC_SSD], other->start * GC_BLOCK_SECTORS + i) =
			false;
	for (u64 page = 0; page < log->blocks; page++)
		if (one_in(odds))
			damage_block(log->start + page);
	if (one_in(2) && all_superblocks_agree())
		damage_block(GC_SUPER_BLOCK(copy));
}

static void change_origin(u32 sector, u32 write)
{
	struct span span = { sector, 1 };

	mirror_set(&world.disk[GC_ORIGIN], sector, cell_tag(write, sector));
	/* Like a failed write, it may or may not show: dirty data is laid over it. */
	oracle_write_began(span, write, write);
	oracle_write_ended(span, write, FAILED);
}

/* As a filesystem would, this changes the head too. */
void world_use_bare_origin(void)
{
	u32 write = tick();

	narrate("the origin is used bare, as write %u", write);
	tally[TALLY_ORIGIN_CHANGES]++;
	world.origin_changed = true;
	change_origin(random_below(min_t(u32, world.super.origin_sectors, GC_FINGERPRINT_SECTORS)),
		      write);
	for (u32 left = random_magnitude(200); left; left--)
		change_origin(random_below(volume_sectors()), write);
	audit_unsettled();
}

u32 faults_on(enum gc_dev dev)
{
	u32 sum = 0;

	for (enum gc_op op = 0; op < GC_OP_COUNT; op++)
		sum += world.faults[dev][op];
	return sum;
}

u32 troubles(void)
{
	return faults_on(GC_SSD) + faults_on(GC_ORIGIN) + world.failed_allocations;
}

void start_thread(const char *name, void (*run)(void *arg), void *arg)
{
	world.inspecting = true;
	check(gc_env_thread_start(name, run, arg), "no thread");
	world.inspecting = false;
}

void get_status(struct gc_status *status)
{
	world.inspecting = true;
	gc_get_status(world.cache, status);
	world.inspecting = false;
}
