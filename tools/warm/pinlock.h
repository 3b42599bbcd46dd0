/* SPDX-License-Identifier: GPL-2.0 */
/* Who may change which pins. All locks end with their process. */
#ifndef GCACHE_WARM_PINLOCK_H
#define GCACHE_WARM_PINLOCK_H

#include <stdbool.h>
#include <sys/types.h>

/* Returns the locked file, or -1. Without an @excuse to give for waiting, it fails quietly. */
int pinlock_await_file(const char *path, const char *excuse);
/* No other process changes the list of pins then. */
int pinlock_take(void);
bool pinlock_try(void);
/* Keeps only the pins of @owner, for the time of their loading, which can take hours. */
int pinlock_narrow(uid_t owner);
/* With the lock. Such an owner's pins must stay listed as they are. */
bool pinlock_is_loading(uid_t owner);
void pinlock_release(void);

#endif
