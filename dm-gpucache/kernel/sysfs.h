/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading sysfs from within the module. md offers other modules no interface, and a daemon could
 * not tell us of a reshape before the data that it has spoilt is in use. The mount is our own, so
 * nothing depends on who loads the table, or keeps /sys from being unmounted.
 */
#ifndef GC_SYSFS_H
#define GC_SYSFS_H

#include <linux/fs.h>

#define GC_SYSFS_VALUE_SIZE 32

int gc_sysfs_init(void);
void gc_sysfs_exit(void);

/* @folder counts from sysfs's root. Returns a file for fput(), NULL for none, or ERR_PTR(). */
struct file *gc_sysfs_open(const char *folder, const char *name);
/*
 * The first line, which is empty if @file is NULL or cannot be read. Only the first read of a file
 * allocates memory, and returns -ENOMEM if there is none.
 */
int gc_sysfs_read(struct file *file, char value[GC_SYSFS_VALUE_SIZE]);
/* Visits the entries of a folder, which may be missing. Returns 0 or -errno, as @visit does. */
int gc_sysfs_list(const char *folder, const char *name,
		  int (*visit)(const char *entry, int length, void *arg), void *arg);

#endif
