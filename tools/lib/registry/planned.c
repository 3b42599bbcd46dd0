// SPDX-License-Identifier: GPL-2.0
#include "registry/planned.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "blockdev/origin_lock.h"
#include "util/atomic_file.h"
#include "util/cli.h"

/* The helper root-caches reads these too. */
#define MARKS GC_RUN_DIRECTORY "/planned"

static struct device_path mark_path(const char *name)
{
	struct device_path path;

	snprintf(path.text, sizeof(path.text), MARKS "/%s", name);
	return path;
}

int planned_mark(const char *name, dev_t origin)
{
	struct device_path path = mark_path(name);
	struct atomic_file file;

	mkdir(GC_RUN_DIRECTORY, 0755);
	mkdir(MARKS, 0755);
	if (atomic_file_begin(&file, path.text))
		return cli_fail("cannot write %s: %m", path.text);
	fprintf(file.stream, "%u:%u\n", major(origin), minor(origin));
	return atomic_file_commit(&file) ? cli_fail("cannot write %s: %m", path.text) : 0;
}

void planned_unmark(const char *name)
{
	unlink(mark_path(name).text);
}

bool planned_is(const struct origin_record *record)
{
	char value[ORIGIN_TEXT_SIZE];

	return origins_get(record, PLANNED_KEY, value);
}

bool planned_is_waiting(const struct origin_record *record)
{
	return planned_is(record) && !access(mark_path(record->name).text, F_OK);
}
