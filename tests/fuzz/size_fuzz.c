// SPDX-License-Identifier: GPL-2.0
/* The tools' sizes, against floating-point arithmetic that cannot overflow. */
#include <ctype.h>

#include "fuzz.h"
#include "util/text.h"

static long double unit_of(char suffix)
{
	long double unit = 1024;

	if (!suffix || suffix == 's')
		return 512;
	for (const char *letter = "kmgtpe"; *letter != suffix; letter++, unit *= 1024)
		require(*letter);
	return unit;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	long double number = 0;
	const char *at = text;
	uint64_t bytes;

	if (text_parse_size(text, &bytes)) {
		require(isdigit((unsigned char)*at));
		for (; isdigit((unsigned char)*at); at++)
			number = number * 10 + (*at - '0');
		require(number * unit_of(tolower((unsigned char)*at)) == bytes);
		require(*text_size(bytes).text);
	}
	free(text);
	return 0;
}
