// SPDX-License-Identifier: GPL-2.0
#include "freeze.h"

#include <fcntl.h>
#include <libdevmapper.h>
#include <linux/fs.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MS 20
#define GRACE_SECONDS 5
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNALLED 128

struct freeze_shared {
	_Atomic pid_t program; /* also its process group; 0 while none runs */
	_Atomic bool frozen[]; /* set before the freeze, and cleared after the thaw */
};

bool freeze_expired(const struct freeze *freeze)
{
	return cli_seconds() >= freeze->deadline;
}

/* The lowest first, since a thaw writes. Returns the last one that failed, with errno, or NULL. */
static const struct filesystem *thaw(const struct freeze *freeze)
{
	const struct filesystem *failed = NULL;
	int error = 0;

	for (size_t i = freeze->users->count; i--;) {
		if (!freeze->shared->frozen[i])
			continue;
		if (ioctl(freeze->users->filesystems[i].fd, FITHAW, 0)) {
			failed = &freeze->users->filesystems[i];
			error = errno;
		}
		freeze->shared->frozen[i] = false;
	}
	errno = error;
	return failed;
}

static void ask_to_end(pid_t group)
{
	if (group && !kill(-group, SIGTERM))
		kill(-group, SIGCONT);
}

/* LVM needs a moment: if it is killed in the midst of a change, it leaves the origin suspended. */
static void make_end(pid_t group)
{
	double deadline = cli_seconds() + GRACE_SECONDS;

	while (group && !kill(-group, 0)) {
		if (cli_seconds() >= deadline) {
			kill(-group, SIGKILL);
			return;
		}
		poll(NULL, 0, POLL_MS);
		waitpid(group, NULL, WNOHANG);
	}
}

/* The thaw does not wait for the program, which may itself be waiting for the thaw. */
static const struct filesystem *release(const struct freeze *freeze)
{
	pid_t program = freeze->shared->program;
	const struct filesystem *failed;
	int error;

	ask_to_end(program);
	failed = thaw(freeze);
	error = errno;
	make_end(program);
	freeze->shared->program = 0;
	errno = error;
	return failed;
}

/* The command line is shown from the arguments' own memory, which this process no longer needs. */
static void rename_process(const char *name)
{
	FILE *stream = fopen("/proc/self/cmdline", "re");
	size_t length = 0;

	prctl(PR_SET_NAME, name);
	if (!stream)
		return;
	while (fgetc(stream) != EOF)
		length++;
	fclose(stream);
	memset(program_invocation_name, 0, length);
	snprintf(program_invocation_name, length, "%s", name);
}

/* What ends gcache_ctl must miss this process: a signal to its group or name, or the OOM killer. */
static void hide(void)
{
	int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	rename_process("gpucache-thaw");
	if (fd >= 0) {
		dprintf(fd, "-1000");
		close(fd);
	}
}

static _Noreturn void stand_by(const struct freeze *freeze, int lifeline)
{
	bool orphaned = false;

	hide();
	if (write(lifeline, "", 1) != 1)
		_exit(EXIT_FAILURE);
	while (!orphaned) {
		orphaned = poll(&(struct pollfd){ lifeline, POLLIN, 0 }, 1, POLL_MS) > 0;
		if (orphaned || freeze_expired(freeze))
			release(freeze);
	}
	_exit(EXIT_SUCCESS);
}

static int start_standby(struct freeze *freeze)
{
	int ends[2];
	char ready;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return cli_fail("cannot make a socket: %m");
	freeze->standby = fork();
	if (!freeze->standby) {
		close(ends[0]);
		stand_by(freeze, ends[1]);
	}
	close(ends[1]);
	freeze->lifeline = ends[0];
	if (freeze->standby < 0 || read(freeze->lifeline, &ready, 1) != 1)
		return cli_fail("cannot start the process that would thaw: %m");
	return 0;
}

/* After any other signal that ends a process, the standby thaws. */
static void catch_signals(void)
{
	static const int signals[] = { SIGALRM, SIGQUIT, SIGTSTP, SIGUSR1, SIGUSR2, SIGXCPU };

	cli_catch_interrupts();
	for (size_t i = 0; i < CLI_COUNT(signals); i++)
		cli_catch_signal(signals[i]);
	/* If it was inherited as ignored, the program's exit code would be lost. */
	signal(SIGCHLD, SIG_DFL);
}

static int freeze_one(const struct freeze *freeze, size_t i)
{
	const struct filesystem *filesystem = &freeze->users->filesystems[i];

	freeze->shared->frozen[i] = true;
	if (!ioctl(filesystem->fd, FIFREEZE, 0)) {
		/* The standby may have tried to thaw it too early. */
		freeze->shared->frozen[i] = true;
		cli_detail("froze %s", filesystem->path);
		return 0;
	}
	freeze->shared->frozen[i] = false;
	if (errno == EOPNOTSUPP && filesystem->read_only)
		return 0;
	if (errno == EBUSY)
		return cli_fail(
			"%s is frozen already, and whoever froze it could thaw it at any time; quiesce freezes by itself, and 'fsfreeze -u' ends a freeze that was left behind",
			filesystem->path);
	return cli_fail("cannot freeze %s: %m; unmount it first", filesystem->path);
}

int freeze_begin(struct freeze *freeze, const struct users *users, unsigned int seconds)
{
	void *shared =
		mmap(NULL, sizeof(struct freeze_shared) + users->count * sizeof(_Atomic bool),
		     PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	*freeze = (struct freeze){
		.users = users,
		.deadline = cli_seconds() + seconds,
		.shared = cli_allocated(shared == MAP_FAILED ? NULL : shared),
		.lifeline = -1,
	};
	catch_signals();
	if (start_standby(freeze))
		return -1;
	alarm(seconds);
	for (size_t i = 0; i < users->count; i++)
		if (cli_interrupted() || freeze_one(freeze, i))
			return -1;
	return 0;
}

/*
 * In a session of its own, it can read the terminal without being in its foreground, and Ctrl-C
 * comes to gcache_ctl. It holds the lifeline until the exec, so the standby cannot miss it.
 */
static _Noreturn void become(const struct freeze *freeze, char **argv)
{
	int error;

	setsid();
	freeze->shared->program = getpid();
	if (cli_interrupted() || freeze_expired(freeze))
		_exit(EXIT_CANNOT_RUN);
	/* The library leaves its control device open across an exec. */
	dm_lib_release();
	execvp(*argv, argv);
	error = errno;
	cli_error("cannot run '%s': %m%s", *argv,
		  strchr(*argv, ' ') ? "; there is no shell, so give each word apart" : "");
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int freeze_run(struct freeze *freeze, char **argv)
{
	pid_t program = fork();
	int status = 0;

	if (program < 0)
		return cli_fail("cannot run '%s': %m", *argv);
	if (!program)
		become(freeze, argv);
	while (waitpid(program, &status, WNOHANG) != program) {
		if ((cli_interrupted() || freeze_expired(freeze)) && freeze->shared->program)
			return -1;
		poll(NULL, 0, POLL_MS);
	}
	/* What it has left in the background is its own affair, unless it was cut short. */
	if (cli_interrupted() || freeze_expired(freeze))
		return -1;
	freeze->shared->program = 0;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
}

int freeze_end(struct freeze *freeze)
{
	bool expired = freeze_expired(freeze);
	const struct filesystem *failed;
	int result = 0;

	alarm(0);
	failed = release(freeze);
	if (failed && errno != EINVAL)
		result = cli_fail("cannot thaw %s: %m; try 'fsfreeze -u'", failed->path);
	else if (failed && !expired)
		result = cli_fail("something else has thawed %s meanwhile", failed->path);
	if (freeze->lifeline >= 0)
		close(freeze->lifeline);
	if (freeze->standby > 0)
		waitpid(freeze->standby, NULL, 0);
	return result;
}
