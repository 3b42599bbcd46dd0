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

int atomic_file_open_directory(const char *path)
{
	char copy[PATH_MAX];

	TEXT_COPY(copy, path);
	return open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int atomic_file_sync_directory(const char *path)
{
	int directory = atomic_file_open_directory(path);
	int result;

	if (directory < 0)
		return -1;
	result = fsync(directory);
	close(directory);
	return result;
}

int atomic_file_make_directory(const char *path)
{
	char copy[PATH_MAX];
	const char *directory;

	TEXT_COPY(copy, path);
	directory = dirname(copy);
	if (mkdir(directory, 0755))
		return errno == EEXIST ? 0 : -1;
	return atomic_file_sync_directory(directory);
}

int atomic_file_begin(struct atomic_file *file, const char *path)
{
	struct stat old;
	int fd;

	/* A rename would put a file in the place of something like /dev/null. */
	if (!stat(path, &old) && !S_ISREG(old.st_mode)) {
		errno = S_ISDIR(old.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	if (!realpath(path, file->path) && !TEXT_COPY(file->path, path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	snprintf(file->temporary, sizeof(file->temporary), "%s.XXXXXX", file->path);
	fd = mkostemp(file->temporary, O_CLOEXEC);
	if (fd < 0)
		return -1;
	file->stream = cli_allocated(fdopen(fd, "w"));
	return 0;
}

void atomic_file_abort(struct atomic_file *file)
{
	int error = errno;

	fclose(file->stream);
	unlink(file->temporary);
	errno = error;
}

int atomic_file_commit(struct atomic_file *file)
{
	FILE *stream = file->stream;

	if (fflush(stream) || ferror(stream) || fchmod(fileno(stream), 0644) ||
	    fsync(fileno(stream)) || rename(file->temporary, file->path)) {
		atomic_file_abort(file);
		return -1;
	}
	fclose(stream);
	return atomic_file_sync_directory(file->path);
}
