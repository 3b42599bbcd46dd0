/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the userspace runtime share. */
#ifndef GC_USER_INTERNAL_H
#define GC_USER_INTERNAL_H

#include "runtime.h"

void gc_memory_reset(void);
/* Aborts if a spinlock is held, where the kernel might sleep. */
void gc_might_sleep(const char *caller);

#endif
