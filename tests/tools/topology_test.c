// SPDX-License-Identifier: GPL-2.0
/* Stacks that a guest does not have, in a sysfs made of files. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "blockdev/topology.h"
#include "unit.h"

static dev_t put(unsigned int minor, const char *attribute, const char *value)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "sys/dev/block/60:%u/%s", minor, attribute);
	for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
	file = fopen(path, "w");
	assert_non_null(file);
	fprintf(file, "%s\n", value);
	fclose(file);
	return makedev(60, minor);
}

static void fabrics_are_networked(void **state)
{
	assert_false(topology_networked(put(1, "device/transport", "pcie")));
	assert_true(topology_networked(put(2, "device/transport", "tcp")));
	assert_false(topology_networked(put(3, "device/nvme0/transport", "pcie")));
	assert_true(topology_networked(put(4, "device/nvme12/transport", "rdma")));
	assert_true(topology_networked(put(5, "slaves/nvme12n1/dev", "60:4")));
}

static void a_partition_is_located_and_a_member_is_not(void **state)
{
	dev_t disk = put(10, "size", "9000"), part = put(11, "partition", "1");
	dev_t array = put(12, "slaves/disk/dev", "60:10");
	uint64_t sector;

	put(11, "../dev", "60:10");
	put(11, "start", "2048");
	put(11, "size", "4096");
	put(12, "size", "9000");
	assert_true(topology_locate(part, disk, &sector));
	assert_int_equal(sector, 2048);
	assert_true(topology_locate(disk, disk, &sector));
	assert_int_equal(sector, 0);
	assert_false(topology_locate(disk, part, &sector));
	assert_false(topology_locate(array, disk, &sector));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fabrics_are_networked),
		cmocka_unit_test(a_partition_is_located_and_a_member_is_not),
	};

	sysfs_root = "sys";
	return cmocka_run_group_tests(tests, NULL, NULL);
}
