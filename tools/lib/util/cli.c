// SPDX-License-Identifier: GPL-2.0
#include "util/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "util/text.h"

#define MAX_OPTIONS 48
#define MESSAGE_SIZE 4096
#define KERNEL_LOG_LINE 900

bool cli_verbose;

static const struct cli *current;
static int kernel_log = -1;
static volatile sig_atomic_t interrupted;
static char last_error[MESSAGE_SIZE];

static void say(const char *label, const char *format, va_list arguments)
{
	char text[MESSAGE_SIZE];

	vsnprintf(text, sizeof(text), format, arguments);
	text_make_harmless(text, true);
	if (kernel_log >= 0) {
		dprintf(kernel_log, "<28>%s: %s%.*s\n", program_invocation_short_name, label,
			KERNEL_LOG_LINE, text);
		return;
	}
	fflush(stdout);
	fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, label, text);
}

#define SAY(label, format)                                                                         \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		say(label, format, arguments);                                                     \
		va_end(arguments);                                                                 \
	} while (0)

void cli_error(const char *format, ...)
{
	va_list copy;

	va_start(copy, format);
	vsnprintf(last_error, sizeof(last_error), format, copy);
	va_end(copy);
	SAY("", format);
}

const char *cli_last_error(void)
{
	return *last_error ? last_error : NULL;
}

void cli_warn(const char *format, ...)
{
	SAY("warning: ", format);
}

void cli_note(const char *format, ...)
{
	SAY("note: ", format);
}

void cli_detail(const char *format, ...)
{
	if (cli_verbose)
		SAY("", format);
}

void cli_use_kernel_log(void)
{
	kernel_log = open("/dev/kmsg", O_WRONLY | O_CLOEXEC);
}

void cli_leave_kernel_log(void)
{
	kernel_log = -1;
}

void cli_reopen_kernel_log(void)
{
	if (kernel_log >= 0)
		cli_use_kernel_log();
}

static int failure_exit(void)
{
	return current && current->failure_exit ? current->failure_exit : EXIT_FAILURE;
}

static _Noreturn void exit_with_hint(void)
{
	fprintf(stderr, "Try '%s --help'.\n", program_invocation_short_name);
	exit(current && current->usage_exit ? current->usage_exit : EXIT_USAGE);
}

void cli_usage_error(const char *format, ...)
{
	SAY("", format);
	exit_with_hint();
}

int cli_next_option(struct cli *cli, int argc, char **argv)
{
	struct option options[MAX_OPTIONS] = {
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
	};
	char letters[MAX_OPTIONS * 2];
	int option;

	current = cli;
	argv[0] = program_invocation_short_name;
	for (size_t i = 0; cli->options && cli->options[i].name && i + 3 < MAX_OPTIONS; i++)
		options[i + 2] = cli->options[i];
	snprintf(letters, sizeof(letters), "%shV", cli->short_options ?: "");

	option = getopt_long(argc, argv, letters, options, NULL);
	if (option == '?')
		exit_with_hint();
	if (option == 'h')
		printf("%s  -h, --help\n  -V, --version\n\nSee %s(8).\n", cli->help, argv[0]);
	else if (option == 'V')
		printf("%s (dm-gpucache) %s\n", argv[0], GC_VERSION);
	else
		return option;
	exit(cli_finish(0));
}

void cli_expect_operands(int argc, char **argv, int min, int max, const char *names)
{
	if (argc - optind < min)
		cli_usage_error("too few operands: expected %s", names);
	if (argc - optind > max)
		cli_usage_error("unexpected operand '%s': expected %s", argv[optind + max], names);
}

int cli_finish(int result)
{
	if (fflush(stdout) || ferror(stdout))
		result = cli_fail("cannot write to standard output: %m");
	if (!result)
		return EXIT_SUCCESS;
	return interrupted ? EXIT_INTERRUPTED : failure_exit();
}

int cli_require_root(void)
{
	return geteuid() ? cli_fail("this needs root privileges; run it with sudo") : 0;
}

static void note_interrupt(int signal_number)
{
	interrupted = signal_number;
}

void cli_catch_signal(int signal_number)
{
	struct sigaction action = { .sa_handler = note_interrupt, .sa_flags = SA_RESTART };

	sigaction(signal_number, &action, NULL);
}

void cli_catch_interrupts(void)
{
	cli_catch_signal(SIGINT);
	cli_catch_signal(SIGTERM);
	cli_catch_signal(SIGHUP);
	/* That is how a lost connection ends a command that has no terminal. */
	cli_catch_signal(SIGPIPE);
}

bool cli_interrupted(void)
{
	return interrupted;
}

double cli_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

void cli_sleep(double seconds)
{
	struct timespec span = { .tv_sec = seconds };

	span.tv_nsec = (seconds - span.tv_sec) * 1e9;
	if (seconds > 0)
		nanosleep(&span, NULL);
}

void *cli_allocated(void *pointer)
{
	if (!pointer) {
		cli_error("out of memory");
		exit(failure_exit());
	}
	return pointer;
}

void *cli_grow(void *array, size_t count, size_t element_size)
{
	/* The room doubles whenever the count reaches a power of two. */
	if (!(count & (count - 1)))
		array = cli_allocated(reallocarray(array, count ? count * 2 : 1, element_size));
	memset((char *)array + count * element_size, 0, element_size);
	return array;
}
