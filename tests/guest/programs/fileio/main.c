// SPDX-License-Identifier: GPL-2.0
/*
 * usage: fileio churn|check FOLDER [ops=N] [seed=N] [ledger=FILE]
 *
 *   churn  replaces files the careful way (write, fsync, rename, fsync the folder), beside careless
 *          writes and deletions, until each thread has done ops= or the power is cut
 *   check  each file is whole, and no older than its last acknowledged version; prints their number
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common.h"

#define THREADS 3
#define FILES (THREADS * 40)
#define MAX_SECTORS 1024
#define NAME_SIZE 32

static struct {
	uint32_t acknowledged, issued;
} * ledger;
static int folder;

static uint64_t place_of(unsigned int file, size_t sector)
{
	return (uint64_t)file * MAX_SECTORS + sector;
}

static size_t sectors_of(unsigned int file, uint32_t version)
{
	uint64_t random = (uint64_t)file << 32 | version;
	uint64_t longest = MAX_SECTORS >> random_below(&random, 8);

	return 1 + random_below(&random, longest);
}

static void write_file(const char *name, const char *data, size_t sectors, bool sync)
{
	int fd = openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	if (fd < 0 || write(fd, data, sectors * SECTOR) != (ssize_t)(sectors * SECTOR) ||
	    (sync && fsync(fd)) || close(fd))
		err(1, "%s", name);
}

static void replace(unsigned int file, char *data)
{
	uint32_t version = ++ledger[file].issued;
	size_t sectors = sectors_of(file, version);
	char name[NAME_SIZE], draft[NAME_SIZE];

	for (size_t i = 0; i < sectors; i++)
		sector_fill(data + i * SECTOR, place_of(file, i), version);
	snprintf(name, sizeof(name), "file%u", file);
	snprintf(draft, sizeof(draft), "draft%u", file);
	write_file(draft, data, sectors, true);
	if (renameat(folder, draft, folder, name) || fsync(folder))
		err(1, "%s", name);
	if (powered())
		ledger[file].acknowledged = version;
}

static void scribble(unsigned int file, const char *data, uint64_t *random)
{
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), "scratch%u", file);
	if (unlinkat(folder, name, 0))
		write_file(name, data, 1 + random_below(random, MAX_SECTORS / 4), false);
}

static void churn(unsigned int thread)
{
	uint64_t random = option("seed", 1) << 16 | thread;
	char *data = memset(allocate(MAX_SECTORS * SECTOR), 0xff, MAX_SECTORS * SECTOR);

	for (uint64_t left = option("ops", UINT64_MAX); left && powered(); left--) {
		unsigned int file = random_below(&random, FILES / THREADS) * THREADS + thread;

		scribble(file, data, &random);
		replace(file, data);
	}
	free(data);
}

/* Returns the file's version, 0 if there is no such file, or NO_VERSION if it is damaged. */
static uint32_t read_version(unsigned int file, char *data)
{
	char name[NAME_SIZE];
	uint32_t version;
	ssize_t bytes;
	int fd;

	snprintf(name, sizeof(name), "file%u", file);
	fd = openat(folder, name, O_RDONLY);
	if (fd < 0 && errno == ENOENT)
		return 0;
	bytes = fd < 0 ? -1 : read(fd, data, (MAX_SECTORS + 1) * SECTOR);
	if (bytes < 0)
		err(1, "%s", name);
	close(fd);
	version = sector_version(data, place_of(file, 0));
	if (!version || (size_t)bytes != sectors_of(file, version) * SECTOR)
		return NO_VERSION;
	for (size_t i = 0; i < (size_t)bytes / SECTOR; i++)
		if (sector_version(data + i * SECTOR, place_of(file, i)) != version)
			return NO_VERSION;
	return version;
}

static void check(void)
{
	char *data = allocate((MAX_SECTORS + 1) * SECTOR);
	unsigned int found = 0;

	for (unsigned int file = 0; file < FILES; file++) {
		uint32_t version = read_version(file, data);

		if (version < ledger[file].acknowledged || version > ledger[file].issued)
			errx(1, "wrong data: file%u has version %d, not one from %u to %u", file,
			     (int)version, ledger[file].acknowledged, ledger[file].issued);
		ledger[file].acknowledged = version;
		found += version != 0;
	}
	printf("%u\n", found);
	free(data);
}

int main(int argc, char **argv)
{
	static const char *const known[] = { "ops", "seed", "ledger", NULL };

	if (argc < 3)
		errx(2, "usage: fileio churn|check FOLDER [NAME=VALUE...]");
	options_init(argv + 3, known);
	ledger = map_state(option_text("ledger", "ledger"), FILES * sizeof(*ledger));
	folder = open(argv[2], O_RDONLY | O_DIRECTORY);
	if (folder < 0)
		err(2, "%s", argv[2]);
	if (!strcmp(argv[1], "churn"))
		run_threads(THREADS, churn);
	else if (!strcmp(argv[1], "check"))
		check();
	else
		errx(2, "unknown command %s", argv[1]);
	return 0;
}
