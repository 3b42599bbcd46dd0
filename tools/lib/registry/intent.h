/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A command that is killed after its decisive step would, typed again, find nothing to do and fail,
 * with the rest of its work undone. So it leaves a mark in /run from before that step to its end.
 * Nothing here prints or fails: without /run there are no marks.
 */
#ifndef GCACHE_INTENT_H
#define GCACHE_INTENT_H

#include <stdbool.h>

#define INTENT_DETAIL_SIZE 256

/* @subject is what the command was asked to work on. @detail, not empty, is for the next run. */
void intent_begin(const char *command, const char *subject, const char *detail);
/* Whether such a command has begun and not ended. @detail may be NULL. */
bool intent_is_pending(const char *command, const char *subject, char *detail);
void intent_end(const char *command, const char *subject);

#endif
