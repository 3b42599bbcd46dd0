// SPDX-License-Identifier: GPL-2.0
#include "pinfile.h"

#include <dirent.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "registry/stamps.h"
#include "util/atomic_file.h"

#define FOOTER "end"

int pinfile_make_folder(const char *path, mode_t mode)
{
	if (mkdir(path, mode) ? errno != EEXIST : atomic_file_sync_directory(path))
		return cli_fail("cannot make %s for the list of pins: %m", path);
	return 0;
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
	if (pinfile_make_folder(pinlist_name(volume->status.uuid, "").text, 0700))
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
