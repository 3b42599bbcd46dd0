// SPDX-License-Identifier: GPL-2.0
#include "fuzz.h"
#include "control/table.h"

#define MAX_WORDS 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *line = fuzz_text(data, size), *rest = line, *words[MAX_WORDS] = { NULL };
	unsigned int count = 0;
	struct gc_table table;
	const char *error;

	while (rest && *rest && count < MAX_WORDS)
		words[count++] = strdup(strsep(&rest, " "));
	error = gc_table_parse(count, words, &table);
	require(error ? *error : table.ssd == words[0] && table.origin == words[1]);
	while (count)
		free(words[--count]);
	free(line);
	return 0;
}
