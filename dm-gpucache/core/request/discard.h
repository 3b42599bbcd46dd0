/* SPDX-License-Identifier: GPL-2.0 */
/* Discards: lock the whole blocks, drop their mappings, commit, then tell the origin. */
#ifndef GC_DISCARD_H
#define GC_DISCARD_H

#include "base/env.h"

/* On the worker. */
void gc_discard_serve(struct gc_request *request);

#endif
