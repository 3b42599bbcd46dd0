/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the job files of examples/ on an open file. */
#ifndef GCACHE_BENCH_FIO_H
#define GCACHE_BENCH_FIO_H

#include <stdbool.h>
#include <stdint.h>

extern const char fio_checkpoint[], fio_sequential_read[], fio_random_read[], fio_epoch[];

struct fio_job {
	const char *text; /* one of the above */
	uint64_t offset, size, amount, seed; /* its variables */
};

struct fio_result {
	bool wrote;
	double bytes_per_second, iops, latency_seconds;
};

/* Fails unless fio is installed. */
int fio_require(void);
/* An interrupt ends fio, and fails without a message. */
int fio_run(const struct fio_job *job, int file, struct fio_result *result);

#endif
