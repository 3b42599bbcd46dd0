/* SPDX-License-Identifier: GPL-2.0 */
/* What was done to the cache in each image. Released images never change, so neither may this. */
#ifndef TEST_IMAGES_HISTORY_H
#define TEST_IMAGES_HISTORY_H

#include "fixture.h"

#define IMAGE_DATA_BLOCKS 512u
#define IMAGE_EXTENTS 128u
#define IMAGE_ORIGIN_BLOCKS 1024u

/* Write number n stores version n of the pattern. Each was flushed. */
#define IMAGE_WRITES 60u
#define IMAGE_WRITE_SECTOR(n) ((n)*977u % 5000u)
#define IMAGE_WRITE_SECTORS(n) (1u + (n)*7u % 40u)
/* The origin has the writes up to this one. */
#define IMAGE_DRAINED_WRITES 20u

#define IMAGE_PINNED_BLOCK 768u
#define IMAGE_PINNED_BLOCKS 16u
/* Holds version 1, and is marked lost although the SSD can read it. */
#define IMAGE_LOST_BLOCK 900u
#define IMAGE_DIRTY_LIMIT_PERCENT 88u

#endif
