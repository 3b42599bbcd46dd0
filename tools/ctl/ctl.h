/* SPDX-License-Identifier: GPL-2.0 */
/* The commands of gcache_ctl. */
#ifndef GCACHE_CTL_H
#define GCACHE_CTL_H

#include "cache/volume.h"
#include "ops/setup.h"

struct control {
	struct volume volume;
	char **operands; /* those after the command, and then NULL */
	bool json, files;
	const char *mode; /* -p */
	struct setup setup;
	unsigned int timeout; /* seconds */
	int exit_code; /* for a command that returns 0 */
};

/* These exit with a usage error, before anything is looked at or changed. */
enum gc_mode ctl_expect_mode(const char *text);
void ctl_check_mode(char **operands);
void ctl_check_set(char **operands);
void ctl_check_get(char **operands);

/* Fails unless a cache with these superblock flags may have @mode. */
int ctl_allow_mode(u32 flags, enum gc_mode mode);
int ctl_mode(struct control *control);
int ctl_set(struct control *control);
int ctl_get(struct control *control);

int ctl_list_lost(struct control *control);
int ctl_retry_lost(struct control *control);
int ctl_retire(struct control *control);

int ctl_scrub(struct control *control);
int ctl_upgrade(struct control *control);

int ctl_quiesce(struct control *control);

int ctl_grow(struct control *control);
int ctl_detach(struct control *control);
int ctl_attach(struct control *control);

/*
 * Keeps other tools from changing a table, a record or the mode to back, until this process exits.
 * Brings @volume up to date, and fails if its SSD is no longer that of @seen.
 */
int ctl_take_turn(struct volume *volume, struct volume seen);
/*
 * Makes @table live, or keeps the old one and returns -errno. @still_safe, unless it is NULL, is
 * asked while all I/O is held, and its failure gives -ECANCELED.
 */
int ctl_swap_table(struct volume *volume, const struct volume_table *table,
		   bool (*still_safe)(const struct volume *volume));

#endif
