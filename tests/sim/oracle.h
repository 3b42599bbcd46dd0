/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which values each sector of the volume may hold. The oracle sees requests begin and end, as a
 * filesystem does, and knows nothing of the cache.
 */
#ifndef SIM_ORACLE_H
#define SIM_ORACLE_H

#include "cell.h"

/* The number of the write that the origin starts out with. */
#define FIRST_WRITE 1u
/* In place of a write's number: the sectors become unspecified. */
#define UNSPECIFIED 0u

/* That can hold one sector: two legs of each device. */
#define MAX_PLACES 4u

struct span {
	u32 sector, sectors;
};

enum outcome {
	FAILED,
	COMPLETED,
	COMPLETED_WITH_FUA,
};

void oracle_init(u32 sectors);
/* The time @began names the request. Called again if the owner changes the buffer in flight. */
void oracle_write_began(struct span span, u32 began, u32 write);
/* Each leg of a mirror may store another of the contents of that request. */
void oracle_write_wavers(struct span span, u32 began);
void oracle_write_ended(struct span span, u32 began, enum outcome outcome);
void oracle_flushed(u32 began);
/* No read that is in flight began before @oldest_read, so older history can go. */
void oracle_set_horizon(u32 oldest_read);
bool oracle_allows(u32 sector, cell_t value, u32 read_began);
/* Fails the run unless a read may give @value. Later reads must then agree with it. */
void oracle_read(u32 sector, cell_t value, u32 read_began, const char *source);
/* From here on, each sector may hold whatever a crash may leave. */
void oracle_crash(void);
/* Whether a read may give @value although an earlier one gave something else. */
bool oracle_wavers(u32 sector, cell_t value);
/* After a crash, the legs hold these @values, and no other may ever come back. */
void oracle_recovered(u32 sector, const cell_t *values, u32 count, const char *source);
/* Dirty data was thrown away on purpose, and this is what remains. */
void oracle_adopt(u32 sector, const cell_t *values, u32 count);
bool oracle_unspecified(u32 sector);
__attribute__((noreturn)) void oracle_fail(u32 sector, cell_t value, const char *source);

#endif
