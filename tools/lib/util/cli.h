/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What all tools share on the command line: messages, exit codes, --help and --version.
 *
 * Unless its comment says otherwise, a library function that returns an int gives 0, or else -1
 * after it has told the user why.
 */
#ifndef GCACHE_CLI_H
#define GCACHE_CLI_H

#include <getopt.h>
#include <stdbool.h>
#include <stddef.h>

enum {
	EXIT_USAGE = 2,
	EXIT_ORIGIN_ABSENT = 3,
	EXIT_INTERRUPTED = 130,
};

#define CLI_PRINTF(position) __attribute__((format(printf, position, position + 1)))
#define CLI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

struct cli {
	const char *help; /* the text of --help */
	const char *short_options; /* without -h and -V */
	const struct option *options; /* without --help and --version */
	int usage_exit; /* 0 for EXIT_USAGE */
	int failure_exit; /* 0 for EXIT_FAILURE */
};

extern bool cli_verbose;

/* getopt_long() that deals with --help, --version and mistakes itself. */
int cli_next_option(struct cli *cli, int argc, char **argv);
/* Exits unless there are between @min and @max operands. @names is for the message. */
void cli_expect_operands(int argc, char **argv, int min, int max, const char *names);
CLI_PRINTF(1) _Noreturn void cli_usage_error(const char *format, ...);
/* The exit code for a result of 0 or -1, once standard output is known to have been written. */
int cli_finish(int result);

/* These write one message to standard error, with control characters made harmless. */
CLI_PRINTF(1) void cli_error(const char *format, ...);
CLI_PRINTF(1) void cli_warn(const char *format, ...);
CLI_PRINTF(1) void cli_note(const char *format, ...);
CLI_PRINTF(1) void cli_detail(const char *format, ...); /* only with cli_verbose */
#define cli_fail(...) (cli_error(__VA_ARGS__), -1)
/* The text of the last error, or NULL. */
const char *cli_last_error(void);
/* Sends messages to the kernel log instead, which works while filesystems do not. */
void cli_use_kernel_log(void);
void cli_leave_kernel_log(void);
/* If it was in use, after closefrom(). */
void cli_reopen_kernel_log(void);

int cli_require_root(void);
/* From now on SIGINT, SIGTERM, SIGHUP and SIGPIPE only make cli_interrupted() true. */
void cli_catch_interrupts(void);
/* The same for one more signal. */
void cli_catch_signal(int signal_number);
bool cli_interrupted(void);

double cli_seconds(void); /* a monotonic clock */
void cli_sleep(double seconds); /* ends early on an interrupt */

/* Gives @array room for element number @count, and zeroes that one. Exits without memory. */
void *cli_grow(void *array, size_t count, size_t element_size);
/* Returns @pointer, or exits if it is NULL. */
void *cli_allocated(void *pointer);

#endif
