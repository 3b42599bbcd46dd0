/* SPDX-License-Identifier: GPL-2.0 */
/* What the guest's test programs share. */
#ifndef GUEST_COMMON_H
#define GUEST_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SECTOR 512u
#define NO_VERSION UINT32_MAX

/* The arguments are name=value, with K, M, G or T as suffix. Names not in @known are refused. */
void options_init(char **arguments, const char *const *known);
const char *option_text(const char *name, const char *fallback);
uint64_t option(const char *name, uint64_t fallback);

uint64_t next_random(uint64_t *state);
uint64_t random_below(uint64_t *state, uint64_t limit);

/* A sector's content names its place and its version. Version 0 is all zeroes. */
void sector_fill(void *sector, uint64_t place, uint32_t version);
/* NO_VERSION unless the sector is whole and belongs to @place. */
uint32_t sector_version(const void *sector, uint64_t place);

/* False once the test disks' power is cut: a completion seen after that promises nothing. */
bool powered(void);

/* Maps a file that outlasts the program. A new one has @size zero bytes. */
void *map_state(const char *path, size_t size);
void *allocate(size_t size);
/* Runs @count threads to their end. Each gets its number. */
void run_threads(unsigned int count, void (*work)(unsigned int number));

#endif
