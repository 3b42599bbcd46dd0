/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The newest state in which this host has seen each cache, by which it knows an old copy: a
 * mirror's leg that dropped out, a clone, a restored image. See docs/reference/tools.md.
 *
 * A note holds only what was durable on the SSD before, so no power cut leaves the cache behind it.
 * It outlives the cache, whose old copies may turn up at any time.
 */
#ifndef GCACHE_SEEN_H
#define GCACHE_SEEN_H

#include "cache/volume.h"

/* Whether the cache on the open @ssd lacks a state that this host has seen. */
bool seen_is_old_copy(const struct device *ssd, const struct gc_super *super);
/* Tells the user of such a copy, and of the ways out. Returns -1. */
int seen_refuse(const struct device *ssd, const struct gc_super *super);
bool seen_has_note(const u8 *uuid);

/* These never go back to an older state. The first failure gives a warning. */
/* What the superblocks on the open @ssd vouch for, if they are of this cache. */
int seen_note_ssd(const struct device *ssd, const u8 *uuid);
/* The state in the volume's status. The note may itself be a write to the volume. */
int seen_note_volume(const struct volume *volume);
/* The cache is losing its record, which kept other caches from its origin. */
void seen_note_erased(const u8 *uuid);

#endif
