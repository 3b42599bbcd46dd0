// SPDX-License-Identifier: GPL-2.0
#include "pinfile.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "registry/stamps.h"
#include "util/atomic_file.h"

#define FOOTER "end"

static int lock = -1;

static int make_folder(const char *path, mode_t mode)
{
	if (mkdir(path, mode) ? errno != EEXIST : atomic_file_sync_directory(path))
		return cli_fail("cannot make %s for the list of pins: %m", path);
	return 0;
}

int pinfile_await_lock(const char *path, const char *excuse)
{
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return cli_fail("cannot open %s: %m", path);
	for (bool told = false; flock(fd, LOCK_EX | LOCK_NB); told = true) {
		if (errno != EWOULDBLOCK)
			cli_error("cannot lock %s: %m", path);
		if (errno != EWOULDBLOCK || !excuse || cli_interrupted()) {
			close(fd);
			return -1;
		}
		if (!told)
			cli_note("%s", excuse);
		cli_sleep(0.2);
	}
	return fd;
}

static bool take_lock(const char *excuse)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/pins.lock", pinlist_root);
	if (lock < 0 && !make_folder(pinlist_root, 0755))
		lock = pinfile_await_lock(path, excuse);
	return lock >= 0;
}

int pinfile_lock(void)
{
	return take_lock("waiting for another gcache_warm that is changing pins") ? 0 : -1;
}

bool pinfile_try_lock(void)
{
	return take_lock(NULL);
}

void pinfile_unlock(void)
{
	if (lock >= 0)
		close(lock);
	lock = -1;
}

static bool parse_range(char *line, uint64_t limit, struct blockset *blocks)
{
	char *space = strchr(line, ' ');
	uint64_t start, count;

	if (!space)
		return false;
	*space = '\0';
	if (!text_parse_number(line, &start) || !text_parse_number(space + 1, &count))
		return false;
	/* The volume may have shrunk since. */
	if (start < limit)
		blockset_add(blocks, start, start + MIN(count, limit - start));
	return true;
}

static bool parse(FILE *stream, uint64_t limit, struct pin *pin, struct blockset *blocks)
{
	char line[PINLIST_LINE_BYTES];

	if (!pinlist_read_head(stream, pin))
		return false;
	while (pinlist_read_line(stream, line)) {
		if (!strcmp(line, FOOTER))
			return true;
		if (!parse_range(line, limit, blocks))
			break;
	}
	return false;
}

struct reading {
	pinfile_visitor *visit;
	void *context;
};

static int read_file(const struct volume *volume, const char *name, const struct reading *reading)
{
	FILE *stream = fopen(name, "re");
	struct blockset blocks = {};
	struct pin pin;
	int result;

	if (!stream)
		return errno == ENOENT ? 0 : cli_fail("cannot open %s: %m", name);
	if (parse(stream, volume->sectors / GC_BLOCK_SECTORS, &pin, &blocks))
		result = reading->visit(&pin, &blocks, reading->context);
	else
		result = cli_fail("%s is damaged; run 'gcache_warm --unpin-all %s', and pin again",
				  name, volume->info.name);
	blockset_clear(&blocks);
	fclose(stream);
	return result;
}

static int remove_file(const char *name)
{
	if (unlink(name) || atomic_file_sync_directory(name))
		return cli_fail("cannot remove %s: %m", name);
	return 0;
}

/* Without @reading, removes the files instead. */
static int each_file(const struct volume *volume, const struct reading *reading)
{
	struct pinlist_name folder = pinlist_name(volume->status.uuid, "");
	struct dirent **files;
	int count = scandir(folder.text, &files, NULL, alphasort), result = 0;

	if (count < 0)
		return errno == ENOENT ? 0 : cli_fail("cannot read %s: %m", folder.text);
	for (int i = 0; i < count; i++) {
		struct pinlist_name name = pinlist_name(volume->status.uuid, files[i]->d_name);

		/* A longer name is a file of stamps, or one that was never completed. */
		if (!result && reading && strlen(files[i]->d_name) == PINLIST_NAME_DIGITS)
			result = read_file(volume, name.text, reading);
		else if (!result && !reading && *files[i]->d_name != '.')
			result = remove_file(name.text);
		free(files[i]);
	}
	free(files);
	return result;
}

int pinfile_each(const struct volume *volume, pinfile_visitor *visit, void *context)
{
	return each_file(volume, &(struct reading){ visit, context });
}

int pinfile_write(const struct volume *volume, const struct pin *pin, const struct blockset *blocks)
{
	struct pinlist_name name = pinlist_name_for(volume->status.uuid, pin);
	struct atomic_file file;

	/* The names of users' files are not for everyone. */
	if (make_folder(pinlist_name(volume->status.uuid, "").text, 0700))
		return -1;
	if (atomic_file_begin(&file, name.text))
		return cli_fail("cannot write %s: %m", name.text);
	pinlist_write_head(file.stream, pin);
	for (struct span span = {}; blockset_next(blocks, &span);)
		fprintf(file.stream, "%" PRIu64 " %" PRIu64 "\n", span.start,
			span.end - span.start);
	fputs(FOOTER "\n", file.stream);
	return atomic_file_commit(&file) ? cli_fail("cannot write %s: %m", name.text) : 0;
}

int pinfile_write_stamps(const struct volume *volume, const struct pin *pin, const char *stamps)
{
	struct pinlist_name name = stamps_name(volume->status.uuid, pin);
	struct atomic_file file;

	if (atomic_file_begin(&file, name.text))
		return cli_fail("cannot write %s: %m", name.text);
	fputs(stamps, file.stream);
	return atomic_file_commit(&file) ? cli_fail("cannot write %s: %m", name.text) : 0;
}

int pinfile_remove(const struct volume *volume, const struct pin *pin)
{
	unlink(stamps_name(volume->status.uuid, pin).text);
	return remove_file(pinlist_name_for(volume->status.uuid, pin).text);
}

int pinfile_remove_all(const struct volume *volume)
{
	return each_file(volume, NULL);
}
