// SPDX-License-Identifier: GPL-2.0
#include "lease.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "blockdev/sysfs.h"
#include "caller.h"
#include "util/cli.h"
#include "util/text.h"

#define START_TIME_FIELD 22

bool lease_name_process(pid_t pid, char *name)
{
	char path[40], boot[40], text[1024] = "", *field;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	/* The second field is the program's name, in brackets, and may have anything in it. */
	field = fread(text, 1, sizeof(text) - 1, file) ? strrchr(text, ')') : NULL;
	fclose(file);
	if (!field || text_after(field, ") Z") ||
	    !sysfs_read_file("/proc/sys/kernel/random/boot_id", boot, sizeof(boot)))
		return false;
	for (int number = 2; field && number < START_TIME_FIELD; number++)
		field = strchr(field + 1, ' ');
	if (field)
		snprintf(name, PIN_PROCESS_BYTES, "%d:%llu:%s", pid, strtoull(field, NULL, 10),
			 boot);
	return field;
}

bool lease_has_ended(const struct pin *pin)
{
	char now[PIN_PROCESS_BYTES];

	if (pin->until && (uint64_t)time(NULL) >= pin->until)
		return true;
	return *pin->process &&
	       (!lease_name_process(atoi(pin->process), now) || strcmp(now, pin->process));
}

static uint64_t unit_seconds(const char *word, size_t length)
{
	static const struct {
		const char *name;
		uint64_t seconds;
	} units[] = { { "seconds", 1 },
		      { "minutes", 60 },
		      { "hours", 3600 },
		      { "days", 86400 },
		      { "weeks", 604800 } };

	for (size_t i = 0; length && i < CLI_COUNT(units); i++)
		if (!strncasecmp(word, units[i].name, length))
			return units[i].seconds;
	return 0;
}

bool lease_parse_duration(const char *text, uint64_t *seconds)
{
	for (*seconds = 0; isdigit((unsigned char)*text); text += strspn(text, " ")) {
		char *word;
		uint64_t number = strtoull(text, &word, 10), unit;

		word += strspn(word, " ");
		for (text = word; isalpha((unsigned char)*text);)
			text++;
		unit = unit_seconds(word, text - word);
		if (!unit || number > (MAX_PIN_SECONDS - *seconds) / unit)
			return false;
		*seconds += number * unit;
	}
	return !*text && *seconds;
}
