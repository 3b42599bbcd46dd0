/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A freeze that always ends. The kernel keeps a filesystem frozen when the process that froze it
 * dies, so a second process stands by, and thaws if the first one is killed, stopped or late.
 */
#ifndef GCACHE_CTL_FREEZE_H
#define GCACHE_CTL_FREEZE_H

#include "users.h"

struct freeze {
	const struct users *users;
	double deadline;
	struct freeze_shared *shared;
	pid_t standby;
	int lifeline;
};

/*
 * Freezes all filesystems. Any signal, and the end of @seconds, make cli_interrupted() true from
 * now on. freeze_end() must follow, even after a failure.
 */
int freeze_begin(struct freeze *freeze, const struct users *users, unsigned int seconds);
/* Returns the program's exit code as a shell gives it, or -1 if it had to be left running. */
int freeze_run(struct freeze *freeze, char **argv);
bool freeze_expired(const struct freeze *freeze);
/* Thaws, and ends a program that still runs. Fails if a filesystem had not stayed frozen. */
int freeze_end(struct freeze *freeze);

#endif
