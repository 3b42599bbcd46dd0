// SPDX-License-Identifier: GPL-2.0
/*
 * usage: render table|json|prometheus|check [NAME STATUS-LINE]...
 * Prints what gcache_stat would for these caches. The status "linear" stands for a detached one.
 */
#include <err.h>

#include "stat/stat.h"

int main(int argc, char **argv)
{
	struct cache_list list = {};

	sysfs_root = "/nonexistent";
	for (int i = 2; i + 1 < argc; i += 2) {
		struct volume *volume;
		struct cache *cache;

		list.caches = cli_grow(list.caches, list.count, sizeof(*cache));
		cache = &list.caches[list.count++];
		for (enum topic topic = 0; topic < TOPICS; topic++)
			cache->inspection.known[topic] = true;
		volume = &cache->volume;
		volume->ssd = makedev(8, 0);
		volume->origin = makedev(9, 0);
		TEXT_COPY(volume->info.name, argv[i]);
		volume->detached = !strcmp(argv[i + 1], "linear");
		if (!volume->detached && !volume_parse_status(argv[i + 1], &volume->status))
			errx(1, "bad status: %s", argv[i + 1]);
	}
	if (!strcmp(argv[1], "check"))
		return check_print(stdout, &list);
	if (!strcmp(argv[1], "json")) {
		json_print(stdout, &list);
	} else if (!strcmp(argv[1], "prometheus")) {
		prometheus_print(stdout, &list);
	} else {
		table_print(stdout, &list);
		if (list.count == 1)
			table_print_counters(stdout, &list.caches->volume);
	}
	return 0;
}
