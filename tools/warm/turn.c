// SPDX-License-Identifier: GPL-2.0
#include "turn.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blockdev/origin_lock.h"
#include "byte_lock.h"
#include "util/cli.h"

#define TURN_SECONDS 3
#define PATIENCE_SECONDS 60
#define RETRY_SECONDS 600
#define POLL_SECONDS 0.05

/* The next in line holds the gate, so whoever has just had the turn cannot take it again. */
enum {
	GATE,
	TURN
};

const char *turn_folder = GC_RUN_DIRECTORY;

/* Each turn touches the file. Gives up once nobody has had a new one for a while. */
static bool await_byte(int fd, off_t byte)
{
	double deadline = 0;
	time_t last_turn = -1;
	struct stat status;

	while (byte_lock_set(fd, byte, F_WRLCK)) {
		if (errno != EAGAIN || cli_interrupted() || fstat(fd, &status))
			return false;
		if (status.st_mtime != last_turn)
			deadline = cli_seconds() + PATIENCE_SECONDS;
		if (cli_seconds() > deadline)
			return false;
		last_turn = status.st_mtime;
		cli_sleep(POLL_SECONDS);
	}
	return true;
}

struct turn turn_await(dev_t volume)
{
	struct turn turn = { .fd = -1 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/warm-turn-%llx.lock", turn_folder,
		 (unsigned long long)volume);
	turn.fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (!await_byte(turn.fd, GATE) || !await_byte(turn.fd, TURN) || futimens(turn.fd, NULL) ||
	    byte_lock_set(turn.fd, GATE, F_UNLCK))
		turn_end(&turn);
	turn.since = cli_seconds();
	return turn;
}

bool turn_is_over(const struct turn *turn)
{
	if (turn->fd < 0)
		return cli_seconds() > turn->since + RETRY_SECONDS;
	return cli_seconds() > turn->since + TURN_SECONDS && byte_lock_is_taken(turn->fd, GATE);
}

void turn_end(struct turn *turn)
{
	if (turn->fd >= 0)
		close(turn->fd);
	turn->fd = -1;
}
