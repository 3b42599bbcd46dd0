// SPDX-License-Identifier: GPL-2.0
#include "metadata.h"

/* As docs/reference/format.md gives them. */
#define CHECKSUM_AT 8
#define CHECKED_FROM 16
#define SUPER_BYTES 1536

#define ORIGIN_BLOCKS 1024u
/*
 * A counter this near to the format's limit may pass it in use, which no real cache lives to see.
 */
#define HUGE_COUNTER (1ull << 61)

static struct ramdisk crashed[GC_DEV_COUNT];

static void prepare_devices(void)
{
	fixture_init(128, 32, ORIGIN_BLOCKS, GC_MODE_BACK);
	fixture.memory_limit = 8u << 20;
}

/* Two epochs, checkpoints, every kind of record, and a last commit that is not sealed. */
static void make_crashed_cache(void)
{
	prepare_devices();
	require(!fixture_format() && !fixture_load());
	for (u32 i = 1; i <= 40; i++) {
		require(!fixture_write(BLOCKS(i % 7 * 60) + i % 3, 8 + i % 2 * 20, i));
		if (i == 30)
			require(!fixture_read(BLOCKS(900), 64, 0) && !fixture_message("commit") &&
				!fixture_message("pin %llu 8", BLOCKS(900)));
		require(!fixture_flush());
		if (i != 36)
			continue;
		fixture_crash();
		require(!fixture_load());
	}
	for (enum gc_dev dev = 0; dev < GC_DEV_COUNT; dev++)
		ramdisk_copy(&crashed[dev], &fixture.disk[dev]);
}

void edit_block(const struct edit *edit, u8 *block, u32 bytes, u64 seed)
{
	u32 width = 1u << (edit->how & 3);
	u8 *at = block + round_down(edit->offset % bytes, width);
	u64 value = 0;

	if (edit->how & 4)
		memcpy(&value, at, width);
	value += edit->value;
	memcpy(at, &value, width);
	if (!(edit->how & 8))
		put_unaligned_le64(xxh64(block + CHECKED_FROM, GC_BLOCK_SIZE - CHECKED_FROM, seed),
				   block + CHECKSUM_AT);
}

void edit_superblock(const struct edit *edit, unsigned int copy)
{
	edit_block(edit, ramdisk_block(&fixture.disk[GC_SSD], GC_SUPER_BLOCK(copy)), SUPER_BYTES,
		   0);
}

static void use_cache(void)
{
	const struct gc_super *super = &fixture.report.super;
	bool writable = !(super->flags & GC_SUPER_READ_ONLY_ORIGIN);

	for (u32 block = 0; block < 420; block += 60)
		fixture_submit(GC_READ, BLOCKS(block), 40, NULL, false);
	fixture_wait();
	require(!writable || !fixture_write(BLOCKS(60), 16, 99));
	require(!fixture_message("list_lost") && !fixture_message("drain"));
	gc_runtime_run_for(1000);
	require(!fixture_message("commit"));
	fixture_unload();
	if ((super->generation | super->epoch | super->log_durable) >= HUGE_COUNTER)
		return;
	require(!fixture_load());
	require(!writable || !fixture_read(BLOCKS(60), 16, 99));
}

int fuzz_metadata(const uint8_t *data, size_t size, edit_function *apply)
{
	static bool made;
	struct edit edit;

	if (!made)
		make_crashed_cache();
	made = true;
	prepare_devices();
	for (enum gc_dev dev = 0; dev < GC_DEV_COUNT; dev++)
		ramdisk_copy(&fixture.disk[dev], &crashed[dev]);
	for (; size >= sizeof(edit); data += sizeof(edit), size -= sizeof(edit)) {
		memcpy(&edit, data, sizeof(edit));
		for (unsigned int copy = 0; copy < GC_COPIES; copy++)
			if (!(edit.how & 16 << copy))
				apply(&edit, copy);
	}
	/* A large SSD lets large layouts get past the check of its size. */
	fixture.backend.disks.ssd_sectors = 1ull << 40;
	if (!fixture_open() && !fixture_start(true))
		use_cache();
	else
		require(!fixture.ios[GC_SSD][GC_WRITE] && !fixture.ios[GC_ORIGIN][GC_WRITE]);
	fixture_unload();
	require(!gc_runtime_allocations());
	return 0;
}
