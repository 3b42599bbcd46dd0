// SPDX-License-Identifier: GPL-2.0
/*
 * usage: render table|json|prometheus|check [NAME STATUS-LINE]...
 * Prints what gcache_stat would for these caches. The status "linear" stands for a detached one.
 */
#include <err.h>

#include "stat/stat.h"

int main(int argc, char **argv)
{
	struct volume_list caches = {};

	sysfs_root = "/nonexistent";
	for (int i = 2; i + 1 < argc; i += 2) {
		struct volume *volume;

		caches.volumes = cli_grow(caches.volumes, caches.count, sizeof(*volume));
		volume = &caches.volumes[caches.count++];
		TEXT_COPY(volume->info.name, argv[i]);
		volume->detached = !strcmp(argv[i + 1], "linear");
		if (!volume->detached && !volume_parse_status(argv[i + 1], &volume->status))
			errx(1, "bad status: %s", argv[i + 1]);
	}
	if (!strcmp(argv[1], "check"))
		return check_print(stdout, &caches);
	if (!strcmp(argv[1], "json")) {
		json_print(stdout, &caches);
	} else if (!strcmp(argv[1], "prometheus")) {
		prometheus_print(stdout, &caches);
	} else {
		table_print(stdout, &caches);
		if (caches.count == 1)
			table_print_counters(stdout, caches.volumes);
	}
	return 0;
}
