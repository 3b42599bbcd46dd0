// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "drain.h"
#include "stat/stat.h"
#include "unit.h"

static void the_targets_line_reads_back(void **state)
{
	struct gc_status status = { .state = GC_STATE_RETIRED, .mode = GC_MODE_BACK }, read;
	char line[4096];

	status.flags = GC_SUPER_OPTIONAL_SSD;
	memset(status.uuid, 0xa7, GC_UUID_SIZE);
	gc_settings_complete(&status.settings);
	for (int i = 0; i < GC_FIGURE_COUNT; i++)
		status.figure[i] = U64_MAX - i;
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
	const struct gc_status before = { .figure = { [GC_READ_BYTES] = 1000,
						      [GC_SSD_READ_BYTES] = 100,
						      [GC_DIRTY_BYTES] = 900 } };
	const struct gc_status after = { .figure = { [GC_READ_BYTES] = 1400,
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
	const struct gc_status before = { .figure = { [GC_WRITES] = 9, [GC_WRITE_BYTES] = 90000 } };
	struct gc_status after = before;

	assert_false(drain_was_stopped(&before, &after));
	after.figure[GC_DIRTY_BYTES] = after.figure[GC_LOST_BYTES] = 4096;
	assert_false(drain_was_stopped(&before, &after));
	after.figure[GC_DIRTY_BYTES] += 8192;
	assert_true(drain_was_stopped(&before, &after));
	after.figure[GC_WRITES]++;
	after.figure[GC_WRITE_BYTES] += 1024;
	assert_false(drain_was_stopped(&before, &after));
	/* The counters were reset. */
	after.figure[GC_WRITES] = after.figure[GC_WRITE_BYTES] = 0;
	assert_true(drain_was_stopped(&before, &after));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_targets_line_reads_back),
		cmocka_unit_test(a_line_that_hides_dirty_data_is_refused),
		cmocka_unit_test(rates_cover_only_the_interval),
		cmocka_unit_test(new_writes_do_not_pass_for_a_stopped_drain),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
