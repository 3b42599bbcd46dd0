// SPDX-License-Identifier: GPL-2.0
#include "ops/retire.h"

#include "registry/records.h"

int retire_get_record(const struct volume *volume, struct origin_record *record)
{
	int found = records_find(volume->status.uuid, record);

	if (found)
		return found < 0 ? -1 : 0;
	/* Plain dmsetup allows names that the file does not. */
	TEXT_COPY(record->name, text_name_problem(volume->info.name) ?
					text_uuid(volume->status.uuid).text :
					volume->info.name);
	memcpy(record->uuid, volume->status.uuid, GC_UUID_SIZE);
	records_describe_origin(record, volume->origin, volume->status.flags);
	return 0;
}

/* Dirty data can have been replaced by a write that is still in the origin's volatile cache. */
static int flush_origin(const struct volume *volume)
{
	struct device origin;
	int error;

	if (volume->status.flags & GC_SUPER_READ_ONLY_ORIGIN)
		return 0;
	device_from_number(&origin, volume->origin);
	if (device_open(&origin, 0))
		return -1;
	error = device_flush(&origin);
	device_close(&origin);
	return error ? cli_fail("cannot flush the origin %s: %s", origin.path, strerror(-error)) :
		       0;
}

int retire_volume(struct volume *volume, bool discard_dirty_data)
{
	const struct gc_status *status = &volume->status;
	const char *name = volume->info.name;
	struct origin_record record;

	if (status->stat[GC_DIRTY_BYTES] && !discard_dirty_data)
		return cli_fail(
			"the SSD of %s has failed with %s of dirty data, so writes fail.\n"
			"Unmount it, run gcache_remove, and get the SSD back for gcache_load or 'gcache_check --drain'.\n"
			"'gcache_ctl %s retire --discard-dirty-data' gives that data up.",
			name, text_size(status->stat[GC_DIRTY_BYTES]).text, name);
	if (records_lie_on(volume->info.number))
		return cli_fail(
			"%s lies on %s itself, so the failure of its SSD cannot be recorded, and writes fail",
			origins_path(), name);
	if (flush_origin(volume) || retire_get_record(volume, &record) ||
	    records_retire(status->uuid, status->stat[GC_EPOCH], &record))
		return cli_fail("the failure of the SSD of %s is not on record, so writes fail",
				name);
	if (!volume_send(volume, "retire%s", discard_dirty_data ? " discard_dirty" : ""))
		return 0;
	/* The origin has not moved on, so whatever the SSD holds is still good. */
	if (!(record.flags & ORIGIN_RETIRED) && !volume_refresh(volume) &&
	    status->state == GC_STATE_SSD_FAILED)
		records_clear_flags(record.uuid, ORIGIN_RETIRED);
	return -1;
}
