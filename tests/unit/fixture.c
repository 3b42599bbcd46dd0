// SPDX-License-Identifier: GPL-2.0
#include "fixture.h"
#include "format/layout.h"

#define MAX_WORDS 64
#define MAX_SLOW_MISSES 64u
#define STUCK_MS 300000u

struct fixture fixture;

static struct gc_event all_done;
static int last_error;
static struct gc_user_request *slow_misses[MAX_SLOW_MISSES];
static u32 slow_miss_count;

static bool is_data(const struct gc_io *io)
{
	const struct gc_area *data = &fixture.super.layout.area[GC_AREA_DATA];

	return io->dev == GC_ORIGIN || io->sector - BLOCKS(data->start) < BLOCKS(data->blocks);
}

static int carry_out(const struct gc_io *io)
{
	const struct fault *fault = &fixture.fault[io->dev][io->op];
	const struct gc_disks *disks = &fixture.backend.disks;
	struct ramdisk *disk = &fixture.disk[io->dev];
	u64 end = io->sector + io->sectors;

	fixture.ios[io->dev][io->op]++;
	fixture.sectors[io->dev][io->op] += io->sectors;
	if (fixture.observe)
		fixture.observe(io);
	if (io->op == GC_FLUSH)
		return fault->end ? -EIO : 0;
	if (end < io->sector ||
	    end > (io->dev == GC_SSD ? disks->ssd_sectors : disks->origin_sectors)) {
		fprintf(stderr, "an I/O beyond the end of its device\n");
		abort();
	}
	if (io->sector < fault->end && fault->start < end)
		return -EIO;
	if (io->op == GC_DISCARD || (fixture.without_data && fixture.started && is_data(io)))
		return 0;
	for (u32 i = 0; i < io->sectors; i++) {
		void *memory = gc_io_sector(io, i);

		if (memory && io->op == GC_READ)
			ramdisk_read(disk, io->sector + i, memory);
		else if (memory)
			ramdisk_write(disk, io->sector + i, memory);
	}
	return 0;
}

static void io_now(struct gc_backend *backend __maybe_unused, const struct gc_io *io,
		   struct gc_completion *completion)
{
	gc_io_done(completion, io->dev, io->op, carry_out(io));
}

static void keep_warning(struct gc_backend *backend __maybe_unused, const char *message)
{
	snprintf(fixture.warning, sizeof(fixture.warning), "%s", message);
}

static void count_change(struct gc_backend *backend __maybe_unused)
{
	fixture.state_changes++;
}

void fixture_crash(void)
{
	gc_runtime_reset();
	fixture.cache = NULL;
	fixture.started = false;
	fixture.pending = 0;
	memset(fixture.backend.disks.traffic, 0, sizeof(fixture.backend.disks.traffic));
}

void fixture_init(u32 data_blocks, u32 extents, u64 origin_blocks, enum gc_mode mode)
{
	struct gc_super *super = &fixture.super;

	fixture_crash();
	ramdisk_clear(&fixture.disk[GC_SSD]);
	ramdisk_clear(&fixture.disk[GC_ORIGIN]);
	memset(&fixture, 0, sizeof(fixture));
	fixture.memory_limit = U64_MAX;
	last_error = 0;
	gc_runtime_hooks = (struct gc_runtime_hooks){ .virtual_time = true };
	*super = (struct gc_super){ .name = "test",
				    .uuid = "0123456789abcdef",
				    .origin_sectors = BLOCKS(origin_blocks),
				    .origin_sector_size = GC_SECTOR_SIZE };
	gc_layout_exact(data_blocks, extents, GC_DEFAULT_EXTENT_BLOCKS, &super->layout);
	super->layout.checksums = true;
	gc_settings_complete(&super->settings);
	super->settings.value[GC_SET_MODE] = mode;
	fixture.disk[GC_ORIGIN].patterned = true;
	fixture.backend = (struct gc_backend){
		.disks = { .ssd_sectors = BLOCKS(super->layout.ssd_blocks),
			   .origin_sectors = super->origin_sectors,
			   .ssd_sector_size = GC_SECTOR_SIZE,
			   .origin_sector_size = GC_SECTOR_SIZE,
			   .ssd_volatile = true,
			   .origin_discards = true },
		.io = io_now,
		.warn = keep_warning,
		.state_changed = count_change,
	};
}

enum gc_error fixture_format(void)
{
	fixture.super.layout.checksums &= !fixture.without_data;
	return gc_format(&fixture.backend.disks, &fixture.super);
}

enum gc_error fixture_open(void)
{
	struct gc_cache *cache;
	enum gc_error err =
		gc_open(&fixture.backend.disks, fixture.memory_limit, &fixture.report, &cache);

	fixture.cache = err ? NULL : cache;
	return err;
}

enum gc_error fixture_start(bool accept_changed_origin)
{
	enum gc_error err = gc_start(fixture.cache, accept_changed_origin);

	fixture.started = !err;
	return err;
}

enum gc_error fixture_load(void)
{
	return fixture_open() ?: fixture_start(false);
}

void fixture_stop(void)
{
	gc_stop(fixture.cache);
	fixture.started = false;
}

void fixture_unload(void)
{
	if (fixture.started)
		fixture_stop();
	if (fixture.cache)
		gc_close(fixture.cache);
	fixture.cache = NULL;
}

struct request {
	struct gc_user_request user;
	bool submitted, ended;
};

static void request_ended(struct gc_user_request *user, int error)
{
	struct request *request = container_of(user, struct request, user);

	if (error) {
		last_error = error;
		fixture.failed++;
	}
	if (!--fixture.pending)
		gc_event_signal(&all_done);
	request->ended = true;
	if (request->submitted)
		free(request);
}

static void carry_out_remap(struct gc_user_request *user)
{
	struct gc_io io = { .dev = user->core.dev,
			    .op = user->core.op,
			    .sector = user->core.dev_sector,
			    .sectors = user->accepted,
			    .request = &user->core };
	int error = carry_out(&io);

	if (gc_remap_done(fixture.cache, &user->core, error))
		request_ended(user, error);
}

static void remap(struct gc_user_request *user)
{
	if (fixture.slow_misses && user->core.op == GC_READ && user->core.dev == GC_ORIGIN &&
	    slow_miss_count < MAX_SLOW_MISSES)
		slow_misses[slow_miss_count++] = user;
	else
		carry_out_remap(user);
}

/* Returns how many sectors the core accepted. */
static u32 submit_one(enum gc_op op, u64 sector, u32 sectors, void *data, bool fua)
{
	static u8 unwanted[GC_BOUNDARY_SECTORS][GC_SECTOR_SIZE];
	struct request *request = malloc(sizeof(*request));

	if (!request)
		abort();
	/* Checksums need data. */
	if (!data && !fixture.without_data)
		data = unwanted;
	*request = (struct request){ .user = {
					     .core = { .op = op,
						       .sector = sector,
						       .sectors = sectors,
						       .fua = fua },
					     .data = data,
					     .accepted = sectors,
					     .done = request_ended,
				     } };
	fixture.pending++;
	if (gc_submit(fixture.cache, &request->user.core) == GC_REMAP)
		remap(&request->user);
	sectors = request->user.accepted;
	request->submitted = true;
	if (request->ended)
		free(request);
	return sectors;
}

void fixture_submit(enum gc_op op, u64 sector, u32 sectors, void *data, bool fua)
{
	do {
		u32 room = op == GC_DISCARD ? sectors :
					      GC_BOUNDARY_SECTORS - sector % GC_BOUNDARY_SECTORS;
		u32 accepted = submit_one(op, sector, min_t(u32, sectors, room), data, fua);

		sector += accepted;
		sectors -= accepted;
		data = data ? (u8 *)data + (size_t)accepted * GC_SECTOR_SIZE : NULL;
	} while (sectors);
}

int fixture_wait(void)
{
	u64 deadline = gc_env_now_ms() + STUCK_MS;
	int error;

	while (slow_miss_count)
		carry_out_remap(slow_misses[--slow_miss_count]);
	while (fixture.pending) {
		if (gc_env_now_ms() > deadline) {
			fprintf(stderr, "%u requests are stuck\n", fixture.pending);
			abort();
		}
		gc_event_wait_ms(&all_done, 1000);
	}
	error = last_error;
	last_error = 0;
	return error;
}

typedef u8 sector_bytes[GC_SECTOR_SIZE];

static sector_bytes *patterned_buffer(u64 sector, u32 sectors, u32 version)
{
	sector_bytes *buffer = calloc(sectors, sizeof(*buffer));

	if (!buffer)
		abort();
	for (u32 i = 0; i < sectors; i++)
		pattern_fill(buffer[i], sector + i, version);
	return buffer;
}

static bool is_pattern(const void *bytes, u64 sector, u32 version)
{
	sector_bytes expected;

	pattern_fill(expected, sector, version);
	return !memcmp(bytes, expected, sizeof(expected));
}

int fixture_write(u64 sector, u32 sectors, u32 version)
{
	sector_bytes *buffer = patterned_buffer(sector, sectors, version);
	int error;

	fixture_submit(GC_WRITE, sector, sectors, buffer, false);
	error = fixture_wait();
	free(buffer);
	return error;
}

int fixture_read(u64 sector, u32 sectors, u32 version)
{
	sector_bytes *buffer = patterned_buffer(sector, sectors, ~version);
	int error;

	fixture_submit(GC_READ, sector, sectors, buffer, false);
	error = fixture_wait();
	for (u32 i = 0; i < sectors && !error; i++)
		if (!is_pattern(buffer[i], sector + i, version))
			error = WRONG_DATA;
	free(buffer);
	return error;
}

int fixture_flush(void)
{
	fixture_submit(GC_FLUSH, 0, 0, NULL, false);
	return fixture_wait();
}

int fixture_message(const char *format, ...)
{
	char line[1024], *words[MAX_WORDS], *rest = line;
	unsigned int count = 0;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	while (rest && count < MAX_WORDS)
		words[count++] = strsep(&rest, " ");
	fixture.reply[0] = '\0';
	return gc_message(fixture.cache, count, words, fixture.reply, sizeof(fixture.reply));
}

struct gc_status fixture_status(void)
{
	struct gc_status status;

	gc_get_status(fixture.cache, &status);
	return status;
}

u64 fixture_stat(enum gc_stat stat)
{
	return fixture_status().stat[stat];
}

bool fixture_origin_holds(u64 sector, u32 sectors, u32 version)
{
	sector_bytes bytes;

	for (u32 i = 0; i < sectors; i++) {
		ramdisk_read(&fixture.disk[GC_ORIGIN], sector + i, bytes);
		if (!is_pattern(bytes, sector + i, version))
			return false;
	}
	return true;
}

struct gc_mapping fixture_mapping(u64 origin_block)
{
	struct gc_mapping mapping;

	for (u32 cursor = 0; gc_next_mapping(fixture.cache, &cursor, &mapping);)
		if (origin_block - mapping.origin_block < mapping.blocks)
			return mapping;
	return (struct gc_mapping){ 0 };
}

u8 *fixture_log_page(unsigned int mirror, u64 sequence)
{
	const struct gc_area *log = &fixture.super.layout.area[GC_AREA_LOG_A + mirror];

	return ramdisk_block(&fixture.disk[GC_SSD], log->start + sequence % log->blocks);
}
