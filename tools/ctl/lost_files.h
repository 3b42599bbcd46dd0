/* SPDX-License-Identifier: GPL-2.0 */
/* The files behind lost blocks, on the ext4 and XFS filesystems that are mounted from a volume. */
#ifndef GCACHE_CTL_LOST_FILES_H
#define GCACHE_CTL_LOST_FILES_H

#include "cache/volume.h"
#include "files/blockset.h"

int lost_files_print(const struct volume *volume, const struct blockset *lost, bool json);

#endif
