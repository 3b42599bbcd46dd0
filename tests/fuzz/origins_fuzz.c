// SPDX-License-Identifier: GPL-2.0
/* Whatever is read from an origins file can be written, and reads back the same. */
#include "fuzz.h"
#include "registry/origins.h"

static struct origins parse(const void *data, size_t size)
{
	FILE *stream = fmemopen((void *)data, size, "r");
	struct origins origins = { .lock = -1 };

	require(stream);
	origins_parse(&origins, stream, "input");
	fclose(stream);
	return origins;
}

static void require_same(const struct origin_record *a, const struct origin_record *b)
{
	require(!strcmp(a->name, b->name) && !strcmp(a->identity, b->identity));
	require(!memcmp(a->uuid, b->uuid, sizeof(a->uuid)) && a->flags == b->flags);
	require(!strcmp(a->values, b->values));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct origins first = parse(data, size), second;
	char *text;
	FILE *stream = open_memstream(&text, &size);

	require(stream);
	origins_print(&first, stream);
	fclose(stream);
	second = parse(text, size);
	require(!second.bad_lines && second.count == first.count);
	for (size_t i = 0; i < first.count; i++)
		require_same(&first.records[i], &second.records[i]);
	origins_close(&first);
	origins_close(&second);
	free(text);
	return 0;
}
