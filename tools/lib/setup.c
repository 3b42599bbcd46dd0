// SPDX-License-Identifier: GPL-2.0
#include "setup.h"

#include "records.h"
#include "stack.h"
#include "survey.h"

bool setup_valid_block_size(uint64_t bytes)
{
	return is_power_of_2(bytes) && bytes >= GC_BLOCK_SIZE &&
	       bytes <= GC_REGION_BLOCKS * GC_BLOCK_SIZE;
}

static uint64_t size_argument(int option)
{
	uint64_t bytes;

	if (!text_parse_size(optarg, &bytes) || !bytes)
		cli_usage_error("-%c '%s' is not a size; give " TEXT_SIZE_HINT, option, optarg);
	return bytes;
}

void setup_option(struct setup *setup, int option)
{
	setup->wipe |= option == OPTION_WIPE;
	setup->discard_dirty_data |= option == OPTION_DISCARD_DIRTY_DATA;
	if (option == 's')
		setup->size_bytes = size_argument(option);
	if (option != 'b')
		return;
	setup->block_bytes = size_argument(option);
	if (!setup_valid_block_size(setup->block_bytes))
		cli_usage_error(
			"-b %s is %s, and must be a power of two from 4k to 256k (a bare number counts sectors)",
			optarg, text_size(setup->block_bytes).text);
}

static int check_old_content(struct setup *setup)
{
	const struct signature *found = &setup->old.signature;
	const char *hint = "If it is the origin, swap the operands: the SSD comes first.";

	if (ssd_inspect(&setup->ssd, &setup->old))
		return -1;
	if (!setup->discard_dirty_data && ssd_refuse_dirty(&setup->ssd, &setup->old))
		return -1;
	if (!*found->description || setup->wipe)
		return 0;
	if (found->cache)
		hint = setup->old.ours ? "gcache_load starts that cache again." :
					 "Make sure that no boot script still loads it.";
	return cli_fail("the SSD %s holds %s.\n%s To overwrite it, add --wipe.", setup->ssd.path,
			found->description, hint);
}

static int plan_layout(struct setup *setup)
{
	u32 extent_blocks = setup->block_bytes / GC_BLOCK_SIZE ?: GC_DEFAULT_EXTENT_BLOCKS;
	u64 room = setup->ssd.sectors * GC_SECTOR_SIZE, bytes = setup->size_bytes ?: room;

	if (bytes > room)
		return cli_fail("-s asks for %s (%llu bytes), but %s has only %s (%llu)",
				text_size(bytes).text, bytes, setup->ssd.path, text_size(room).text,
				room);
	if (gc_layout_plan(bytes / GC_BLOCK_SIZE, extent_blocks, &setup->super.layout))
		return cli_fail(
			"%s is too small: it gives %s, and a cache needs at least %s",
			setup->size_bytes ? "-s (a bare number counts sectors)" : setup->ssd.path,
			text_size(bytes).text,
			text_size(gc_layout_min_blocks(extent_blocks) * GC_BLOCK_SIZE).text);
	return 0;
}

static void warn_of_weaknesses(const struct setup *setup)
{
	const struct device *ssd = &setup->ssd, *origin = &setup->origin;

	if (!identity_is_stable(setup->super.origin_identity))
		cli_warn(
			"%s has no stable identity (md or dm UUID, partition UUID, WWID or serial).\n"
			"It is known only by its path, size and first 128 KiB: under another name it needs\n"
			"'gcache_load --origin', and nothing keeps it from being mounted without its cache.",
			origin->path);
	if (stack_encrypted(origin->number) && !stack_encrypted(ssd->number))
		cli_warn("%s is encrypted, but the SSD %s will hold its data as plain text.\n"
			 "Put the encryption on top of the cache, or encrypt the SSD too.",
			 origin->path, ssd->path);
	if (setup->super.layout.area[GC_AREA_DATA].blocks * GC_BLOCK_SECTORS > origin->sectors)
		cli_warn("the SSD %s is larger than the origin %s; are they the right way round?",
			 ssd->path, origin->path);
}

int setup_plan(struct setup *setup, const char *dataset_version)
{
	const struct device *coarser =
		setup->ssd.sector_size > setup->origin.sector_size ? &setup->ssd : &setup->origin;

	if (coarser->sector_size > GC_BLOCK_SIZE)
		return cli_fail("%s: %s", coarser->path, gc_refusal_text(GC_BAD_SECTOR_SIZE));
	if (check_old_content(setup) || plan_layout(setup))
		return -1;
	ssd_set_origin(&setup->super, &setup->origin, dataset_version);
	warn_of_weaknesses(setup);
	return 0;
}

int setup_write(struct setup *setup)
{
	const u8 *old = setup->old.has_super ? setup->old.super.uuid : NULL;

	if (*setup->old.signature.description)
		cli_note("overwriting %s on %s", setup->old.signature.description, setup->ssd.path);
	if (ssd_format(&setup->ssd, &setup->super))
		return -1;
	if (!setup->ssd.number || !setup->origin.number)
		return 0;
	if (!records_enter(&setup->super, setup->super.name, &setup->ssd, &setup->origin,
			   old && !survey_finds_copy(old) ? old : NULL))
		return 0;
	ssd_erase(&setup->ssd);
	return -1;
}

void setup_close(struct setup *setup)
{
	device_close(&setup->ssd);
	device_close(&setup->origin);
}

void setup_undo(struct setup *setup)
{
	if (!device_open(&setup->ssd, DEVICE_WRITE | DEVICE_EXCLUSIVE) && !ssd_erase(&setup->ssd))
		records_forget(setup->super.uuid);
	device_close(&setup->ssd);
}
