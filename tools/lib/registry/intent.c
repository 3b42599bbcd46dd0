// SPDX-License-Identifier: GPL-2.0
#include "registry/intent.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "blockdev/origin_lock.h"
#include "blockdev/sysfs.h"

static struct device_path mark_of(const char *command, const char *subject)
{
	struct device_path path;

	snprintf(path.text, sizeof(path.text), GC_RUN_DIRECTORY "/unfinished-%s-%016" PRIx64,
		 command, (uint64_t)XXH64(subject, strlen(subject), 0));
	return path;
}

/* A link comes into being with its text, so no signal leaves half a mark. */
void intent_begin(const char *command, const char *subject, const char *detail)
{
	mkdir(GC_RUN_DIRECTORY, 0755);
	intent_end(command, subject);
	if (symlink(detail, mark_of(command, subject).text))
		return;
}

bool intent_is_pending(const char *command, const char *subject, char *detail)
{
	char text[INTENT_DETAIL_SIZE] = "";
	bool pending = readlink(mark_of(command, subject).text, text, sizeof(text) - 1) > 0;

	if (detail)
		memcpy(detail, text, sizeof(text));
	return pending;
}

void intent_end(const char *command, const char *subject)
{
	unlink(mark_of(command, subject).text);
}
