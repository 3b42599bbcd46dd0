// SPDX-License-Identifier: GPL-2.0
#include "control/table.h"

#define UUID_OPTION "uuid="

static bool parse_uuid(const char *text, u8 *uuid)
{
	unsigned int digits = 0;

	for (; *text; text++) {
		int value = hex_to_bin(*text);

		if (*text == '-')
			continue;
		if (value < 0 || digits == 2 * GC_UUID_SIZE)
			return false;
		uuid[digits / 2] = uuid[digits / 2] << 4 | value;
		digits++;
	}
	return digits == 2 * GC_UUID_SIZE;
}

static const char *parse_option(const char *option, struct gc_table *table)
{
	if (!strcmp(option, "accept_changed_origin")) {
		table->accept_changed_origin = true;
		return NULL;
	}
	if (strncmp(option, UUID_OPTION, strlen(UUID_OPTION)))
		return "Unknown option; there are uuid=<uuid> and accept_changed_origin";
	table->has_uuid = true;
	return parse_uuid(option + strlen(UUID_OPTION), table->uuid) ? NULL :
								       "A uuid has 32 hex digits";
}

const char *gc_table_parse(unsigned int argc, char **argv, struct gc_table *table)
{
	const char *error = NULL;
	u64 options;

	memset(table, 0, sizeof(*table));
	if (argc < 2)
		return "Expected <ssd> <origin> [<option count> <option>...]";
	table->ssd = argv[0];
	table->origin = argv[1];
	if (argc > 2 && (kstrtoull(argv[2], 10, &options) || options != argc - 3))
		return "The third argument must be the number of options that follow it";
	for (unsigned int i = 3; i < argc && !error; i++)
		error = parse_option(argv[i], table);
	return error;
}
