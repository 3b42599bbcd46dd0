/* SPDX-License-Identifier: GPL-2.0 */
/* What gcache_create prints. */
#ifndef GCACHE_CREATE_SUMMARY_H
#define GCACHE_CREATE_SUMMARY_H

#include "ops/setup.h"

void summary_print_layout(const struct setup *setup);
void summary_print_table(const struct setup *setup);
/* @content is what the origin holds. */
void summary_print_fstab(const struct setup *setup, const struct signature *content);

void summary_print_next_boot(const struct setup *setup, const struct signature *content);

#endif
