/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Knows which versions each sector of a window on a volume may hold. Every write and discard gets
 * the next version number. The model lives in a file, so it follows the data from run to run.
 * Sectors are counted from the window's start. All calls are thread-safe.
 */
#ifndef BLOCKIO_MODEL_H
#define BLOCKIO_MODEL_H

#include "../common.h"

struct range {
	uint64_t start, sectors;
};

/* @window counts only if the file is new. Returns the model's own. */
struct range model_open(const char *path, struct range window);

/* Returns the change's version, or 0 if another change of these sectors is in flight. */
uint32_t model_begin_change(struct range range, bool discard);
enum outcome {
	UNCERTAIN,
	WRITTEN,
	DURABLE
};
void model_end_change(struct range range, enum outcome outcome);

/* The oldest version that each sector may show from now on, to be freed by the caller. */
uint32_t *model_floors(struct range range);
/* A flush succeeded that began after @floors of the whole window were taken. */
void model_flushed(const uint32_t *floors);
/* Ends the program unless a read that began at @floor may return @version. */
void model_verify(uint64_t sector, uint32_t floor, uint32_t version);

/* After a power cut: forget what was not durable, then report each sector as it is found. */
void model_lose_unflushed(void);
void model_recovered(uint64_t sector, uint32_t version);
void model_end_recovery(void);

#endif
