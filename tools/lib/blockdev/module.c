// SPDX-License-Identifier: GPL-2.0
#include "blockdev/module.h"

#include <errno.h>
#include <libkmod.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "blockdev/sysfs.h"
#include "util/cli.h"

static int insert_module(void)
{
	struct kmod_ctx *context = cli_allocated(kmod_new(NULL, NULL));
	struct kmod_list *found = NULL;
	int result = -ENOENT;

	kmod_set_log_priority(context, 0);
	if (!kmod_module_new_from_lookup(context, "dm_gpucache", &found) && found) {
		struct kmod_module *module = kmod_module_get_module(found);

		result = kmod_module_probe_insert_module(module, 0, NULL, NULL, NULL, NULL);
		kmod_module_unref(module);
	}
	kmod_module_unref_list(found);
	kmod_unref(context);
	return result;
}

/* A kernel that is locked down, but does not enforce signatures as such, only says EPERM. */
static bool signature_was_rejected(int error)
{
	char lockdown[64];

	if (error == EPERM &&
	    sysfs_read_file("/sys/kernel/security/lockdown", lockdown, sizeof(lockdown)))
		return !strstr(lockdown, "[none]");
	return error == EKEYREJECTED || error == ENOKEY;
}

bool module_lacks_checksums(void)
{
	return !access("/sys/module/dm_gpucache", F_OK) &&
	       access("/sys/module/dm_gpucache/parameters/format", F_OK);
}

int module_require(void)
{
	struct utsname kernel;
	int error;

	if (!access("/sys/module/dm_gpucache", F_OK))
		return 0;
	error = -insert_module();
	if (!error)
		return 0;
	if (signature_was_rejected(error))
		return cli_fail(
			"Secure Boot rejected the module's signature.\n"
			"Enrol DKMS's key with 'mokutil --import /var/lib/dkms/mok.pub' (Ubuntu: /var/lib/shim-signed/mok/MOK.der), reboot, and confirm it in the MOK manager.");
	uname(&kernel);
	return cli_fail(
		"the module dm-gpucache cannot be loaded into Linux %s: %s.\n"
		"Build it with 'dkms autoinstall', or insmod the dm-gpucache.ko that 'make' builds.\n"
		"To use the origin without it, run 'gcache_check --drain SSD', then 'gcache_release NAME'.",
		kernel.release, error == ENOENT ? "it is not installed" : strerror(error));
}
