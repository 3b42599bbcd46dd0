/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sparse disk in RAM behind a volatile write cache. Callers serialise all calls.
 *
 * A power cut fixes what would survive, and from then on nothing more becomes durable. The disk
 * goes on working, so that whatever is on top of it can be taken down in peace. Power-on then
 * takes it back to what survived.
 */
#ifndef TESTDISK_MEDIUM_H
#define TESTDISK_MEDIUM_H

#include <linux/prandom.h>
#include <linux/xarray.h>

struct medium {
	struct xarray blocks;
	struct list_head unflushed; /* blocks whose durable content differs */
	unsigned int sector_size; /* the unit that a cut never tears */
	u64 clock; /* counts writes */
	u64 flush_begun; /* the clock when the latest flush arrived */
	bool cut;
	u64 dropped_sectors;
	struct rnd_state random;
};

void medium_init(struct medium *medium, unsigned int sector_size);
void medium_free(struct medium *medium);

/* Offsets and lengths are in bytes. */
void medium_read(struct medium *medium, u64 offset, char *to, unsigned int length);
void medium_write(struct medium *medium, u64 offset, const char *from, unsigned int length,
		  bool fua);
void medium_discard(struct medium *medium, u64 offset, u64 length);

/* A flush covers only the writes that came before its beginning. */
u64 medium_begin_flush(struct medium *medium);
void medium_end_flush(struct medium *medium, u64 begun);

void medium_cut(struct medium *medium, u64 seed);
void medium_power_on(struct medium *medium);

#endif
