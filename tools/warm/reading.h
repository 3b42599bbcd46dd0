/* SPDX-License-Identifier: GPL-2.0 */
/* Warming by reading the files, where their blocks cannot be found. It needs no root. */
#ifndef GCACHE_WARM_READING_H
#define GCACHE_WARM_READING_H

#include "caller.h"
#include "manifest.h"

int reading_run(const struct manifest *tops, const struct reading_order *order,
		struct walk_counts *counts);

#endif
