// SPDX-License-Identifier: GPL-2.0
#include "registry/seen.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "cache/ssd.h"
#include "format/log_reader.h"
#include "format/super.h"
#include "registry/records.h"
#include "util/atomic_file.h"

#define NOTE_FORMAT "epoch=%llu log_sequence=%llu page=%llx time=%llu erased=%u"
#define PAGES_PAST_DAMAGE 1024u

struct note {
	u64 epoch, sequence;
	u64 page; /* the hash of the log's page before @sequence, or 0 if it could not be read */
	u64 time;
	unsigned int erased;
};

struct note_path {
	char text[PATH_MAX];
};

static struct note_path path_of(const u8 *uuid)
{
	struct note_path path;

	snprintf(path.text, sizeof(path.text), "%s.seen%s%s", origins_path(), uuid ? "/" : "",
		 uuid ? text_uuid(uuid).text : "");
	return path;
}

/* Zeroes if there is none. */
static struct note read_note(const u8 *uuid)
{
	struct note_path path = path_of(uuid);
	struct note note = {};
	static bool warned;
	char line[160];

	if (access(path.text, F_OK))
		return note;
	if (sysfs_read_file(path.text, line, sizeof(line)) &&
	    sscanf(line, NOTE_FORMAT, &note.epoch, &note.sequence, &note.page, &note.time,
		   &note.erased) == 5)
		return note;
	if (!warned)
		cli_warn("%s is damaged, so an old copy of that cache would not be noticed now",
			 path.text);
	warned = true;
	return (struct note){};
}

bool seen_has_note(const u8 *uuid)
{
	return read_note(uuid).sequence;
}

static u64 hash_of(const struct gc_log_page *page)
{
	return page->data ? XXH64(page->data, GC_BLOCK_SIZE, 0) | 1 : 0;
}

static bool log_has_reached(struct gc_log_reader *reader, const struct note *note)
{
	struct gc_log_page page;

	gc_log_read(reader, note->sequence - 1, &page);
	/* Another page there is of a copy that has run on by itself. */
	if (page.data)
		return !note->page || hash_of(&page) == note->page;
	if (page.unreadable || reader->super->log_durable >= note->sequence)
		return true;
	/* A page that is missing before others is damage, which has an error of its own. */
	for (u32 i = 0; i < PAGES_PAST_DAMAGE && !page.data; i++)
		gc_log_read(reader, note->sequence + i, &page);
	return page.data;
}

/* A copy in the very state in which its cache was erased is good until the origin gets another. */
static bool has_successor(const struct gc_super *super)
{
	struct identity identity = ssd_origin_label(super).identity;
	struct origins origins;
	bool found = false;

	origins_read(&origins);
	for (size_t i = 0; i < origins.count; i++) {
		const struct origin_record *record = &origins.records[i];
		char path[ORIGIN_TEXT_SIZE];

		if (!memcmp(record->uuid, super->uuid, GC_UUID_SIZE) ||
		    record->flags & ORIGIN_RELEASED)
			continue;
		if (identity_is_stable(identity.text))
			found |= !strcmp(record->identity, identity.text);
		else
			found |= origins_get(record, "path", path) &&
				 !strcmp(path, super->origin_path);
	}
	origins_close(&origins);
	return found;
}

/* No copy of the cache of a read-only origin has anything that the origin lacks or has changed. */
bool seen_is_old_copy(const struct device *ssd, const struct gc_super *super)
{
	struct note note = read_note(super->uuid);
	struct gc_log_reader *reader;
	struct backend backend;
	bool reached;

	if (!note.sequence || super->flags & GC_SUPER_READ_ONLY_ORIGIN)
		return false;
	if (super->epoch < note.epoch || (note.erased && has_successor(super)))
		return true;
	reader = cli_allocated(gc_log_reader_new(backend_init(&backend, ssd, NULL), super));
	reached = log_has_reached(reader, &note);
	gc_log_reader_free(reader);
	return !reached;
}

int seen_refuse(const struct device *ssd, const struct gc_super *super)
{
	time_t seconds = read_note(super->uuid).time;
	char when[40], give_up[PATH_MAX + 40];
	struct origin_record record;
	struct tm parts = {};

	localtime_r(&seconds, &parts);
	strftime(when, sizeof(when), "%F %R", &parts);
	if (records_find(super->uuid, &record) == 1 && !(record.flags & ORIGIN_RELEASED))
		snprintf(give_up, sizeof(give_up), "gcache_release --discard-dirty-data %s",
			 record.name);
	else
		snprintf(give_up, sizeof(give_up), "gcache_destroy --discard-dirty-data %s",
			 ssd->path);
	return cli_fail(
		"%s holds an old copy of the cache '%s': it lacks what this host saw on %s.\n"
		"Bring back the newest copy, such as the mirror's other leg. If that is gone for good, so is its dirty data; then\n"
		"keep the origin as it is with '%s',\n"
		"or lay this copy's dirty data over it, newer data too, with 'gcache_check --drain --accept-old-copy %s'.\n"
		"Run fsck after either.",
		ssd->path, super->name, when, give_up, ssd->path);
}

/* The lock is not that of the origins file, for which a retirement must never have to wait. */
static int lock_notes(const u8 *uuid)
{
	int lock;

	/* A cache that the initramfs has made is noted before anything else is listed. */
	if (atomic_file_make_directory(origins_path()) ||
	    atomic_file_make_directory(path_of(uuid).text))
		return -1;
	lock = atomic_file_open_directory(path_of(uuid).text);
	if (lock >= 0)
		flock(lock, LOCK_EX);
	return lock;
}

static int advance(const u8 *uuid, struct note note)
{
	struct note old = read_note(uuid);
	struct atomic_file file;

	if (note.erased) {
		note = old;
		note.erased = true;
	} else if (note.epoch <= old.epoch && note.sequence <= old.sequence) {
		return 0;
	}
	if (atomic_file_begin(&file, path_of(uuid).text))
		return -1;
	fprintf(file.stream, NOTE_FORMAT "\n", note.epoch ?: old.epoch, note.sequence, note.page,
		(u64)time(NULL), note.erased);
	return atomic_file_commit(&file);
}

static int write_note(const u8 *uuid, struct note note)
{
	int lock = lock_notes(uuid), result = lock < 0 ? -1 : advance(uuid, note);
	static bool warned;

	if (result && !warned)
		cli_warn("cannot write %s: %m; an old copy of this cache may go unnoticed",
			 path_of(uuid).text);
	warned |= result;
	if (lock >= 0)
		close(lock);
	return result;
}

/* One superblock is durable, on every leg, before the other is written. */
static u64 durable_epoch(const struct device *ssd, const struct gc_super *super,
			 unsigned int other_copy)
{
	void *block = device_buffer(GC_BLOCK_SIZE);
	struct gc_super other;
	bool whole = !device_read(ssd, block, GC_BLOCK_SIZE,
				  (u64)GC_SUPER_BLOCK(other_copy) * GC_BLOCK_SIZE) &&
		     !gc_super_decode(block, &other) &&
		     !memcmp(other.uuid, super->uuid, GC_UUID_SIZE);

	free(block);
	return whole ? min_t(u64, super->epoch, other.epoch) : 0;
}

/* Adds to @note what the SSD shows. The status could show an epoch that never got there. */
static void examine(const struct device *ssd, const u8 *uuid, struct note *note)
{
	struct gc_super_copies copies;
	struct gc_log_reader *reader;
	struct gc_log_page page;
	struct backend backend;
	struct gc_disks *disks = backend_init(&backend, ssd, NULL);
	struct gc_super super;

	if (gc_super_read(disks, &super, &copies) || memcmp(super.uuid, uuid, GC_UUID_SIZE) ||
	    super.flags & GC_SUPER_READ_ONLY_ORIGIN)
		return;
	note->epoch = durable_epoch(ssd, &super, !copies.newest);
	note->sequence = max_t(u64, note->sequence, super.log_durable);
	reader = cli_allocated(gc_log_reader_new(disks, &super));
	gc_log_read(reader, note->sequence - 1, &page);
	note->page = hash_of(&page);
	gc_log_reader_free(reader);
}

int seen_note_ssd(const struct device *ssd, const u8 *uuid)
{
	struct note note = {};

	examine(ssd, uuid, &note);
	return note.sequence ? write_note(uuid, note) : 0;
}

void seen_note_erased(const u8 *uuid)
{
	if (seen_has_note(uuid))
		write_note(uuid, (struct note){ .erased = true });
}

/* A suspended cache may be amid a recovery, which has yet to make durable what it has read. */
int seen_note_volume(const struct volume *volume)
{
	const struct gc_status *status = &volume->status;
	struct note note = { .sequence = status->stat[GC_LOG_SEQUENCE] };
	struct device ssd;

	if (volume->detached || volume->info.suspended || status->flags & GC_SUPER_READ_ONLY_ORIGIN)
		return 0;
	device_from_number(&ssd, volume->ssd);
	if (status->state == GC_STATE_OK && !device_open(&ssd, DEVICE_QUIET))
		examine(&ssd, status->uuid, &note);
	device_close(&ssd);
	return note.sequence ? write_note(status->uuid, note) : 0;
}
