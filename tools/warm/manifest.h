/* SPDX-License-Identifier: GPL-2.0 */
/* The list of paths that --from-file names. */
#ifndef GCACHE_WARM_MANIFEST_H
#define GCACHE_WARM_MANIFEST_H

#include <stdint.h>
#include <stdio.h>

struct manifest {
	char **paths; /* absolute, without links, sorted, and each only once */
	size_t count;
	uint64_t missing; /* lines that name nothing; the first are told of */
};

/*
 * Relative paths start at the working directory or, if the first is not there, at @folder. Fails if
 * no line names anything.
 */
int manifest_read(struct manifest *manifest, FILE *stream, const char *label, const char *folder);

#endif
