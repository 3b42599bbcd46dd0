// SPDX-License-Identifier: GPL-2.0
#include "blockdev/kernels.h"

#include <dirent.h>
#include <libkmod.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/text.h"

static bool exists(const char *root, const char *prefix, const char *release, const char *suffix)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s%s%s", root, prefix, release, suffix);
	return !access(path, F_OK);
}

/* Headers, and what a removed kernel has left, have a folder in /lib/modules too. */
static bool is_installed(const char *root, const char *release)
{
	return exists(root, "/boot/vmlinuz-", release, "") ||
	       exists(root, "/boot/vmlinux-", release, "");
}

/* As modprobe would see it: a module that depmod has not listed is not found. */
static bool has_module(const char *root, const char *release)
{
	const char *no_configuration = NULL, *file = NULL;
	struct kmod_module *module = NULL;
	struct kmod_ctx *context;
	char folder[PATH_MAX];
	bool found;

	snprintf(folder, sizeof(folder), "%s/lib/modules/%s", root, release);
	context = cli_allocated(kmod_new(folder, &no_configuration));
	kmod_set_log_priority(context, 0);
	if (!kmod_module_new_from_name(context, "dm_gpucache", &module))
		file = kmod_module_get_path(module);
	found = file && !access(file, F_OK);
	kmod_module_unref(module);
	kmod_unref(context);
	return found;
}

struct bare_kernels kernels_without_module(const char *root, const char *running)
{
	struct bare_kernels bare = {};
	struct dirent **entries = NULL;
	char folder[PATH_MAX];
	int installed = 0;

	snprintf(folder, sizeof(folder), "%s/lib/modules", root);
	for (int i = scandir(folder, &entries, NULL, versionsort); i-- > 0; free(entries[i])) {
		const char *release = entries[i]->d_name;

		if (!is_installed(root, release))
			continue;
		if (installed++ && strverscmp(release, running) < 0)
			continue;
		if (has_module(root, release) || bare.count++)
			continue;
		TEXT_COPY(bare.newest, release);
		text_make_harmless(bare.newest, false);
		bare.newest_has_headers = exists(root, "/lib/modules/", release, "/build/include");
	}
	free(entries);
	return bare;
}

struct bare_kernels kernels_without_module_here(void)
{
	struct utsname kernel;

	uname(&kernel);
	return kernels_without_module("", kernel.release);
}

struct kernels_advice kernels_advice(const struct bare_kernels *kernels)
{
	struct kernels_advice advice;
	char others[30] = "";

	if (kernels->count > 1)
		snprintf(others, sizeof(others), " (and %u more)", kernels->count - 1);
	snprintf(advice.text, sizeof(advice.text),
		 "Linux %s%s has no dm-gpucache module, and would boot without any cached volume. "
		 "Before a reboot, %srun 'dkms autoinstall -k %s'%s.",
		 kernels->newest, others,
		 kernels->newest_has_headers ? "" : "install its headers and ", kernels->newest,
		 kernels->newest_has_headers ? "; if that fails, remove that kernel" : "");
	return advice;
}
