/* SPDX-License-Identifier: GPL-2.0 */
/* Text that is appended to a fixed buffer, and cut where that ends. */
#ifndef GC_TEXT_H
#define GC_TEXT_H

#include "base/env.h"

struct gc_text {
	char *at;
	size_t left; /* with the terminator */
};

struct gc_text gc_text_in(char *buffer, size_t size);
__printf(2, 3) void gc_print(struct gc_text *text, const char *format, ...);

#endif
