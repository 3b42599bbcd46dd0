// SPDX-License-Identifier: GPL-2.0
#include "fio.h"

#include <errno.h>
#include <fcntl.h>
#include <json.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/text.h"

#define EXIT_NOT_RUN 127
#define REPORT_BYTES (64 << 10)

#define EMBED(name, file)                                                                          \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n.incbin \"examples/" file     \
		"\"\n.byte 0\n.popsection")

EMBED(fio_checkpoint, "checkpoint.fio");
EMBED(fio_sequential_read, "sequential-read.fio");
EMBED(fio_random_read, "random-read.fio");
EMBED(fio_epoch, "epoch.fio");

/* fio's messages go to standard error, and all else to @output. It dies with this process. */
static int execute(char *const *arguments, int output)
{
	pid_t child = fork(), ended;
	int status;

	if (child < 0)
		return cli_fail("cannot start fio: %m");
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		/* Ctrl-C is for us alone. */
		setsid();
		dup2(output, STDOUT_FILENO);
		execvp(arguments[0], arguments);
		_exit(EXIT_NOT_RUN);
	}
	while (!(ended = waitpid(child, &status, WNOHANG))) {
		if (cli_interrupted())
			kill(child, SIGKILL);
		cli_sleep(0.02);
	}
	if (ended < 0)
		return cli_fail("cannot wait for fio: %m");
	if (cli_interrupted())
		return -1;
	if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_RUN)
		return cli_fail("cannot run fio; install it, for instance with 'apt install fio'");
	return status ? cli_fail("fio failed; the filesystem needs free space and direct I/O") : 0;
}

/* fio inherits it. */
static int memory_file(const char *content)
{
	int fd = memfd_create("gcache_bench", 0);

	if (fd >= 0 && dprintf(fd, "%s", content) >= 0)
		return fd;
	cli_error("cannot make a file in memory: %m");
	if (fd >= 0)
		close(fd);
	return -1;
}

static struct short_text path_of(int fd)
{
	struct short_text path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

int fio_require(void)
{
	int output = memory_file(""), result;

	if (output < 0)
		return -1;
	signal(SIGCHLD, SIG_DFL);
	result = execute((char *[]){ "fio", "--version", NULL }, output);
	close(output);
	return result;
}

static double job_value(struct json_object *root, bool wrote, const char *key)
{
	struct json_object *value = NULL;

	json_pointer_getf(root, &value, "/jobs/0/%s/%s", wrote ? "write" : "read", key);
	return json_object_get_double(value);
}

static int parse_report(int output, struct fio_result *result)
{
	char text[REPORT_BYTES] = "";
	/* Notes may come before the JSON. */
	const char *start = pread(output, text, sizeof(text) - 1, 0) > 0 ? strchr(text, '{') : NULL;
	struct json_object *root = start ? json_tokener_parse(start) : NULL;

	result->wrote = job_value(root, true, "io_bytes") > 0;
	result->bytes_per_second = job_value(root, result->wrote, "bw_bytes");
	result->iops = job_value(root, result->wrote, "iops");
	result->latency_seconds = job_value(root, result->wrote, "lat_ns/mean") / 1e9;
	json_object_put(root);
	return result->iops > 0 ? 0 : cli_fail("fio reported no I/O: %.300s", text);
}

int fio_run(const struct fio_job *job, int file, struct fio_result *result)
{
	int input = memory_file(job->text), output = memory_file("");
	struct short_text job_path = path_of(input);
	char *arguments[] = { "fio",
			      "--thread",
			      "--output-format=json",
			      "--eta=never",
			      "--clocksource=clock_gettime",
			      job_path.text,
			      job->text == fio_checkpoint ? NULL : "--readonly",
			      NULL };
	int error = input < 0 || output < 0 ? -1 : 0;

	setenv("FILE", path_of(file).text, true);
	setenv("OFFSET", text_number(job->offset).text, true);
	setenv("SIZE", text_number(job->size).text, true);
	setenv("AMOUNT", text_number(job->amount).text, true);
	setenv("SEED", text_number(job->seed).text, true);
	error = error ?: execute(arguments, output) ?: parse_report(output, result);
	close(input);
	close(output);
	return error;
}
