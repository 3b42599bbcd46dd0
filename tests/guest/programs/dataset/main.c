// SPDX-License-Identifier: GPL-2.0
/*
 * usage: dataset make|read DIRECTORY [files=N] [size=BYTES] [classes=N] [seed=N]
 * A training set: files of half to one and a half times the size, in a folder for each class.
 * "read" takes each file once, in shuffled order, checks it, and prints the bytes and seconds.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "../common.h"

static uint64_t files, size, classes;
static uint64_t *buffer;

static size_t size_of(uint64_t file)
{
	return size / 2 + random_below(&file, size + 1);
}

static int open_file(uint64_t file, int flags)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "class%lu/sample%lu", file * classes / files, file);
	fd = open(path, flags, 0644);
	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void make_files(void)
{
	for (uint64_t i = 0; i < classes; i++) {
		char path[32];

		snprintf(path, sizeof(path), "class%lu", i);
		if (mkdir(path, 0755))
			err(1, "%s", path);
	}
	for (uint64_t file = 0; file < files; file++) {
		int fd = open_file(file, O_WRONLY | O_CREAT | O_EXCL);
		ssize_t bytes = size_of(file);

		for (ssize_t at = 0; at < bytes; at += SECTOR)
			buffer[at / sizeof(*buffer)] = file << 32 | at;
		if (write(fd, buffer, bytes) != bytes || close(fd))
			err(1, "cannot write file %lu", file);
	}
}

static size_t read_file(uint64_t file)
{
	int fd = open_file(file, O_RDONLY);
	ssize_t bytes = size_of(file);

	if (read(fd, buffer, bytes + 1) != bytes)
		err(1, "cannot read file %lu", file);
	for (ssize_t at = 0; at + (ssize_t)sizeof(*buffer) <= bytes; at += SECTOR)
		if (buffer[at / sizeof(*buffer)] != (file << 32 | at))
			errx(1, "file %lu is wrong at byte %zd", file, at);
	close(fd);
	return bytes;
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void read_files(uint64_t seed)
{
	uint64_t *order = allocate(files * sizeof(*order)), bytes = 0;
	double start;

	for (uint64_t i = 0; i < files; i++) {
		uint64_t other = random_below(&seed, i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	start = seconds();
	for (uint64_t i = 0; i < files; i++)
		bytes += read_file(order[i]);
	printf("%lu %.6f\n", bytes, seconds() - start);
}

int main(int argc, char **argv)
{
	static const char *const known[] = { "files", "size", "classes", "seed", NULL };

	if (argc < 3 || (strcmp(argv[1], "make") && strcmp(argv[1], "read")))
		errx(2, "usage: dataset make|read DIRECTORY [NAME=VALUE...]");
	options_init(argv + 3, known);
	files = option("files", 100);
	size = option("size", 20 << 10);
	classes = option("classes", 4);
	buffer = allocate(2 * size + SECTOR);
	if ((*argv[1] == 'm' && mkdir(argv[2], 0755) && errno != EEXIST) || chdir(argv[2]))
		err(1, "%s", argv[2]);
	if (*argv[1] == 'm')
		make_files();
	else
		read_files(option("seed", 1));
	return 0;
}
