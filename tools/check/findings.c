// SPDX-License-Identifier: GPL-2.0
/* What gcache_check prints. */
#include <printbuf.h>

#include "check.h"
#include "util/cli.h"
#include "util/json.h"

struct range {
	u64 start, sectors;
	const char *state;
};

static const char *state_of(const struct gc_mapping *mapping)
{
	if (mapping->flags & GC_LOST)
		return "lost";
	return mapping->flags & MAPPING_UNSURE ? "unsure" : "dirty";
}

/* Merges neighbours. Start with *@next at 0, and call until it returns false. */
static bool next_range(const struct examination *examination, size_t *next, struct range *range)
{
	const struct mappings *dirty = &examination->dirty;
	u64 limit = examination->report.super.origin_sectors, end;
	const struct gc_mapping *first;

	if (*next == dirty->count)
		return false;
	first = &dirty->list[*next];
	for (end = first->origin_block; *next < dirty->count; ++*next) {
		const struct gc_mapping *mapping = &dirty->list[*next];

		if (mapping->origin_block != end || strcmp(state_of(mapping), state_of(first)))
			break;
		end += mapping->blocks;
	}
	range->start = first->origin_block * GC_BLOCK_SECTORS;
	range->sectors = end * GC_BLOCK_SECTORS - range->start;
	if (range->start < limit)
		range->sectors = min_t(u64, range->sectors, limit - range->start);
	range->state = state_of(first);
	return true;
}

static const char *result_name(enum check_result result)
{
	if (result & CHECK_INTERRUPTED)
		return "interrupted";
	if (result & CHECK_FAILED)
		return "failed";
	if (result & CHECK_DAMAGED)
		return "damaged";
	return result ? "repaired" : "sound";
}

/* The text comes from the SSD. */
static void print_harmless(const char *text)
{
	for (; *text; text++)
		putchar(*text < ' ' || *text > '~' ? '?' : *text);
}

static void print_description(const struct examination *examination)
{
	const struct gc_super *super = &examination->report.super;
	struct identity identity = ssd_origin_label(super).identity;

	fputs("Cache:     ", stdout);
	print_harmless(super->name);
	printf(", mode %s, format %u\nUUID:      %s\nOrigin:    ",
	       gc_mode_name(super->settings.value[GC_SET_MODE]), super->version,
	       text_uuid(super->uuid).text);
	print_harmless(super->origin_path);
	printf(", %s (%s)\n", text_size(super->origin_sectors * GC_SECTOR_SIZE).text,
	       identity_is_stable(identity.text) ? identity.text : "no stable identity");
	printf("Stopped:   %s%s\n",
	       super->flags & GC_SUPER_STOPPED ? "in order" : "by a crash or a failure",
	       examination->retired ? "; the origin has gone on without it" : "");
	if (examination->old_copy)
		puts("Copy:      an old one; this host has seen a newer state of the cache");
}

static u64 missing_records(const struct examination *examination)
{
	return examination->salvage.missing_pages * GC_PAGE_RECORDS;
}

static void print_salvage(const struct examination *examination)
{
	const u64 *stat = examination->status.stat;

	printf("Damage:    %llu log pages are missing, with up to %llu records of up to %s each\n",
	       examination->salvage.missing_pages, missing_records(examination),
	       text_size(GC_REGION_BLOCKS * GC_BLOCK_SIZE).text);
	printf("Salvage:   %s dirty, %s unsure, %s lost\n", text_size(stat[GC_DIRTY_BYTES]).text,
	       text_size(examination->unsure_bytes).text, text_size(stat[GC_LOST_BYTES]).text);
}

static void print_verification(const struct examination *examination)
{
	const u64 *stat = examination->status.stat;

	if (!examination->verified)
		printf("Verified:  the metadata, and no data%s\n",
		       stat[GC_CHECKSUMS] ? "" : ", since the cache has no checksums");
	else
		printf("Verified:  the metadata and %s of data\n",
		       text_size(stat[GC_USED_BYTES] - stat[GC_UNCHECKED_BYTES]).text);
	if (examination->bad_clean_bytes)
		printf("Damage:    %s of clean data, which the origin has; a read or a scrub drops it\n",
		       text_size(examination->bad_clean_bytes).text);
	if (examination->report.missing_checksums)
		printf("Damage:    the checksums of %llu blocks; a scrub replaces them\n",
		       examination->report.missing_checksums);
}

static void print_contents(const struct examination *examination)
{
	const struct gc_report *report = &examination->report;
	const u64 *stat = examination->status.stat;

	printf("Data:      %s of %s used, %s dirty, %s lost\n", text_size(stat[GC_USED_BYTES]).text,
	       text_size(stat[GC_CACHE_BYTES]).text, text_size(stat[GC_DIRTY_BYTES]).text,
	       text_size(stat[GC_LOST_BYTES]).text);
	print_verification(examination);
	if (examination_damage(examination))
		printf("Damage:    one copy each of %u superblock and %llu log pages; --repair restores them\n",
		       hweight64(report->copies.damaged), report->damaged_pages);
	if (examination->repaired)
		printf("Repaired:  %llu blocks of metadata\n", examination->repaired);
}

void findings_print(const struct examination *examination, enum check_result result, bool list)
{
	struct range range;
	size_t next = 0;

	if (!examination->described)
		return;
	print_description(examination);
	if (examination->cache)
		print_contents(examination);
	else if (examination->salvaged)
		print_salvage(examination);
	else if (examination->report.refused_at)
		printf("Damage:    at log page %llu\n", examination->report.refused_at);
	if (examination->drained_bytes)
		printf("Drained:   %s to %s\n", text_size(examination->drained_bytes).text,
		       examination->origin.path);
	printf("Result:    %s\n", result_name(result));
	if (list && examination->dirty.count)
		printf("\n%20s %12s STATE\n", "START-SECTOR", "SECTORS");
	while (list && next_range(examination, &next, &range))
		printf("%20llu %12llu %s\n", range.start, range.sectors, range.state);
}

/* There can be millions of ranges, too many to make an object of each. */
static char *ranges_as_json(const struct examination *examination)
{
	const char *separator = "";
	size_t next = 0, length;
	struct range range;
	char *text = NULL;
	FILE *out = cli_allocated(open_memstream(&text, &length));

	fputs("[", out);
	for (; next_range(examination, &next, &range); separator = ",")
		fprintf(out,
			"%s\n    { \"start_sector\": %llu, \"sectors\": %llu, \"state\": \"%s\" }",
			separator, range.start, range.sectors, range.state);
	fputs(*separator ? "\n  ]" : "]", out);
	return cli_allocated(ferror(out) || fclose(out) ? NULL : text);
}

static void add_description(struct json_object *root, const struct examination *examination)
{
	const struct gc_super *super = &examination->report.super;
	struct origin_label label = ssd_origin_label(super);

	json_add_text(root, "name", super->name);
	json_add_text(root, "uuid", text_uuid(super->uuid).text);
	json_add_number(root, "format_version", super->version);
	json_add_text(root, "mode", gc_mode_name(super->settings.value[GC_SET_MODE]));
	json_add_text(root, "origin", super->origin_path);
	json_add_text(root, "origin_identity",
		      identity_is_stable(label.identity.text) ? label.identity.text : NULL);
	json_add_text(root, "dataset_version",
		      *label.dataset_version ? label.dataset_version : NULL);
	json_add_number(root, "volume_bytes", super->origin_sectors * GC_SECTOR_SIZE);
	json_add_number(root, "epoch", super->epoch);
	json_add_flag(root, "read_only_origin", super->flags & GC_SUPER_READ_ONLY_ORIGIN);
	json_add_flag(root, "optional_ssd", super->flags & GC_SUPER_OPTIONAL_SSD);
	json_add_flag(root, "stopped", super->flags & GC_SUPER_STOPPED);
	json_add_flag(root, "retired", examination->retired);
	json_add_flag(root, "old_copy", examination->old_copy);
}

static void add_contents(struct json_object *root, const struct examination *examination)
{
	static const enum gc_stat stats[] = {
		GC_CACHE_BYTES, GC_USED_BYTES,	 GC_DIRTY_BYTES,  GC_LOST_BYTES,      GC_EXTENTS,
		GC_BLOCK_BYTES, GC_PINNED_BYTES, GC_USED_EXTENTS, GC_UNCHECKED_BYTES,
	};

	for (size_t i = 0; i < CLI_COUNT(stats); i++)
		json_add_number(root, gc_stat_name[stats[i]], examination->status.stat[stats[i]]);
	json_add_flag(root, "checksums", examination->status.stat[GC_CHECKSUMS]);
	json_add_flag(root, "data_verified", examination->verified);
	json_add_number(root, "bad_clean_bytes", examination->bad_clean_bytes);
	json_add_number(root, "missing_checksums", examination->report.missing_checksums);
	json_add_number(root, "log_pages", examination->report.log_pages);
	json_add_number(root, "damaged_log_pages", examination->report.damaged_pages);
	json_add_number(root, "damaged_superblocks", hweight64(examination->report.copies.damaged));
	json_add_number(root, "repaired_blocks", examination->repaired);
	json_add_number(root, "drained_bytes", examination->drained_bytes);
}

static void add_salvage(struct json_object *root, const struct examination *examination)
{
	json_add_number(root, "dirty_bytes", examination->status.stat[GC_DIRTY_BYTES]);
	json_add_number(root, "unsure_bytes", examination->unsure_bytes);
	json_add_number(root, "lost_bytes", examination->status.stat[GC_LOST_BYTES]);
	json_add_number(root, "missing_log_pages", examination->salvage.missing_pages);
	json_add_number(root, "max_missing_records", missing_records(examination));
	json_add_number(root, "drained_bytes", examination->drained_bytes);
}

static void add_ranges(struct json_object *root, const struct examination *examination)
{
	struct json_object *ranges = json_object_new_array();

	json_object_set_serializer(ranges, json_object_userdata_to_json_string,
				   ranges_as_json(examination), json_object_free_userdata);
	json_object_object_add(root, "ranges", ranges);
}

void findings_print_json(const struct examination *examination, enum check_result result, bool list)
{
	struct json_object *root = json_object_new_object();

	json_add_text(root, "ssd", examination->ssd.path);
	json_add_text(root, "result", result_name(result));
	json_add_text(root, "error", cli_last_error());
	if (examination->described)
		add_description(root, examination);
	if (examination->cache)
		add_contents(root, examination);
	if (examination->salvaged)
		add_salvage(root, examination);
	if (list && (examination->cache || examination->salvaged))
		add_ranges(root, examination);
	json_write(stdout, root, false);
}
