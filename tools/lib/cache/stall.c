// SPDX-License-Identifier: GPL-2.0
#include "cache/stall.h"

int stall_refuse(const struct volume *volume)
{
	/* Nothing may keep an SSD that has failed from being taken out. */
	enum side first = volume->status.state == GC_STATE_OK ? SIDE_SSD : SIDE_ORIGIN;

	for (enum side side = first; side < SIDES; side++)
		if (stall_ms(volume, side) >= STALL_MS)
			return cli_fail(
				"the %s %s has not answered for %s, and this command would hang with it; see dmesg, and try again once it answers or has failed",
				side_name(side), sysfs_path(side_device(volume, side)).text,
				text_duration(stall_ms(volume, side) / 1e3).text);
	return 0;
}
