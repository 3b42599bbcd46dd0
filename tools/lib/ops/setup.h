/* SPDX-License-Identifier: GPL-2.0 */
/* Making a new cache on an SSD, as gcache_create and 'gcache_ctl attach' do. */
#ifndef GCACHE_SETUP_H
#define GCACHE_SETUP_H

#include "registry/ssd_content.h"
#include "util/cli.h"

enum {
	OPTION_WIPE = 256,
	OPTION_DISCARD_DIRTY_DATA,
	OPTION_CHECKSUMS,
	SETUP_OPTIONS_END
};

/* clang-format off */
#define SETUP_OPTIONS \
	{ "block-size", required_argument, NULL, 'b' }, \
	{ "size", required_argument, NULL, 's' }, \
	{ "checksums", required_argument, NULL, OPTION_CHECKSUMS }, \
	{ "wipe", no_argument, NULL, OPTION_WIPE }, \
	{ "discard-dirty-data", no_argument, NULL, OPTION_DISCARD_DIRTY_DATA }
/* clang-format on */

#define SETUP_HELP                                                                                 \
	"  -b, --block-size N    smallest average extent, 4k to 256k (default 32k)\n"              \
	"  -s, --size N          use only this much of the SSD\n"                                  \
	"      --checksums on|off\n"                                                               \
	"                        whether cached data is verified (default on)\n"                   \
	"      --wipe            overwrite a filesystem or anything else on the SSD\n"             \
	"      --discard-dirty-data\n"                                                             \
	"                        with --wipe: even a cache that holds dirty data\n"

struct setup {
	uint64_t block_bytes, size_bytes; /* 0 for the default */
	bool wipe, discard_dirty_data, without_checksums;
	bool resumed; /* this command was killed before, and may have formatted the SSD */
	struct device ssd, origin;
	struct gc_super super; /* the caller sets name, flags and settings */
	struct ssd_content old;
};

/* Takes one of SETUP_OPTIONS, with its argument in optarg. */
void setup_option(struct setup *setup, int option);
bool setup_valid_block_size(uint64_t bytes);
/* Before the devices are opened: refuses those that no cache can use. */
int setup_check_devices(const struct setup *setup);
/* With both devices open: checks them and what the SSD holds, and completes the superblock. */
int setup_plan(struct setup *setup, const char *dataset_version);
/* Of all that makes the planned cache weaker than it looks. */
void setup_warn(const struct setup *setup);
/* For a cache that enters write-back: warns if @ssd is in RAM. */
void setup_warn_of_ram(dev_t ssd);
/* Formats the SSD and records the cache. */
int setup_write(struct setup *setup);
/* Opens both devices of a cache that is loaded, and reads its superblock. */
int setup_read_back(struct setup *setup);
void setup_close(struct setup *setup);
/* Erases a cache that could not be started, so that it does not stand in the way of a retry. */
void setup_undo(struct setup *setup);

#endif
