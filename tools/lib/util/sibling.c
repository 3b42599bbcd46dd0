// SPDX-License-Identifier: GPL-2.0
#include "util/sibling.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/cli.h"

/* @path has PATH_MAX bytes. */
static void find(char *path, const char *name)
{
	ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - strlen(name) - 1);
	char *slash = length > 0 ? memrchr(path, '/', length) : NULL;

	strcpy(slash ? slash + 1 : path, name);
}

int sibling_run(const char *const *arguments)
{
	char path[PATH_MAX];
	int status, error;
	pid_t child;

	find(path, *arguments);
	error = posix_spawnp(&child, path, NULL, NULL, (char *const *)arguments, environ);
	if (error)
		return cli_fail("cannot run %s: %s", path, strerror(error));
	if (waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
		return EXIT_FAILURE;
	return WEXITSTATUS(status);
}

static _Noreturn void become(const char *path, const char *const *arguments)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	closefrom(STDERR_FILENO + 1);
	if (setsid() >= 0 && !chdir("/") && !fork())
		execv(path, (char *const *)arguments);
	_exit(0);
}

bool sibling_detach(const char *const *arguments)
{
	char path[PATH_MAX];
	pid_t child;

	find(path, *arguments);
	child = access(path, X_OK) ? -1 : fork();
	if (!child)
		become(path, arguments);
	if (child > 0)
		waitpid(child, NULL, 0);
	return child > 0;
}
