// SPDX-License-Identifier: GPL-2.0
#include "volume.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

dev_t gc_volume_number(struct gc_disks *disks)
{
	return disk_devt(dm_disk(gc_volume_of(disks)->md));
}
