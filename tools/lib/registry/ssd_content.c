// SPDX-License-Identifier: GPL-2.0
#include "registry/ssd_content.h"

#include "cache/ram.h"
#include "gpucache.h"
#include "registry/records.h"
#include "registry/seen.h"

/* After a crash only the log knows. If that cannot be read, there may be dirty data. */
static void count_dirty(const struct device *ssd, struct ssd_content *content)
{
	struct gc_status status;
	struct gc_report report;
	struct backend backend;
	struct gc_cache *cache;

	if (content->super.flags & GC_SUPER_STOPPED) {
		content->dirty_bytes = content->super.dirty_blocks * GC_BLOCK_SIZE;
		return;
	}
	if (gc_open(backend_init(&backend, ssd, NULL), ram_available(), &report, &cache))
		return;
	gc_get_status(cache, &status);
	gc_close(cache);
	content->dirty_bytes = status.stat[GC_DIRTY_BYTES];
	content->signature.may_be_dirty = content->dirty_bytes;
}

static void describe_ours(const struct device *ssd, struct ssd_content *content, enum gc_error err)
{
	struct signature *signature = &content->signature;

	content->ours = true;
	content->has_super = !err;
	*signature = (struct signature){ .cache = true, .may_be_dirty = true };
	if (err) {
		TEXT_COPY(signature->description, err == GC_NEWER_FORMAT ?
							  "a gpucache of a newer format" :
							  "a damaged gpucache");
		return;
	}
	snprintf(signature->description, sizeof(signature->description), "the gpucache '%s'",
		 content->super.name);
	content->older = seen_is_old_copy(ssd, &content->super);
	if (records_is_stale(&content->super)) {
		signature->may_be_dirty = content->older = false;
		return;
	}
	if (gc_super_may_be_dirty(&content->super))
		count_dirty(ssd, content);
	else
		signature->may_be_dirty = false;
}

int ssd_content_read(const struct device *ssd, struct ssd_content *content)
{
	enum gc_error err;
	int error;

	*content = (struct ssd_content){};
	err = ssd_read_super(ssd, &content->super);
	if (!err || err == GC_NEWER_FORMAT || err == GC_SUPER_DAMAGED) {
		describe_ours(ssd, content, err);
		return 0;
	}
	if (err != GC_NOT_A_CACHE && err != GC_SSD_UNREADABLE)
		return ssd_explain(ssd, &content->super, err);
	error = err == GC_SSD_UNREADABLE ? -EIO : signature_probe(ssd, &content->signature);
	if (error)
		return cli_fail("cannot read %s to see what it holds: %s", ssd->path,
				strerror(-error));
	return 0;
}

int ssd_content_refuse_dirty(const struct device *ssd, const struct ssd_content *content)
{
	char amount[80] = "which may hold dirty data", rescue[PATH_MAX + 40];

	if (!content->signature.may_be_dirty)
		return 0;
	if (content->older)
		return cli_fail(
			"%s holds an old copy of %s, with dirty data from that time.\n"
			"Unless it is the only copy left, throw that away with --discard-dirty-data.",
			ssd->path, content->signature.description);
	if (content->dirty_bytes)
		snprintf(amount, sizeof(amount), "with %s of dirty data",
			 text_size(content->dirty_bytes).text);
	snprintf(rescue, sizeof(rescue), "'gcache_check --drain %s'", ssd->path);
	return cli_fail("%s holds %s, %s that its origin lacks.\n"
			"Write that back with %s, or throw it away with --discard-dirty-data.",
			ssd->path, content->signature.description, amount,
			content->ours ? rescue : "that cache's own tools");
}
