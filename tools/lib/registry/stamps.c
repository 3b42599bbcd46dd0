// SPDX-License-Identifier: GPL-2.0
#include "registry/stamps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "blockdev/origin_lock.h"
#include "blockdev/topology.h"

#define STAMP_DIGITS 16
#define STAMP_FIELDS (STATX_INO | STATX_SIZE | STATX_MTIME | STATX_BTIME)
#define LOOK_FLAGS (AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC)

const char *stamps_state_name(enum pin_state state)
{
	static const char *const names[] = { "ok", "changed", "missing", "unmounted" };

	return names[state];
}

struct pinlist_name stamps_name(const u8 *uuid, const char *path)
{
	struct pinlist_name name = pinlist_name_for(uuid, path);
	size_t length = strlen(name.text);

	text_copy(name.text + length, sizeof(name.text) - length, ".stamps");
	return name;
}

/* Without the time of the last change to the inode: chmod or a new link moves no block. */
static uint64_t stamp_of(const struct statx *status)
{
	uint64_t fields[] = {
		status->stx_ino,	   status->stx_size,	     status->stx_mtime.tv_sec,
		status->stx_mtime.tv_nsec, status->stx_btime.tv_sec, status->stx_btime.tv_nsec,
	};

	return XXH3_64bits(fields, sizeof(fields));
}

/* A line is "STAMP .REST" for the path TOP/REST, or "STAMP /PATH" for where a link has led. */
void stamps_print(FILE *out, const char *top, int fd)
{
	/* Not on the stack, which must last for the deepest tree. */
	char *path = cli_allocated(calloc(1, PATH_MAX + PINLIST_LINE_BYTES));
	char *escaped = path + PATH_MAX, handle[32];
	struct statx status;

	snprintf(handle, sizeof(handle), "/proc/self/fd/%d", fd);
	if (readlink(handle, path, PATH_MAX) > 0 && !path[PATH_MAX - 1] &&
	    !statx(fd, "", AT_EMPTY_PATH, STAMP_FIELDS, &status)) {
		const char *rest = text_after(path, top);

		*escaped = '\0';
		if (!rest || *rest)
			text_escape(escaped, PINLIST_LINE_BYTES, rest ?: path);
		fprintf(out, "%016" PRIx64 " %s%s\n", stamp_of(&status), rest ? "." : "", escaped);
	}
	free(path);
}

static bool matches(const char *top, const char *line)
{
	char path[PATH_MAX] = "", *name;
	uint64_t stamp = strtoull(line, &name, 16);
	struct statx status;

	if (name != line + STAMP_DIGITS || *name++ != ' ')
		return false;
	if (*name == '.') {
		TEXT_COPY(path, top);
		name++;
	}
	if (*name && !text_unescape(path + strlen(path), sizeof(path) - strlen(path), name))
		return false;
	return !statx(AT_FDCWD, path, LOOK_FLAGS, STAMP_FIELDS, &status) &&
	       stamp_of(&status) == stamp;
}

/*
 * Where the next check of a file of stamps begins. Each version of the file has a place of its own.
 */
struct cursor {
	char path[sizeof(GC_RUN_DIRECTORY) + 64];
	uint64_t version;
	long offset;
};

static struct cursor load_cursor(const char *file, FILE *stamps)
{
	struct cursor cursor = {};
	struct statx status = {};
	uint64_t version;
	char text[64];
	long offset;

	snprintf(cursor.path, sizeof(cursor.path), GC_RUN_DIRECTORY "/stamps-%016" PRIx64,
		 (uint64_t)XXH3_64bits(file, strlen(file)));
	statx(fileno(stamps), "", AT_EMPTY_PATH, STAMP_FIELDS, &status);
	cursor.version = stamp_of(&status);
	if (sysfs_read_file(cursor.path, text, sizeof(text)) &&
	    sscanf(text, "%" SCNx64 " %ld", &version, &offset) == 2 && version == cursor.version)
		cursor.offset = offset;
	return cursor;
}

/* One write of a fixed length, so that checks may run at once. */
static void save_cursor(const struct cursor *cursor)
{
	int fd;

	mkdir(GC_RUN_DIRECTORY, 0755);
	fd = open(cursor->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		return;
	dprintf(fd, "%016" PRIx64 " %20ld\n", cursor->version, cursor->offset);
	close(fd);
}

/* Moves @offset on until @end, the end of the file, the deadline or a difference. */
static bool compare(FILE *stamps, const char *top, long *offset, long end, double deadline)
{
	char line[PINLIST_LINE_BYTES];

	fseek(stamps, *offset, SEEK_SET);
	while (*offset < end && pinlist_read_line(stamps, line)) {
		if (!matches(top, line))
			return false;
		*offset += strlen(line) + 1;
		if (cli_seconds() >= deadline || cli_interrupted())
			break;
	}
	return true;
}

static bool is_unchanged(const char *file, FILE *stamps, const char *top, double deadline)
{
	struct cursor cursor = load_cursor(file, stamps);
	long start = cursor.offset, first = 0;
	bool same = compare(stamps, top, &first, 1, deadline) &&
		    compare(stamps, top, &cursor.offset, LONG_MAX, deadline);

	if (same && feof(stamps)) {
		cursor.offset = 0;
		same = compare(stamps, top, &cursor.offset, start, deadline);
	}
	if (cursor.offset != start)
		save_cursor(&cursor);
	return same;
}

static bool is_after(struct statx_timestamp a, struct statx_timestamp b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* All that can be told of a pin that has no stamps. */
static bool is_newer_than_pin(const struct statx *top, const char *pin_file)
{
	struct statx pin;

	return !statx(AT_FDCWD, pin_file, 0, STATX_MTIME, &pin) &&
	       (is_after(top->stx_btime, pin.stx_mtime) || is_after(top->stx_mtime, pin.stx_mtime));
}

/* Fills in @status for @path or else, returning false, for the nearest directory above it. */
static bool look_up(const char *path, struct statx *status)
{
	char copy[PATH_MAX], *at = copy;
	bool found = true;

	TEXT_COPY(copy, path);
	while (statx(AT_FDCWD, at, LOOK_FLAGS, STAMP_FIELDS, status) && strlen(at) > 1) {
		at = dirname(at);
		found = false;
	}
	return found;
}

enum pin_state stamps_check(const struct volume *volume, const char *path, double seconds)
{
	struct pinlist_name file = stamps_name(volume->status.uuid, path);
	struct statx top = {};
	bool found, same;
	FILE *stamps;

	/* A look at the path could start an automount. */
	if (!volume->info.open_count)
		return PIN_UNMOUNTED;
	found = look_up(path, &top);
	if (!topology_contains(makedev(top.stx_dev_major, top.stx_dev_minor), volume->info.number))
		return PIN_UNMOUNTED;
	if (!found)
		return PIN_MISSING;
	stamps = fopen(file.text, "re");
	if (stamps) {
		same = is_unchanged(file.text, stamps, path, cli_seconds() + seconds);
		fclose(stamps);
	} else {
		same = !is_newer_than_pin(&top, pinlist_name_for(volume->status.uuid, path).text);
	}
	return same ? PIN_OK : PIN_CHANGED;
}
