// SPDX-License-Identifier: GPL-2.0
#include "cache/path_lookup.h"

#include "blockdev/topology.h"

int path_lookup_find(int fd, struct volume *volume)
{
	struct volume_list list;
	int found = 0;

	if (volume_list(&list))
		return -1;
	for (size_t i = 0; i < list.count; i++)
		if (topology_holds_file(fd, list.volumes[i].info.number) && !found++)
			*volume = list.volumes[i];
	free(list.volumes);
	return found;
}

int path_lookup_refuse(const char *path)
{
	return cli_fail(
		"%s is not on a cached volume; gcache_stat lists the caches, and lsblk what is mounted on them",
		path);
}

int path_lookup_require_ssd(const struct volume *volume)
{
	if (!volume->detached && volume->status.state == GC_STATE_OK)
		return 0;
	return cli_fail("%s has no working SSD (its state is %s); see gcache_stat",
			volume->info.name, volume_state_name(volume));
}
