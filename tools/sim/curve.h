/* SPDX-License-Identifier: GPL-2.0 */
/* Prints the hit rate for each size. */
#ifndef GCACHE_SIM_CURVE_H
#define GCACHE_SIM_CURVE_H

#include "replay.h"

void curve_print_table(const struct replay_result *results, size_t count);
void curve_print_json(const struct replay_result *results, size_t count);

#endif
