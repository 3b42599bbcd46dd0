// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "registry/origins.h"
#include "unit.h"
#include "util/cli.h"

#define UUID "000102030405060708090a0b0c0d0e0f"
#define LINE "home " UUID " md:1 retired,path=/dev/a%20b"

static struct origins parse(const char *text)
{
	FILE *stream = fmemopen((void *)text, strlen(text), "r");
	struct origins origins = { .lock = -1 };

	origins_parse(&origins, stream, "test");
	fclose(stream);
	return origins;
}

static void expect_printed(const struct origins *origins, const char *expected)
{
	char text[1024] = "";
	FILE *stream = fmemopen(text, sizeof(text), "w");

	origins_print(origins, stream);
	fclose(stream);
	assert_string_equal(text, expected);
}

static void any_editors_spelling_reads_alike(void **state)
{
	static const char *const spellings[] = {
		"#c\n" LINE,
		"\xef\xbb\xbf#c\r\n" LINE "\r\n\r\n",
		"#c\r" LINE "\r",
		"  #c\n\thome\t00010203-0405-0607-0809-0A0B0C0D0E0F  md:1  Retired, path=/dev/a%20b, ",
		"#c\n" LINE " # é\n",
	};

	for (size_t i = 0; i < CLI_COUNT(spellings); i++) {
		struct origins origins = parse(spellings[i]);

		assert_int_equal(origins.bad_lines, 0);
		expect_printed(&origins, "#c\n" LINE "\n");
		origins_close(&origins);
	}
}

static void a_bad_line_is_counted_and_spares_the_others(void **state)
{
#define OTHER "other ff0102030405060708090a0b0c0d0e0f "
	static const char *const texts[] = {
		LINE "\n" OTHER "md:2 retired;epoch=1",
		LINE "\n" OTHER "md:2 retired=1",
		LINE "\n" OTHER "md:2",
		LINE "\n" OTHER "md:2 retierd",
		LINE "\n" OTHER "/dev/md0 -",
		LINE "\n" OTHER "md:2 path=%zz",
		LINE "\n" OTHER "md:2 # retired",
		LINE "\n" OTHER "md:2 a=b#c k\xef=v",
		LINE "\nother 0102 md:2 -",
		"home " UUID " md:1 -\n" LINE,
	};

	for (size_t i = 0; i < CLI_COUNT(texts); i++) {
		struct origins origins = parse(texts[i]);

		assert_int_equal(origins.bad_lines, 1);
		assert_int_equal(origins.count, 1);
		assert_int_equal(origins.records[0].flags, ORIGIN_RETIRED);
		origins_close(&origins);
	}
}

static void values_can_be_replaced_and_unknown_ones_stay(void **state)
{
	struct origins origins = parse("#\n" LINE ",future=1");
	char value[ORIGIN_TEXT_SIZE];

	assert_true(origins_set(origins.records, "version", "a, b=#\n"));
	assert_true(origins_set(origins.records, "path", ""));
	assert_false(origins_get(origins.records, "ver", value));
	assert_true(origins_get(origins.records, "version", value));
	assert_string_equal(value, "a, b=#\n");
	expect_printed(&origins,
		       "#\nhome " UUID " md:1 retired,future=1,version=a%2C%20b%3D%23%0A\n");
	origins_close(&origins);
}

static void released_records_claim_nothing(void **state)
{
	struct origins origins = parse("home " UUID " md:1 released");

	assert_null(origins_by_name(&origins, "home"));
	assert_false(origins_has_identity(&origins, "md:1"));
	assert_non_null(origins_by_uuid(&origins, origins.records[0].uuid));
	origins_close(&origins);
}

static int add_record(uint8_t number)
{
	struct origin_record record = { .name = "a", .uuid = { number }, .identity = "none" };
	struct origins origins;

	if (origins_edit(&origins))
		return 1;
	origins_put(&origins, &record);
	return !!origins_write(&origins);
}

static void concurrent_edits_all_last(void **state)
{
	const int writers = 16;
	struct origins origins;
	int status;

	setenv("GCACHE_ORIGINS", "new-folder/origins", 1);
	for (int i = 0; i < writers; i++)
		if (!fork())
			_exit(add_record(i));
	while (wait(&status) > 0)
		assert_int_equal(status, 0);
	assert_int_equal(origins_read(&origins), 0);
	assert_int_equal(origins.count, writers);
	origins_close(&origins);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_editors_spelling_reads_alike),
		cmocka_unit_test(a_bad_line_is_counted_and_spares_the_others),
		cmocka_unit_test(values_can_be_replaced_and_unknown_ones_stay),
		cmocka_unit_test(released_records_claim_nothing),
		cmocka_unit_test(concurrent_edits_all_last),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
