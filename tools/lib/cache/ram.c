// SPDX-License-Identifier: GPL-2.0
#include "cache/ram.h"

#include <sys/mman.h>
#include <unistd.h>

#include "gpucache.h"
#include "util/cli.h"
#include "util/text.h"

#define HOST_RESERVE_BYTES (32ull << 20)

u64 ram_available(void)
{
	u64 bytes = (u64)sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE), kib;
	FILE *stream = fopen("/proc/meminfo", "re");
	char line[128];

	if (stream) {
		while (fgets(line, sizeof(line), stream))
			if (sscanf(line, "MemAvailable: %llu", &kib) == 1)
				bytes = kib << 10;
		fclose(stream);
	}
	return bytes > HOST_RESERVE_BYTES ? bytes - HOST_RESERVE_BYTES : 0;
}

int ram_check(const struct gc_layout *layout)
{
	u64 needed = gc_memory_needed(layout), unreserved = ram_available();
	/* The module takes no more than seven eighths. */
	u64 available = min_t(u64, unreserved, (unreserved + HOST_RESERVE_BYTES) / 8 * 7);

	if (needed <= available)
		return 0;
	return cli_fail("not enough memory: this cache needs %s of RAM, and %s is available.\n"
			"Free some, or create the cache with a larger -b or a smaller -s.",
			text_size(needed).text, text_size(available).text);
}

void ram_lock(void)
{
	if (mlockall(MCL_CURRENT | MCL_FUTURE))
		cli_warn("cannot lock this process in memory: %m");
}
