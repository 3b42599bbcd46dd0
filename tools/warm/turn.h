/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The warms of a volume take turns of a few seconds. At once, they would seek against each other,
 * and each be charged for what all displace. Nothing else depends on it, so a warm that cannot get
 * its turn, as behind a stopped process, goes on without.
 */
#ifndef GCACHE_WARM_TURN_H
#define GCACHE_WARM_TURN_H

#include <stdbool.h>
#include <sys/types.h>

extern const char *turn_folder;

struct turn {
	int fd; /* -1 without one */
	double since;
};

struct turn turn_await(dev_t volume);
/* Once another warm waits or, without a turn, when it is time to ask again. */
bool turn_is_over(const struct turn *turn);
void turn_end(struct turn *turn);

#endif
