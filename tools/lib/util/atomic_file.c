// SPDX-License-Identifier: GPL-2.0
#include "util/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/text.h"

int replace_open_directory(const char *path)
{
	char copy[PATH_MAX];

	TEXT_COPY(copy, path);
	return open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int replace_sync_directory(const char *path)
{
	int directory = replace_open_directory(path);
	int result;

	if (directory < 0)
		return -1;
	result = fsync(directory);
	close(directory);
	return result;
}

int replace_begin(struct replacement *replacement, const char *path)
{
	struct stat old;
	int fd;

	/* A rename would put a file in the place of something like /dev/null. */
	if (!stat(path, &old) && !S_ISREG(old.st_mode)) {
		errno = S_ISDIR(old.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	if (!realpath(path, replacement->path) && !TEXT_COPY(replacement->path, path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	snprintf(replacement->temporary, sizeof(replacement->temporary), "%s.XXXXXX",
		 replacement->path);
	fd = mkostemp(replacement->temporary, O_CLOEXEC);
	if (fd < 0)
		return -1;
	replacement->stream = cli_allocated(fdopen(fd, "w"));
	return 0;
}

void replace_abandon(struct replacement *replacement)
{
	int error = errno;

	fclose(replacement->stream);
	unlink(replacement->temporary);
	errno = error;
}

int replace_commit(struct replacement *replacement)
{
	FILE *stream = replacement->stream;

	if (fflush(stream) || ferror(stream) || fchmod(fileno(stream), 0644) ||
	    fsync(fileno(stream)) || rename(replacement->temporary, replacement->path)) {
		replace_abandon(replacement);
		return -1;
	}
	fclose(stream);
	return replace_sync_directory(replacement->path);
}
