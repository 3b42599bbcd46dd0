// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "ops/drain.h"
#include "registry/snapshots.h"
#include "stat/stat.h"
#include "unit.h"

static void the_targets_line_reads_back(void **state)
{
	struct gc_status status = { .state = GC_STATE_RETIRED, .mode = GC_MODE_BACK }, read;
	char line[4096];

	status.flags = GC_SUPER_OPTIONAL_SSD;
	memset(status.uuid, 0xa7, GC_UUID_SIZE);
	gc_settings_complete(&status.settings);
	for (int i = 0; i < GC_STAT_COUNT; i++)
		status.stat[i] = U64_MAX - i;
	gc_status_format(&status, line, sizeof(line) - 32);
	strcat(line, " later_key=word");
	assert_true(volume_parse_status(line, &read));
	assert_memory_equal(&read, &status, sizeof(status));
}

static void a_line_that_hides_dirty_data_is_refused(void **state)
{
	struct gc_status status;

	assert_true(volume_parse_status("state=ok dirty_bytes=0", &status));
	assert_false(volume_parse_status("state=ok", &status));
	assert_false(volume_parse_status("state=ok dirty_bytes=-1", &status));
	assert_false(volume_parse_status("state=novel dirty_bytes=0", &status));
	assert_false(volume_parse_status("Error", &status));
}

static void rates_cover_only_the_interval(void **state)
{
	const struct gc_status before = { .stat = { [GC_READ_BYTES] = 1000,
						    [GC_SSD_READ_BYTES] = 100,
						    [GC_DIRTY_BYTES] = 900 } };
	const struct gc_status after = { .stat = { [GC_READ_BYTES] = 1400,
						   [GC_READ_HIT_BYTES] = 300,
						   [GC_SSD_READ_BYTES] = 400,
						   [GC_DIRTY_BYTES] = 600,
						   [GC_TIMED_HITS] = 2,
						   [GC_TIMED_HIT_NS] = 200000 } };
	struct rates rates = rates_between(&before, &after, 2);

	assert_true(rates.read_hit_percent == 75 && rates.ssd_read == 150);
	assert_true(rates.drain_seconds == 4);
	assert_true(fabs(rates.hit_seconds - 1e-4) < 1e-12 && isnan(rates.miss_seconds));

	/* The other way round, the counters were reset and dirty data grows. */
	rates = rates_between(&after, &before, 2);
	assert_true(rates.ssd_read == 50 && isnan(rates.drain_seconds));
	assert_true(isnan(rates_between(&after, &after, 1).read_hit_percent));
}

static void new_writes_do_not_pass_for_a_stopped_drain(void **state)
{
	const struct gc_status before = { .stat = { [GC_WRITES] = 9, [GC_WRITE_BYTES] = 90000 } };
	struct gc_status after = before;

	assert_false(drain_was_stopped(&before, &after));
	after.stat[GC_DIRTY_BYTES] = after.stat[GC_LOST_BYTES] = 4096;
	assert_false(drain_was_stopped(&before, &after));
	after.stat[GC_DIRTY_BYTES] += 8192;
	assert_true(drain_was_stopped(&before, &after));
	after.stat[GC_WRITES]++;
	after.stat[GC_WRITE_BYTES] += 1024;
	assert_false(drain_was_stopped(&before, &after));
	/* The counters were reset. */
	after.stat[GC_WRITES] = after.stat[GC_WRITE_BYTES] = 0;
	assert_true(drain_was_stopped(&before, &after));
}

static struct redundancy redundancy_in(const char *type, const char *status)
{
	struct redundancy redundancy = {};

	redundancy_add_target(&redundancy, 1, &(struct mapper_target){ 0, 8, type, status });
	return redundancy;
}

static void members_of_lvm_arrays_are_counted(void **state)
{
	assert_int_equal(redundancy_in("raid", "raid1 2 AA 8/8 idle 0 0 -").missing, 0);
	assert_int_equal(redundancy_in("raid", "raid1 2 aa 1/8 resync 0 0 -").missing, 0);
	assert_int_equal(redundancy_in("raid", "raid1 2 Aa 1/8 recover 0 0 -").missing, 1);
	assert_int_equal(redundancy_in("raid", "raid6_zr 5 AD-AA 8/8 idle 0 0 -").missing, 2);
	assert_int_equal(redundancy_in("raid", "raid5_ls 4 AAAa 1/8 reshape 0 0 -").missing, 0);
	assert_true(redundancy_in("raid", "raid5_ls 4 AAAa 1/8 reshape 0 0 -").reshaping);
	assert_false(redundancy_in("raid", "raid5_ls 3 AAA 1/8 check 0 0 -").reshaping);
	assert_int_equal(redundancy_in("mirror", "2 8:0 8:16 1/8 1 AA 1 core").missing, 0);
	assert_int_equal(redundancy_in("mirror", "2 8:0 8:16 8/8 1 DA 3 disk 8:32 A").missing, 1);
}

static void only_thin_snapshots_of_the_volume_count(void **state)
{
	static const char metadata[] =
		"# A comment\ncontents = \"Text Format Volume Group\"\n"
		"vg {\nid = \"a-a\"\nlogical_volumes {\n"
		"home {\nid = \"b-b\"\nsegment1 {\ntype = \"thin\"\n}\n}\n"
		"data {\nid = \"c-c\"\nsegment1 {\ntype = \"thin\"\n}\n}\n"
		"monday {\nid = \"d-d\"\nsegment1 {\ntype = \"thin\"\norigin = \"home\"\n}\n}\n"
		"empty {\n}\n}\n}\n";
	struct snapshots found = {};

	snapshots_add_thin(&found, metadata, "LVM-aacc");
	snapshots_add_thin(&found, metadata, "LVM-aadd");
	snapshots_add_thin(&found, metadata, "LVM-zzbb");
	snapshots_add_thin(&found, "vg {", "LVM-aabb");
	assert_int_equal(found.count, 0);
	snapshots_add_thin(&found, metadata, "LVM-aabb");
	assert_int_equal(found.count, 1);
	assert_string_equal(found.list->name, "vg/monday");
	assert_string_equal(found.list->id, "LVM-aadd");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_targets_line_reads_back),
		cmocka_unit_test(a_line_that_hides_dirty_data_is_refused),
		cmocka_unit_test(rates_cover_only_the_interval),
		cmocka_unit_test(new_writes_do_not_pass_for_a_stopped_drain),
		cmocka_unit_test(members_of_lvm_arrays_are_counted),
		cmocka_unit_test(only_thin_snapshots_of_the_volume_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
