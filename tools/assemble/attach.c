// SPDX-License-Identifier: GPL-2.0
/*
 * The initramfs cannot record that a planned cache has come, and so makes its volume without it.
 * Attaching updates the initramfs before the cache takes any data.
 */
#include "assemble.h"
#include "registry/planned.h"
#include "util/sibling.h"

int attach_planned(const struct origin_record *record)
{
	const struct gc_layout *layout;
	struct discovery discovery;
	struct volume volume;

	if (!planned_is(record) || volume_query(record->name, &volume) || !volume.detached)
		return 0;
	if (!discovery_run(record->name, &discovery) || !discovery.has_ssd)
		return cli_fail("%s runs uncached, because its SSD is missing", record->name);
	layout = &discovery.super.layout;
	if (sibling_run((const char *[]){ "gcache_ctl", record->name, "attach", discovery.ssd.path,
					  "--size",
					  text_number(gc_sectors(layout->ssd_blocks)).text,
					  "--checksums", layout->checksums ? "on" : "off", NULL }))
		return cli_fail("%s runs uncached, for the reason above; the next boot tries again",
				record->name);
	return 0;
}
