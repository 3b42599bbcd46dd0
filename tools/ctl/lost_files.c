// SPDX-License-Identifier: GPL-2.0
/* ext4 keeps no map from blocks to files, and XFS need not, so each file is asked for its blocks. */
#include "lost_files.h"

#include <fcntl.h>
#include <fts.h>
#include <libmount.h>
#include <sys/param.h>
#include <unistd.h>

#include "blockdev/topology.h"
#include "files/filesystem.h"
#include "files/placement.h"
#include "util/json.h"

#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOATIME | O_NOCTTY)

struct search {
	struct span *lost; /* in order */
	size_t count;
	struct blockset named;
	struct json_object *files; /* NULL for text */
	/* Of the filesystem that is being walked, and of its file that is being asked. */
	struct placement placement;
	bool is_xfs;
	u64 lost_bytes;
};

static const struct span *first_ending_after(const struct search *search, u64 block)
{
	size_t low = 0, high = search->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (search->lost[middle].end > block)
			high = middle;
		else
			low = middle + 1;
	}
	return search->lost + low;
}

static void take_from_volume(struct search *search, u64 start, u64 end)
{
	for (const struct span *span = first_ending_after(search, start / GC_BLOCK_SIZE);
	     span < search->lost + search->count && span->start * GC_BLOCK_SIZE < end; span++) {
		u64 from = MAX(start, span->start * GC_BLOCK_SIZE);
		u64 to = MIN(end, span->end * GC_BLOCK_SIZE);

		search->lost_bytes += to - from;
		blockset_add(&search->named, from / GC_BLOCK_SIZE, howmany(to, GC_BLOCK_SIZE));
	}
}

static void take(void *context, uint64_t start, uint64_t length)
{
	struct search *search = context;

	for (size_t i = 0; i < search->placement.count; i++) {
		const struct segment *segment = &search->placement.segments[i];
		u64 from = MAX(start, segment->start);
		u64 to = MIN(start + length, segment->start + segment->length);

		if (from < to)
			take_from_volume(search, segment->on_volume + (from - segment->start),
					 segment->on_volume + (to - segment->start));
	}
}

static void report(struct search *search, const char *path, const char *kind)
{
	struct json_object *file = search->files ? json_object_new_object() : NULL;
	char *harmless;

	if (file) {
		json_add_text(file, "path", path);
		json_add_text(file, "kind", kind);
		json_add_number(file, "lost_bytes", search->lost_bytes);
		json_object_array_add(search->files, file);
		return;
	}
	harmless = cli_allocated(strdup(path));
	text_make_harmless(harmless, false);
	printf("%-10s %10s  %s\n", kind,
	       search->lost_bytes ? text_size(search->lost_bytes).text : "-", harmless);
	free(harmless);
}

/* Returns 0 or an errno. */
static int ask(struct search *search, const FTSENT *entry)
{
	const struct sink sink = { take, search };
	int fd = open(entry->fts_accpath, OPEN_FLAGS);
	int64_t result;

	if (fd < 0)
		return errno;
	result = search->is_xfs ? xfs_type.map_content(NULL, fd, entry->fts_statp, &sink) :
				  fiemap_file(fd, &sink);
	close(fd);
	return result < 0 ? -result : 0;
}

static void visit(struct search *search, const FTSENT *entry, dev_t device)
{
	bool directory = entry->fts_info == FTS_D;
	int error = entry->fts_errno;

	search->lost_bytes = 0;
	if ((directory || entry->fts_info == FTS_F) && entry->fts_statp->st_dev == device)
		error = ask(search, entry);
	if (search->lost_bytes)
		report(search, entry->fts_path, directory ? "directory" : "file");
	else if (error && error != ENOENT)
		report(search, entry->fts_path, "unreadable");
}

static int walk(struct search *search, const char *top, dev_t device)
{
	char *tops[] = { (char *)top, NULL };
	FTS *tree = fts_open(tops, FTS_PHYSICAL | FTS_XDEV, NULL);
	const FTSENT *entry;
	int result = 0;

	if (!tree)
		return cli_fail("cannot walk %s: %m", top);
	while (errno = 0, !cli_interrupted() && (entry = fts_read(tree)))
		visit(search, entry, device);
	if (errno || cli_interrupted())
		result = cli_fail("the walk of %s has not ended: %s", top,
				  cli_interrupted() ? "interrupted" : strerror(errno));
	fts_close(tree);
	return result;
}

static bool is_whole_mount(struct libmnt_fs *mount)
{
	return !strcmp(mnt_fs_get_root(mount) ?: "/", "/");
}

static bool is_reachable(struct libmnt_fs *mount)
{
	struct stat status;

	return !stat(mnt_fs_get_target(mount), &status) && status.st_dev == mnt_fs_get_devno(mount);
}

static int shows_all_of(struct libmnt_fs *mount, void *other)
{
	return mnt_fs_get_devno(mount) == mnt_fs_get_devno(other) && is_whole_mount(mount) &&
	       is_reachable(mount);
}

/* Of several mounts of one filesystem, the first that shows all of it will do. */
static bool is_worth_walking(struct libmnt_table *table, struct libmnt_fs *mount)
{
	struct libmnt_iter *iterator = cli_allocated(mnt_new_iter(MNT_ITER_FORWARD));
	struct libmnt_fs *first = NULL;

	mnt_table_find_next_fs(table, iterator, shows_all_of, mount, &first);
	mnt_free_iter(iterator);
	return first ? first == mount : is_reachable(mount);
}

static int search_mount(struct search *search, struct libmnt_fs *mount, const struct volume *volume)
{
	const char *top = mnt_fs_get_target(mount);
	int result = 0;

	search->is_xfs = mnt_fs_match_fstype(mount, "xfs");
	if (!mnt_fs_match_fstype(mount, "ext2,ext3,ext4,xfs"))
		cli_warn("%s is left out: it is neither ext4 nor XFS", top);
	else if (!placement_find(&search->placement, mnt_fs_get_devno(mount), volume))
		cli_warn(
			"%s is left out: something other than partitions, linear LVM and LUKS lies under it",
			top);
	else
		result = walk(search, top, mnt_fs_get_devno(mount));
	free(search->placement.segments);
	search->placement = (struct placement){};
	return result;
}

static int search_mounts(struct search *search, const struct volume *volume)
{
	struct libmnt_table *table = mnt_new_table_from_file("/proc/self/mountinfo");
	struct libmnt_iter *iterator;
	struct libmnt_fs *mount;
	int result = 0;

	if (!table)
		return cli_fail("cannot read the list of mounts; is /proc mounted?");
	iterator = cli_allocated(mnt_new_iter(MNT_ITER_FORWARD));
	while (!result && !mnt_table_next_fs(table, iterator, &mount))
		if (topology_contains(mnt_fs_get_devno(mount), volume->info.number) &&
		    is_worth_walking(table, mount))
			result = search_mount(search, mount, volume);
	mnt_free_iter(iterator);
	mnt_unref_table(table);
	return result;
}

int lost_files_print(const struct volume *volume, const struct blockset *lost, bool json)
{
	struct search search = { .files = json ? json_object_new_array() : NULL };
	struct json_object *root;
	u64 unnamed;
	int result;

	for (struct span span = {}; blockset_next(lost, &span); search.lost[search.count++] = span)
		search.lost = cli_grow(search.lost, search.count, sizeof(span));
	cli_catch_interrupts();
	result = search.count ? search_mounts(&search, volume) : 0;
	free(search.lost);
	if (result)
		return -1;
	unnamed = (blockset_blocks(lost) - blockset_blocks(&search.named)) * GC_BLOCK_SIZE;
	blockset_clear(&search.named);
	if (unnamed)
		cli_warn(
			"%s is in no file that was found. It is metadata or free space, or its filesystem is\n"
			"not mounted, or is neither ext4 nor XFS. Run fsck, which may lose files for it.",
			text_size(unnamed).text);
	if (!json)
		return 0;
	root = json_object_new_object();
	json_object_object_add(root, "files", search.files);
	json_add_number(root, "unnamed_bytes", unnamed);
	json_write(stdout, root, false);
	return 0;
}
