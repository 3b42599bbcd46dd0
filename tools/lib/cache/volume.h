/* SPDX-License-Identifier: GPL-2.0 */
/* A loaded cache, as device-mapper shows it. */
#ifndef GCACHE_VOLUME_H
#define GCACHE_VOLUME_H

#include "blockdev/device.h"
#include "blockdev/mapper.h"
#include "control/status.h"
#include "util/cli.h"

struct volume {
	struct mapper_info info;
	u64 sectors;
	/* It maps straight to the origin. There is no SSD, and the status is all zeroes. */
	bool detached;
	dev_t ssd, origin;
	/* Its settings include the mode that was asked for. */
	struct gc_status status;
};

struct volume_list {
	struct volume *volumes; /* by name; for free() */
	size_t count;
};

/*
 * Quiet. Returns 0, -ENXIO if there is no such device, -EMEDIUMTYPE if it is not ours, or -errno.
 */
int volume_query(const char *name, struct volume *volume);
/* @name may also be the path of the device. */
int volume_get(const char *name, struct volume *volume);
/* The same, without root. */
int volume_look_at(const char *name, struct volume *volume);
int volume_refresh(struct volume *volume);
int volume_list(struct volume_list *list);
/* Quiet. */
bool volume_find_uuid(const u8 *uuid, struct volume *volume);

/* False unless it is a status line of the target. Unknown keys are skipped. */
bool volume_parse_status(const char *line, struct gc_status *status);
/* "ok", "ssd_failed", "retired" or "detached" */
const char *volume_state_name(const struct volume *volume);

int volume_require_running(const struct volume *volume);
/* It has an SSD too. */
int volume_require_cache(const struct volume *volume);
CLI_PRINTF(2) int volume_send(const struct volume *volume, const char *format, ...);

struct volume_table {
	u64 sectors;
	const char *type;
	char parameters[128];
};

struct volume_table volume_cache_table(dev_t ssd, dev_t origin, u64 sectors, const u8 *uuid,
				       bool accept_changed_origin);
struct volume_table volume_bare_table(dev_t origin, u64 sectors);

/* These are quiet, and return 0 or -errno. */
int volume_create(const char *name, const u8 *uuid, const struct volume_table *table,
		  bool read_only);
int volume_create_bare(const char *name, const u8 *uuid, dev_t origin, bool read_only);
/* For the next mapper_resume(). */
int volume_load_table(const struct volume *volume, const struct volume_table *table);

/* Exits with a usage error unless @name can name a cache. */
void volume_expect_name(const char *name);
/* Fails if another dm device has @name. */
int volume_check_name_free(const char *name);
/*
 * Until this process exits, no other tool creates, loads, removes or destroys a cache. Removes the
 * half-made devices of tools that were killed.
 */
void volume_lock_all(void);
/* Whether @name was such a device, which is now gone. */
bool volume_clear_half_made(const char *name);

#endif
