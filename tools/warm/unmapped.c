// SPDX-License-Identifier: GPL-2.0
/* Trees whose blocks cannot be found. The caller reads them, and the cache keeps what it will. */
#include "warm.h"

static uint64_t capacity_of(const struct tree *tree)
{
	const struct gc_status *status = &tree->mounted->volume.status;

	if (!tree->mounted->has_volume)
		return UINT64_MAX;
	return capacity_available(status, status->stat[GC_PINNED_BYTES], false).bytes;
}

int unmapped_prepare(const struct tree *tree, bool partial)
{
	if (partial || tree->residency.total <= capacity_of(tree))
		return 0;
	return cli_fail(
		"%s does not fit: it takes %s, and %s has room for %s; --partial loads what fits",
		tree->pin.path, text_size(tree->residency.total).text,
		tree->mounted->volume.info.name, text_size(capacity_of(tree)).text);
}

static int check_admission(struct volume *volume, uint64_t uncached_before)
{
	if (ranges_commit(volume) || volume_refresh(volume))
		return -1;
	if (volume->status.stat[GC_UNCACHED_READS] > uncached_before)
		cli_warn(
			"%s did not keep all that was read; if it is full, run 'gcache_ctl %s drop-clean' and warm again",
			volume->info.name, volume->info.name);
	return 0;
}

int unmapped_warm(struct tree *tree, const struct caller *caller)
{
	struct reading_order order = { tree->residency.total, capacity_of(tree),
				       tree->counts.not_followed || tree->counts.unreadable };
	struct volume *volume = &tree->mounted->volume;
	uint64_t uncached;

	if (tree->mounted->has_volume && volume_refresh(volume))
		return -1;
	uncached = volume->status.stat[GC_UNCACHED_READS];
	memset(&tree->counts, 0, sizeof(tree->counts));
	if (caller->read(tree->operand, &order, &tree->counts))
		return -1;
	return tree->mounted->has_volume ? check_admission(volume, uncached) : 0;
}
