// SPDX-License-Identifier: GPL-2.0
#include "registry/stamps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <xxhash.h>

#include "blockdev/origin_lock.h"
#include "blockdev/topology.h"

#define STAMP_DIGITS 16
#define STAMP_FIELDS (STATX_TYPE | STATX_INO | STATX_SIZE | STATX_MTIME | STATX_BTIME)
#define LOOK_FLAGS (AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC)

static uid_t viewer;
static gid_t viewer_group;

void stamps_look_as(uid_t user, gid_t group)
{
	viewer = user;
	viewer_group = group;
}

/* A link put in a directory's place would otherwise tell its owner what exists anywhere. */
static int open_as_viewer(const char *path, int flags)
{
	gid_t group = setfsgid(viewer_group);
	uid_t user = setfsuid(viewer);
	int fd = open(path, flags | O_NOFOLLOW | O_CLOEXEC);

	setfsuid(user);
	setfsgid(group);
	return fd;
}

static bool look_at(const char *path, struct statx *status)
{
	int fd = open_as_viewer(path, O_PATH);
	bool found = fd >= 0 && !statx(fd, "", AT_EMPTY_PATH | LOOK_FLAGS, STAMP_FIELDS, status);

	if (fd >= 0)
		close(fd);
	return found;
}

const char *stamps_state_name(enum pin_state state)
{
	static const char *const names[] = { "ok", "changed", "missing", "unmounted" };

	return names[state];
}

struct pinlist_name stamps_name(const u8 *uuid, const struct pin *pin)
{
	struct pinlist_name name = pinlist_name_for(uuid, pin);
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
char *stamps_line(const char *top, int fd)
{
	/* Not on the stack, which must last for the deepest tree. */
	char *path = cli_allocated(calloc(1, PATH_MAX + PINLIST_LINE_BYTES));
	char *escaped = path + PATH_MAX, *line = NULL, handle[32];
	struct statx status;

	snprintf(handle, sizeof(handle), "/proc/self/fd/%d", fd);
	if (readlink(handle, path, PATH_MAX) > 0 && !path[PATH_MAX - 1] &&
	    !statx(fd, "", AT_EMPTY_PATH, STAMP_FIELDS, &status)) {
		const char *rest = text_after(path, top);

		*escaped = '\0';
		if (!rest || *rest)
			text_escape(escaped, PINLIST_LINE_BYTES, rest ?: path);
		if (asprintf(&line, "%016" PRIx64 " %s%s\n", stamp_of(&status), rest ? "." : "",
			     escaped) < 0)
			line = cli_allocated(NULL);
	}
	free(path);
	return line;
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
	return look_at(path, &status) && stamp_of(&status) == stamp;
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

/* Cuts @path down to the nearest that exists, and returns whether that is all of it. */
static bool look_up(char *path, struct statx *status)
{
	bool found = true;

	for (; !look_at(path, status) && strlen(path) > 1; found = false)
		dirname(path);
	return found;
}

/* btrfs tells its devices only to an open file. */
static bool lies_on(const struct volume *volume, char *path, const struct statx *status)
{
	struct statfs filesystem;
	bool on;
	int fd;

	if (status->stx_dev_major)
		return topology_contains(makedev(status->stx_dev_major, status->stx_dev_minor),
					 volume->info.number);
	if (!S_ISDIR(status->stx_mode))
		dirname(path);
	if (statfs(path, &filesystem) || filesystem.f_type != BTRFS_SUPER_MAGIC)
		return false;
	fd = open_as_viewer(path, O_RDONLY | O_DIRECTORY);
	on = fd >= 0 && topology_holds_file(fd, volume->info.number);
	if (fd >= 0)
		close(fd);
	return on;
}

enum pin_state stamps_check(const struct volume *volume, const struct pin *pin, double seconds)
{
	struct pinlist_name file = stamps_name(volume->status.uuid, pin);
	struct statx top = {};
	char nearest[PATH_MAX];
	bool found, same;
	FILE *stamps;

	/* A look at the path could start an automount. */
	if (!volume->info.open_count)
		return PIN_UNMOUNTED;
	TEXT_COPY(nearest, pin->path);
	found = look_up(nearest, &top);
	if (!lies_on(volume, nearest, &top))
		return PIN_UNMOUNTED;
	if (!found)
		return PIN_MISSING;
	stamps = fopen(file.text, "re");
	if (stamps) {
		same = is_unchanged(file.text, stamps, pin->path, cli_seconds() + seconds);
		fclose(stamps);
	} else {
		same = !is_newer_than_pin(&top, pinlist_name_for(volume->status.uuid, pin).text);
	}
	return same ? PIN_OK : PIN_CHANGED;
}
