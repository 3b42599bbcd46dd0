// SPDX-License-Identifier: GPL-2.0
#include "ops/warm_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/sibling.h"

#define START_SECONDS 10

static const struct sockaddr_un address = { AF_UNIX, WARM_SOCKET };

static int give_up(int fd)
{
	int error = errno;

	close(fd);
	errno = error;
	return -1;
}

int warm_socket_connect(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof(address)))
		return give_up(fd);
	return fd;
}

int warm_socket_listen(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	unlink(WARM_SOCKET);
	if (fd >= 0 && (bind(fd, (const struct sockaddr *)&address, sizeof(address)) ||
			chmod(WARM_SOCKET, 0666) || listen(fd, SOMAXCONN)))
		return give_up(fd);
	return fd;
}

static bool is_running(void)
{
	int lock = open(WARM_LOCK, O_RDONLY | O_CLOEXEC);
	bool running = lock >= 0 && flock(lock, LOCK_SH | LOCK_NB);

	if (lock >= 0)
		close(lock);
	return running;
}

void warm_socket_ensure(void)
{
	if (access("/run/systemd/system", F_OK) && !is_running())
		sibling_detach((const char *[]){ "gcache_warm", "--serve", "--kernel-log",
						 "--while-needed", NULL });
}

bool warm_socket_wake(void)
{
	double deadline = cli_seconds() + START_SECONDS;
	int fd;

	warm_socket_ensure();
	while ((fd = warm_socket_connect()) < 0 && cli_seconds() < deadline)
		cli_sleep(0.1);
	return fd >= 0 && !close(fd);
}
