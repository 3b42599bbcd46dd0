// SPDX-License-Identifier: GPL-2.0
/*
 * usage: signal-at SIGNAL all|tables STEP COMMAND...
 * Sends the command a signal, by number, as it enters its STEPth system call that changes a device,
 * a dm table or a file's name, or that prints. With "tables", messages and writes to devices and
 * files do not count. Exits with 0 if it did, and 3 if the command ended well before that.
 */
#include <err.h>
#include <linux/dm-ioctl.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSCALL_STOP (SIGTRAP | 0x80)

static bool all;

static bool ioctl_changes(unsigned int request)
{
	return request == DM_DEV_CREATE || request == DM_DEV_REMOVE || request == DM_DEV_SUSPEND ||
	       request == DM_TABLE_LOAD || request == DM_TABLE_CLEAR ||
	       (all && (request == DM_TARGET_MSG || request == BLKDISCARD));
}

static bool enters_step(pid_t child)
{
	struct __ptrace_syscall_info info;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof(info), &info) < 0)
		err(1, "ptrace");
	if (info.op != PTRACE_SYSCALL_INFO_ENTRY)
		return false;
	switch (info.entry.nr) {
	case SYS_ioctl:
		return ioctl_changes(info.entry.args[1]);
	case SYS_write:
		return info.entry.args[0] == STDOUT_FILENO;
	case SYS_pwrite64:
	case SYS_pwritev:
#ifdef SYS_rename /* Newer architectures have only the forms with "at". */
	case SYS_rename:
	case SYS_symlink:
#endif
	case SYS_renameat:
	case SYS_symlinkat:
		return all;
	case SYS_mknodat:
		return true;
	default:
		return false;
	}
}

static pid_t start(char **command)
{
	pid_t child = fork();

	if (!child) {
		signal(SIGINT, SIG_DFL);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execvp(*command, command);
		err(1, "%s", *command);
	}
	if (child < 0 || waitpid(child, NULL, 0) < 0 ||
	    ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD))
		err(1, "cannot start %s", *command);
	return child;
}

int main(int argc, char **argv)
{
	int status, steps;
	long pass_on = 0;
	pid_t child;

	if (argc < 5)
		errx(2, "usage: signal-at SIGNAL all|tables STEP COMMAND...");
	all = !strcmp(argv[2], "all");
	steps = atoi(argv[3]);
	child = start(argv + 4);
	while (steps) {
		if (ptrace(PTRACE_SYSCALL, child, 0, pass_on) || waitpid(child, &status, 0) < 0)
			err(1, "ptrace");
		if (!WIFSTOPPED(status))
			return status ? 1 : 3;
		pass_on = WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
		steps -= !pass_on && enters_step(child);
	}
	kill(child, atoi(argv[1]));
	ptrace(PTRACE_DETACH, child, 0, 0);
	waitpid(child, NULL, 0);
	return 0;
}
