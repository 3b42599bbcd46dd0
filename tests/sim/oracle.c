// SPDX-License-Identifier: GPL-2.0
/*
 * Each sector has a list of versions, one for each write that may still show. A version is
 * superseded once a later one is known to have replaced it: reads that begin afterwards must not
 * give it. A crash may, until a flush that began afterwards completes, or a later write with FUA.
 */
#include "oracle.h"
#include "sim.h"

#define MAX_SECTORS (1u << 15)
#define MAX_VERSIONS (1u << 22)

struct version {
	u32 write;
	u32 began, ended, superseded;
	u32 replaced; /* superseded by a write that did not fail */
	u32 next;
	bool failed;
	bool overruled; /* by a write with FUA */
	bool wavers; /* one leg of a mirror may hold it, and the other another version that wavers */
};

static struct version pool[MAX_VERSIONS]; /* 0 ends a list */
static u32 newest[MAX_SECTORS];
static u32 pool_used, pool_spare;
static u32 origin_sectors, horizon;
/* When the last flush began, and the last that also covers what failed writes have left. */
static u32 flushed, fully_flushed;

#define for_each_version(v, sector)                                                                \
	for (struct version *v = &pool[newest[sector]]; v != pool; v = &pool[v->next])

static void add(u32 sector, u32 write, u32 began, u32 ended)
{
	u32 index = pool_spare ?: ++pool_used;

	check(index < MAX_VERSIONS, "the oracle has no room for more versions");
	if (pool_spare)
		pool_spare = pool[index].next;
	pool[index] = (struct version){ .write = write,
					.began = began,
					.ended = ended,
					.superseded = NEVER,
					.replaced = NEVER,
					.next = newest[sector] };
	newest[sector] = index;
}

static bool may_survive(const struct version *version)
{
	return !version->overruled && version->replaced > flushed &&
	       version->superseded > fully_flushed;
}

/* Drops the versions that neither a crash nor a read that began at @oldest_read can give. */
static void prune(u32 sector, u32 oldest_read)
{
	u32 *link = &newest[sector];

	while (*link) {
		u32 index = *link;

		if (may_survive(&pool[index]) || pool[index].superseded > oldest_read) {
			link = &pool[index].next;
			continue;
		}
		*link = pool[index].next;
		pool[index].next = pool_spare;
		pool_spare = index;
	}
}

void oracle_init(u32 sectors)
{
	check(sectors <= MAX_SECTORS, "the origin is too large for the oracle");
	origin_sectors = sectors;
	pool_used = pool_spare = flushed = fully_flushed = horizon = 0;
	for (u32 sector = 0; sector < sectors; sector++) {
		newest[sector] = 0;
		add(sector, FIRST_WRITE, 0, 0);
	}
}

void oracle_write_began(struct span span, u32 began, u32 write)
{
	for (u32 sector = span.sector; sector < span.sector + span.sectors; sector++)
		add(sector, write, began, NEVER);
}

void oracle_write_wavers(struct span span, u32 began)
{
	for (u32 sector = span.sector; sector < span.sector + span.sectors; sector++)
		for_each_version(version, sector)
			version->wavers |= version->began == began;
}

static void supersede(struct version *version, u32 when, bool by_failed)
{
	if (when < version->superseded)
		version->superseded = when;
	if (when < version->replaced && !by_failed)
		version->replaced = when;
}

void oracle_write_ended(struct span span, u32 began, enum outcome outcome)
{
	u32 now = tick();

	for (u32 sector = span.sector; sector < span.sector + span.sectors; sector++) {
		for_each_version(version, sector) {
			if (version->began == began) {
				version->ended = now;
				version->failed = outcome == FAILED;
			} else if (version->ended < began && outcome != FAILED) {
				supersede(version, now, false);
				version->overruled |= outcome == COMPLETED_WITH_FUA;
			}
		}
		prune(sector, horizon);
	}
}

void oracle_flushed(u32 began)
{
	if (began > flushed)
		flushed = began;
	if (began > fully_flushed && !world.faults[GC_ORIGIN][GC_FLUSH])
		fully_flushed = began;
}

void oracle_set_horizon(u32 oldest_read)
{
	horizon = oldest_read;
}

/* An unspecified sector still must not show what was written to another place. */
static bool matches(const struct version *version, u32 sector, cell_t value)
{
	if (version->write == UNSPECIFIED)
		return !value || cell_sector(value) == sector;
	return value == cell_tag(version->write, sector);
}

/* Prefers an unspecified version, since nothing can be concluded beside one. */
static struct version *find(u32 sector, cell_t value, u32 read_began)
{
	struct version *found = NULL;

	for_each_version(version, sector)
		if (version->superseded > read_began && matches(version, sector, value) &&
		    (!found || version->write == UNSPECIFIED))
			found = version;
	return found;
}

bool oracle_allows(u32 sector, cell_t value, u32 read_began)
{
	return find(sector, value, read_began);
}

bool oracle_wavers(u32 sector, cell_t value)
{
	const struct version *version = find(sector, value, NEVER - 1);

	return version && (version->wavers || (version->write == UNSPECIFIED &&
					       (is_mirrored(GC_SSD) || is_mirrored(GC_ORIGIN))));
}

void oracle_fail(u32 sector, cell_t value, const char *source)
{
	for_each_version(version, sector)
		fprintf(stderr, "  write %u: began %d, ended %d, superseded %d%s\n", version->write,
			(int)version->began, (int)version->ended, (int)version->superseded,
			may_survive(version) ? "" : ", durably");
	fail("%s: sector %u (block %u) holds write %u of sector %u", source, sector,
	     sector / GC_BLOCK_SECTORS, cell_write(value), cell_sector(value));
}

static struct version *expect(u32 sector, cell_t value, u32 read_began, const char *source)
{
	struct version *seen = find(sector, value, read_began);

	if (!seen)
		oracle_fail(sector, value, source);
	return seen;
}

void oracle_read(u32 sector, cell_t value, u32 read_began, const char *source)
{
	const struct version *seen = expect(sector, value, read_began, source);

	if (seen->write == UNSPECIFIED || seen->ended > read_began)
		return;
	/* Of the writes that were over when the read began, this one came last. */
	for_each_version(other, sector)
		if (other != seen && other->ended < read_began && !(other->wavers && seen->wavers))
			supersede(other, other->ended > seen->ended ? other->ended : seen->ended,
				  seen->failed);
}

void oracle_crash(void)
{
	for (u32 sector = 0; sector < origin_sectors; sector++) {
		prune(sector, NEVER);
		for_each_version(version, sector) {
			version->began = version->ended = 0;
			version->superseded = version->replaced = NEVER;
		}
	}
}

static void keep_only(u32 sector, const u32 *writes, u32 count)
{
	bool differ = false;

	for_each_version(version, sector)
		version->superseded = version->replaced = 0;
	prune(sector, NEVER);
	for (u32 i = 0; i < count; i++) {
		if (i && writes[i] == writes[0])
			continue;
		add(sector, writes[i], 0, 0);
		differ |= i;
	}
	for_each_version(version, sector)
		version->wavers = differ;
}

void oracle_recovered(u32 sector, const cell_t *values, u32 count, const char *source)
{
	u32 writes[MAX_PLACES];

	for (u32 i = 0; i < count; i++)
		writes[i] = expect(sector, values[i], NEVER - 1, source)->write;
	if (pool[newest[sector]].next)
		keep_only(sector, writes, count);
}

bool oracle_unspecified(u32 sector)
{
	for_each_version(version, sector)
		if (version->write == UNSPECIFIED && version->superseded == NEVER)
			return true;
	return false;
}

void oracle_adopt(u32 sector, const cell_t *values, u32 count)
{
	u32 writes[MAX_PLACES];

	for (u32 i = 0; i < count; i++)
		writes[i] = cell_write(values[i]);
	keep_only(sector, writes, count);
}
