/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's fastest CRC-32C. */
#ifndef GC_CRC_H
#define GC_CRC_H

#include <linux/types.h>

void gc_crc_init(void);
void gc_crc_exit(void);
/* From any context. Neither @crc nor the result is inverted. */
u32 gc_crc32c(u32 crc, const void *data, size_t bytes);

#endif
