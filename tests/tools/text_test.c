// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "unit.h"
#include "util/cli.h"
#include "util/text.h"

static void sizes_follow_flashcache(void **state)
{
	static const struct {
		const char *text;
		uint64_t bytes;
	} good[] = {
		{ "8", 4096 },	   { "8s", 4096 },	{ "4k", 4096 },	       { "4K", 4096 },
		{ "010k", 10240 }, { "3MiB", 3 << 20 }, { "1gb", 1ull << 30 }, { "2T", 2ull << 40 },
	};
	static const char *const bad[] = {
		"",	 "k",	 "-1",	"+1", " 1",  "1 k",	  "1.5g",
		"1,000", "0x10", "4kk", "4b", "1e3", "16777216t", "99999999999999999999",
	};
	uint64_t bytes;

	for (size_t i = 0; i < CLI_COUNT(good); i++) {
		assert_true(text_parse_size(good[i].text, &bytes));
		assert_int_equal(bytes, good[i].bytes);
	}
	for (size_t i = 0; i < CLI_COUNT(bad); i++)
		assert_false(text_parse_size(bad[i], &bytes));
}

static void sizes_and_times_print_short(void **state)
{
	assert_string_equal(text_size(0).text, "0 B");
	assert_string_equal(text_size(1536).text, "1.5 KiB");
	assert_string_equal(text_size((1 << 20) - 1).text, "1.0 MiB");
	assert_string_equal(text_size(477ull << 30).text, "477 GiB");
	assert_string_equal(text_size(UINT64_MAX).text, "16.0 EiB");
	assert_string_equal(text_duration(59.6).text, "1m00s");
	assert_string_equal(text_duration(3 * 3600 + 420).text, "3h07m");
	assert_string_equal(text_duration(INFINITY).text, ">99h");
}

static void names_are_safe_everywhere(void **state)
{
	static const char *const bad[] = { "",	      "a b", "a/b", "..", "-f",
					   "control", "a\n", "é",   "a\"" };
	char longest[129] = "";

	assert_null(text_name_problem("home_cached-1.a"));
	for (size_t i = 0; i < CLI_COUNT(bad); i++)
		assert_non_null(text_name_problem(bad[i]));
	assert_null(text_name_problem(memset(longest, 'a', 127)));
	assert_non_null(text_name_problem(memset(longest, 'a', 128)));
}

static void every_byte_survives_escaping(void **state)
{
	char text[256] = "", escaped[800], again[256];

	for (int i = 1; i < 256; i++)
		text[i - 1] = i;
	assert_true(text_escape(escaped, sizeof(escaped), text));
	assert_null(strpbrk(escaped, " \t\n,=#\"'"));
	assert_true(text_unescape(again, sizeof(again), escaped));
	assert_string_equal(again, text);
	assert_false(text_escape(escaped, 3, " "));
	assert_false(text_unescape(again, sizeof(again), "%4"));
	assert_false(text_unescape(again, sizeof(again), "a%00b"));
}

static void broken_utf8_is_mended(void **state)
{
	char text[] = "é€𝄞 \xc0\xaf \xed\xa0\x80 \xf8\x90\x80\x80 \xe2\x82";

	text_make_utf8(text);
	assert_string_equal(text, "é€𝄞 ?? ??? ???? ??");
}

static void no_control_character_reaches_a_terminal(void **state)
{
	char text[] = "é\xc2\xa0\n\033[m\t\x7f\xc2\x9b\x9b€";

	text_make_harmless(text, true);
	assert_string_equal(text, "é\xc2\xa0\n?[m?????€");
	text_make_harmless(text, false);
	assert_null(strchr(text, '\n'));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_follow_flashcache),
		cmocka_unit_test(sizes_and_times_print_short),
		cmocka_unit_test(names_are_safe_everywhere),
		cmocka_unit_test(every_byte_survives_escaping),
		cmocka_unit_test(broken_utf8_is_mended),
		cmocka_unit_test(no_control_character_reaches_a_terminal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
