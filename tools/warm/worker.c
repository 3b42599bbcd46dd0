// SPDX-License-Identifier: GPL-2.0
/* One user's request, with bounds on its time and memory. */
#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "packet.h"
#include "pinlock.h"
#include "registry/stamps.h"
#include "service.h"

#define REQUEST_SECONDS 10
#define MAX_SECONDS (6 * 3600)
#define MAX_CPU_SECONDS 3600
#define MAX_MEMORY_BYTES (1ull << 30)
/* After a limit or a hang-up, it has this long to end in good order. */
#define GRACE_SECONDS 60

static int client;

/* Messages are dropped sooner than wait for a stopped client, since they come with locks held. */
static ssize_t pass_output(void *cookie, const char *text, size_t size)
{
	uint64_t file = (uintptr_t)cookie;

	for (size_t at = 0; at < size; at += PATH_MAX)
		if (!packet_send_text(client, (struct packet_head){ PACKET_OUTPUT, { file } },
				      text + at, MIN(size - at, PATH_MAX),
				      file == STDERR_FILENO ? MSG_DONTWAIT : 0))
			break;
	return size;
}

static FILE *open_output(uintptr_t file)
{
	return cli_allocated(
		fopencookie((void *)file, "w", (cookie_io_functions_t){ .write = pass_output }));
}

static void send_exit_code(int code, void *unused __maybe_unused)
{
	pinlock_release();
	fflush(stdout);
	packet_send(client, (struct packet_head){ PACKET_EXIT, { code } }, -1, 0);
}

static void *watch_client(void *unused __maybe_unused)
{
	struct pollfd hang_up = { .fd = client, .events = POLLRDHUP };
	double deadline = cli_seconds() + MAX_SECONDS;

	while (poll(&hang_up, 1, 1000) <= 0 && cli_seconds() < deadline)
		;
	if (!hang_up.revents)
		cli_error("a request may take %d hours, and this one is ended", MAX_SECONDS / 3600);
	alarm(GRACE_SECONDS);
	raise(SIGTERM);
	shutdown(client, SHUT_RD);
	return NULL;
}

static int take_groups(const struct ucred *peer)
{
	gid_t *groups = cli_allocated(calloc(NGROUPS_MAX, sizeof(*groups)));
	socklen_t size = NGROUPS_MAX * sizeof(*groups);
	int result = getsockopt(client, SOL_SOCKET, SO_PEERGROUPS, groups, &size) ?:
			     setgroups(size / sizeof(*groups), groups);

	free(groups);
	stamps_look_as(peer->uid, peer->gid);
	return result;
}

static int confine(const struct ucred *peer)
{
	pthread_t thread;

	if (take_groups(peer) ||
	    setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY_BYTES, MAX_MEMORY_BYTES }) ||
	    setrlimit(RLIMIT_CPU, &(struct rlimit){ MAX_CPU_SECONDS, MAX_CPU_SECONDS }) ||
	    (errno = pthread_create(&thread, NULL, watch_client, NULL)))
		return cli_fail("the service cannot take the request: %m");
	return 0;
}

void worker_run(int socket, const struct ucred *peer)
{
	struct caller caller = remote_caller(socket, peer->uid, peer->pid);
	struct request request;
	int result;

	client = socket;
	cli_leave_kernel_log();
	stdout = open_output(STDOUT_FILENO);
	stderr = open_output(STDERR_FILENO);
	setbuf(stderr, NULL);
	on_exit(send_exit_code, NULL);
	alarm(REQUEST_SECONDS);
	result = remote_read_request(socket, &request);
	alarm(MAX_SECONDS + GRACE_SECONDS);
	exit(cli_finish(result ?: confine(peer) ?: job_run(&request, &caller)));
}
