/* SPDX-License-Identifier: GPL-2.0 */
/* The other tools. They lie beside this one, which may be off the path that systemd searches. */
#ifndef GCACHE_SIBLING_H
#define GCACHE_SIBLING_H

#include <stdbool.h>

/* Each takes the tool's name and its arguments, and then NULL. */

/* Waits for it, and returns its exit status. */
int sibling_run(const char *const *arguments);
/* Quiet. It keeps no terminal, pipe, lock or directory, so that nothing ever waits for it. */
bool sibling_detach(const char *const *arguments);

#endif
