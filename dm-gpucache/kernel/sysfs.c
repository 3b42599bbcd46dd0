// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/mount.h>
#include <linux/slab.h>

#include "compat.h"
#include "sysfs.h"

static struct vfsmount *mount;

int gc_sysfs_init(void)
{
	/* sysfs is never a module, so its type needs no putting back. */
	struct file_system_type *type = get_fs_type("sysfs");

	mount = type ? kern_mount(type) : ERR_PTR(-ENODEV);
	return PTR_ERR_OR_ZERO(mount);
}

void gc_sysfs_exit(void)
{
	kern_unmount(mount);
}

struct file *gc_sysfs_open(const char *folder, const char *name)
{
	char *path = kasprintf(GFP_KERNEL, "%s/%s", folder, name);
	struct file *file = path ? file_open_root_mnt(mount, path, O_RDONLY, 0) : ERR_PTR(-ENOMEM);

	kfree(path);
	return file == ERR_PTR(-ENOENT) ? NULL : file;
}

int gc_sysfs_read(struct file *file, char value[GC_SYSFS_VALUE_SIZE])
{
	loff_t start = 0;
	ssize_t length = file ? kernel_read(file, value, GC_SYSFS_VALUE_SIZE - 1, &start) : 0;

	value[max_t(ssize_t, length, 0)] = '\0';
	*strchrnul(value, '\n') = '\0';
	return length == -ENOMEM ? length : 0;
}

struct listing {
	struct dir_context context;
	int (*visit)(const char *entry, int length, void *arg);
	void *arg;
	int error;
};

static gc_filldir_result take_entry(struct dir_context *context, const char *name, int length,
				    loff_t offset, u64 inode, unsigned int type)
{
	struct listing *listing = container_of(context, struct listing, context);

	if (*name != '.' && !listing->error)
		listing->error = listing->visit(name, length, listing->arg);
	return GC_FILLDIR_GO_ON;
}

int gc_sysfs_list(const char *folder, const char *name,
		  int (*visit)(const char *entry, int length, void *arg), void *arg)
{
	struct listing listing = { .context.actor = take_entry, .visit = visit, .arg = arg };
	struct file *file = gc_sysfs_open(folder, name);
	int error;

	if (IS_ERR_OR_NULL(file))
		return PTR_ERR_OR_ZERO(file);
	error = iterate_dir(file, &listing.context);
	fput(file);
	return error ?: listing.error;
}
