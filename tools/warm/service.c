// SPDX-License-Identifier: GPL-2.0
/* The process that listens. It reads nothing from users and touches no volume, so it never waits. */
#include "service.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ops/warm_socket.h"
#include "packet.h"
#include "warm.h"

#define MAX_WORKERS 128
#define MAX_WORKERS_PER_USER 4
#define LEASE_SECONDS 1
#define IDLE_SECONDS 10
#define CHILD_POLL_MS 200
#define CHILD_FD 3

struct service {
	int socket;
	struct worker {
		pid_t pid; /* 0 in a free place */
		uid_t user;
	} workers[MAX_WORKERS];
	pid_t upkeep;
	double upkeep_at;
	bool called; /* since that began */
	bool needed;
};

/*
 * The child takes over @fd, as 3, and keeps no lock or socket of the service. It waits until the
 * service has closed its own: the last close drops files that were sent, and that can block.
 */
static pid_t start_child(int fd)
{
	int gate[2] = { -1, -1 };
	pid_t child = pipe(gate) ?: fork();
	char nothing;

	if (child) {
		close(fd);
		close(gate[0]);
		close(gate[1]);
		return child;
	}
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	close(gate[1]);
	if (read(gate[0], &nothing, 1) || (fd >= 0 && dup2(fd, CHILD_FD) < 0))
		_exit(EXIT_FAILURE);
	closefrom(CHILD_FD + (fd >= 0));
	cli_reopen_kernel_log();
	return 0;
}

static struct worker *find_place(struct service *service, uid_t user)
{
	struct worker *place = NULL;
	int running = 0;

	for (struct worker *worker = service->workers; worker < service->workers + MAX_WORKERS;
	     worker++) {
		running += worker->pid && worker->user == user;
		place = worker->pid ? place : worker;
	}
	return running < MAX_WORKERS_PER_USER ? place : NULL;
}

static void start_worker(struct service *service, int fd, const struct ucred *peer)
{
	uid_t account = quota_account(peer->uid);
	struct worker *place = find_place(service, account);
	pid_t child = start_child(fd);

	if (!child && place)
		worker_run(CHILD_FD, peer);
	if (!child)
		_exit(!packet_send(CHILD_FD, (struct packet_head){ .type = PACKET_BUSY }, -1,
				   MSG_DONTWAIT));
	if (child > 0 && place)
		*place = (struct worker){ child, account };
}

/* Root needs no service, and calls only to have the list of pins looked at. */
static void accept_call(struct service *service)
{
	int fd = accept4(service->socket, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (fd < 0)
		return;
	if (!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid) {
		start_worker(service, fd, &peer);
	} else {
		service->called = true;
		close(fd);
	}
}

static void end_upkeep(struct service *service, int status)
{
	enum upkeep next = WIFEXITED(status) ? WEXITSTATUS(status) : UPKEEP_IDLE;

	service->upkeep = 0;
	service->upkeep_at = cli_seconds() + (next == UPKEEP_LEASES ? LEASE_SECONDS : IDLE_SECONDS);
	service->needed = next != UPKEEP_NO_CACHE;
}

/* Returns whether any is left. */
static bool reap_children(struct service *service)
{
	int status;
	pid_t child;

	while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
		if (child == service->upkeep)
			end_upkeep(service, status);
		for (size_t i = 0; i < MAX_WORKERS; i++) {
			if (service->workers[i].pid == child) {
				service->workers[i].pid = 0;
				service->upkeep_at =
					fmin(service->upkeep_at, cli_seconds() + LEASE_SECONDS);
			}
		}
	}
	return !child;
}

static void start_upkeep(struct service *service)
{
	pid_t child = start_child(-1);

	if (!child) {
		upkeep_restore();
		_exit(upkeep_release());
	}
	service->upkeep = child > 0 ? child : 0;
	service->upkeep_at = cli_seconds() + IDLE_SECONDS;
	service->called = false;
}

static void serve(struct service *service, bool while_needed)
{
	while (!cli_interrupted() && (service->needed || !while_needed)) {
		struct pollfd call = { .fd = service->socket, .events = POLLIN };
		double wait = service->upkeep_at - cli_seconds();

		if (!service->upkeep && (service->called || wait <= 0))
			start_upkeep(service);
		if (poll(&call, 1,
			 reap_children(service) || wait <= 0 ? CHILD_POLL_MS :
							       1000 * fmin(wait, 1)) > 0) {
			reap_children(service);
			accept_call(service);
		}
	}
}

/* A look at whether it runs holds the lock for a moment. */
static int take_lock(void)
{
	int lock = open(WARM_LOCK, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);

	if (lock < 0)
		return cli_fail("cannot open " WARM_LOCK ": %m");
	for (int tries = 0; flock(lock, LOCK_EX | LOCK_NB); tries++) {
		if (tries == 10)
			return 1;
		cli_sleep(0.1);
	}
	return 0;
}

int service_run(bool while_needed)
{
	struct service service = { .needed = true };
	int taken;

	signal(SIGCHLD, SIG_DFL);
	umask(022);
	mkdir(GC_RUN_DIRECTORY, 0755);
	chmod(GC_RUN_DIRECTORY, 0755);
	taken = take_lock();
	if (taken)
		return taken < 0 ? -1 : while_needed ? 0 : cli_fail("the service runs already");
	service.socket = warm_socket_listen();
	if (service.socket < 0)
		return cli_fail("cannot listen at " WARM_SOCKET ": %m");
	serve(&service, while_needed);
	unlink(WARM_SOCKET);
	return 0;
}
