// SPDX-License-Identifier: GPL-2.0
#include "pinlock.h"

#include <sys/file.h>
#include <unistd.h>

#include "byte_lock.h"
#include "pinfile.h"

/* It has a byte for each owner. */
#define LOADING_FILE "loading.lock"

static int list_lock = -1, owner_lock = -1;

static struct pinlist_name lock_name(const char *file)
{
	struct pinlist_name name;

	snprintf(name.text, sizeof(name.text), "%s/%s", pinlist_root, file);
	return name;
}

static void drop(int *lock)
{
	if (*lock >= 0)
		close(*lock);
	*lock = -1;
}

int pinlock_await_file(const char *path, const char *excuse)
{
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return cli_fail("cannot open %s: %m", path);
	for (bool told = false; flock(fd, LOCK_EX | LOCK_NB); told = true) {
		if (errno != EWOULDBLOCK)
			cli_error("cannot lock %s: %m", path);
		if (errno != EWOULDBLOCK || !excuse || cli_interrupted()) {
			close(fd);
			return -1;
		}
		if (!told)
			cli_note("%s", excuse);
		cli_sleep(0.2);
	}
	return fd;
}

static bool take(const char *excuse)
{
	if (list_lock < 0 && !pinfile_make_folder(pinlist_root, 0755))
		list_lock = pinlock_await_file(lock_name("pins.lock").text, excuse);
	return list_lock >= 0;
}

int pinlock_take(void)
{
	return take("waiting for another gcache_warm that is changing pins") ? 0 : -1;
}

bool pinlock_try(void)
{
	return take(NULL);
}

int pinlock_narrow(uid_t owner)
{
	struct pinlist_name name = lock_name(LOADING_FILE);

	owner_lock = open(name.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (owner_lock < 0 || byte_lock_set(owner_lock, owner, F_RDLCK))
		return cli_fail("cannot lock %s: %m", name.text);
	drop(&list_lock);
	return 0;
}

bool pinlock_is_loading(uid_t owner)
{
	int fd = open(lock_name(LOADING_FILE).text, O_RDONLY | O_CLOEXEC);
	bool loading = fd >= 0 && byte_lock_is_taken(fd, owner);

	drop(&fd);
	return loading;
}

void pinlock_release(void)
{
	drop(&owner_lock);
	drop(&list_lock);
}
