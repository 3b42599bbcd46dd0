// SPDX-License-Identifier: GPL-2.0
/* Kinds of devices that a guest does not have, in a sysfs made of files. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "blockdev/identity.h"
#include "unit.h"

/* The arguments are pairs of an attribute and its value. */
#define identify(...) identify_pairs((const char *[]){ __VA_ARGS__, NULL })

static struct identity identify_pairs(const char **pair)
{
	static unsigned int minor;

	minor++;
	for (; *pair; pair += 2) {
		char path[PATH_MAX];
		FILE *file;

		snprintf(path, sizeof(path), "sys/dev/block/60:%u/%s", minor, pair[0]);
		for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
			*slash = '\0';
			mkdir(path, 0755);
		}
		file = fopen(path, "w");
		assert_non_null(file);
		fprintf(file, "%s\n", pair[1]);
		fclose(file);
	}
	return identity_of(makedev(60, minor));
}

static void each_kind_has_its_identity(void **state)
{
	assert_string_equal(identify("device/wwid", "t10.ATA  Disk,1   ").text,
			    "wwid:t10.ATA%20%20Disk%2C1");
	assert_string_equal(identify("wwid", "eui.1", "device/serial", "s").text, "wwid:eui.1");
	assert_string_equal(identify("backend", "store/set").text, "nbd:store/set");
	assert_string_equal(identify("device/cluster_fsid", "c", "device/pool_id", "2",
				     "device/image_id", "i", "device/snap_id", "4")
				    .text,
			    "rbd:c/2/i@4");
}

static void luks_keeps_its_identity_under_any_name(void **state)
{
#define LUKS "CRYPT-LUKS2-00112233445566778899aabbccddeeff"
	assert_string_equal(identify("dm/uuid", LUKS "-home").text, "dm:" LUKS);
}

static void what_changes_between_boots_is_no_identity(void **state)
{
	assert_false(identity_is_stable(identify("dm/uuid", "CRYPT-PLAIN-a").text));
	assert_false(identity_is_stable(identify("serial", "  ", "diskseq", "7").text));
	assert_false(
		identity_is_stable(identify("md/metadata_version", "none", "md/uuid", "1").text));
	assert_false(identity_is_stable(
		identify("md/metadata_version", "external:/md127/0", "md/uuid", "0").text));
}

static void long_values_stay_apart(void **state)
{
	char value[400] = "";
	struct identity first = identify("wwid", memset(value, ' ' + 1, 300));

	value[299] = 'x';
	assert_true(text_is_identity(first.text));
	assert_string_not_equal(identify("wwid", value).text, first.text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_has_its_identity),
		cmocka_unit_test(luks_keeps_its_identity_under_any_name),
		cmocka_unit_test(what_changes_between_boots_is_no_identity),
		cmocka_unit_test(long_values_stay_apart),
	};

	sysfs_root = "sys";
	return cmocka_run_group_tests(tests, NULL, NULL);
}
