// SPDX-License-Identifier: GPL-2.0
#include "pinlist.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "cli.h"
#include "text.h"

const char *pinlist_root = "/var/lib/gpucache";

struct pinlist_name pinlist_name(const uint8_t *uuid, const char *file)
{
	struct pinlist_name name;

	snprintf(name.text, sizeof(name.text), "%s/pins-%s%s%s", pinlist_root, text_uuid(uuid).text,
		 *file ? "/" : "", file);
	return name;
}

void pinlist_forget(const uint8_t *uuid)
{
	struct pinlist_name name = pinlist_name(uuid, "");
	DIR *folder = opendir(name.text);
	const struct dirent *file;

	if (!folder)
		return;
	while ((file = readdir(folder)))
		if (*file->d_name != '.')
			unlinkat(dirfd(folder), file->d_name, 0);
	closedir(folder);
	if (rmdir(name.text))
		cli_warn("cannot remove %s, which is no longer needed: %m", name.text);
}
