/* SPDX-License-Identifier: GPL-2.0 */
/* Where a request enters, and a remapped one comes back. See gc_submit() and gc_remap_done(). */
#ifndef GC_SUBMIT_H
#define GC_SUBMIT_H

#include "request/request.h"

enum gc_map_result gc_engine_submit(struct gc_engine *engine, struct gc_request *request);
bool gc_engine_remap_done(struct gc_engine *engine, struct gc_request *request, int error);

#endif
