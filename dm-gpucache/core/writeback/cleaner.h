/* SPDX-License-Identifier: GPL-2.0 */
/* The cleaner: the thread that decides when to write dirty data back, and how fast. */
#ifndef GC_CLEANER_H
#define GC_CLEANER_H

#include "base/env.h"

struct gc_cleaner;

void gc_cleaner_run(void *cleaner);

bool gc_cleaner_pause(struct gc_cleaner *cleaner, bool paused);
bool gc_cleaner_await(struct gc_cleaner *cleaner, u64 deadline_ms);

/* These need the cache's lock. */
bool gc_cleaner_can_help(const struct gc_cleaner *cleaner);
struct list_head *gc_cleaner_waiters(struct gc_cleaner *cleaner);
bool gc_cleaner_is_draining(const struct gc_cleaner *cleaner);
/* How far the origin is behind, at most. Lost data does not count. */
u64 gc_dirty_age_ms(const struct gc_cleaner *cleaner, u64 now);
/* A large write goes to the origin. Returns whether a batch runs, which it should let end. */
bool gc_cleaner_note_bypass(struct gc_cleaner *cleaner);
/* A write cannot go on without a slot that only writeback can free. */
void gc_cleaner_want_slot(struct gc_cleaner *cleaner);
void gc_cleaner_note_dirty(struct gc_cleaner *cleaner);

#endif
