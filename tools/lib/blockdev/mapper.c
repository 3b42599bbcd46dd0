// SPDX-License-Identifier: GPL-2.0
#include "blockdev/mapper.h"

#include <errno.h>
#include <libdevmapper.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

#include "util/cli.h"

#define UDEV_PATIENCE_SECONDS 60
#define BUSY_PATIENCE_SECONDS 3
#define LIBRARY_WARNING_LEVEL 4

/* The callers explain failures better than the library can. */
CLI_PRINTF(5)
static void log_as_detail(int level, const char *file, int line, int error, const char *format, ...)
{
	char text[512];
	va_list arguments;

	(void)file, (void)line, (void)error;
	if ((level & 7) > LIBRARY_WARNING_LEVEL)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	cli_detail("%s", text);
}

static struct dm_task *new_task(int type, const char *name)
{
	struct dm_task *task;

	dm_log_with_errno_init(log_as_detail);
	dm_set_name_mangling_mode(DM_STRING_MANGLING_NONE);
	task = dm_task_create(type);
	if (task && name && !dm_task_set_name(task, name)) {
		dm_task_destroy(task);
		return NULL;
	}
	return task;
}

/* The library makes no task when the kernel has no device-mapper, or for an impossible name. */
static int run(struct dm_task *task)
{
	if (!task)
		return geteuid() ? -EACCES : -ENXIO;
	return dm_task_run(task) ? 0 : -(dm_task_get_errno(task) ?: EIO);
}

static int finish(struct dm_task *task, int result)
{
	if (task)
		dm_task_destroy(task);
	return result;
}

static int run_once(struct dm_task *task)
{
	return finish(task, run(task));
}

/* dm_udev_wait() would hang for ever where udev lacks device-mapper's rules. */
static void wait_for_udev(uint32_t cookie)
{
	double deadline = cli_seconds() + UDEV_PATIENCE_SECONDS;
	/* Without udev there is nothing to wait for, but the library would never say so. */
	int ready = !cookie || !dm_udev_get_sync_support();

	while (!ready && dm_udev_wait_immediate(cookie, &ready) && !ready &&
	       cli_seconds() < deadline)
		cli_sleep(0.005);
	dm_task_update_nodes();
}

static int run_with_udev(int type, const char *name)
{
	struct dm_task *task = new_task(type, name);
	uint32_t cookie = 0;
	int result;

	if (task && !dm_task_set_cookie(task, &cookie, 0))
		return finish(task, -ENOSPC);
	result = run(task);
	wait_for_udev(cookie);
	return finish(task, result);
}

static int read_answer(struct dm_task *task, struct mapper_info *info, mapper_visitor *visit,
		       void *context)
{
	struct dm_info found;
	void *next = NULL;

	if (!dm_task_get_info(task, &found) || !found.exists)
		return -ENXIO;
	*info = (struct mapper_info){
		.number = makedev(found.major, found.minor),
		.event = found.event_nr,
		.open_count = found.open_count,
		.suspended = found.suspended,
		.read_only = found.read_only,
		.live_table = found.live_table,
		.inactive_table = found.inactive_table,
	};
	TEXT_COPY(info->name, dm_task_get_name(task));
	TEXT_COPY(info->uuid, dm_task_get_uuid(task));
	for (int i = 0; visit && i < found.target_count; i++) {
		struct mapper_target target;
		char *type, *parameters;

		next = dm_get_next_target(task, next, &target.start, &target.sectors, &type,
					  &parameters);
		target.type = type ?: "";
		target.parameters = parameters ?: "";
		visit(&target, context);
	}
	return 0;
}

int mapper_status(const char *name, struct mapper_info *info, mapper_visitor *visit, void *context)
{
	struct dm_task *task = new_task(visit ? DM_DEVICE_STATUS : DM_DEVICE_INFO, name);

	/* Or asking a thin pool would make it commit. */
	if (task)
		dm_task_no_flush(task);
	return finish(task, run(task) ?: read_answer(task, info, visit, context));
}

int mapper_table(dev_t device, mapper_visitor *visit, void *context)
{
	struct dm_task *task = new_task(DM_DEVICE_TABLE, NULL);
	struct mapper_info info;

	if (task) {
		dm_task_set_major_minor(task, major(device), minor(device), false);
		/* A table can hold a key. */
		dm_task_secure_data(task);
	}
	return finish(task, run(task) ?: read_answer(task, &info, visit, context));
}

struct device_list mapper_list(void)
{
	struct device_list list = sysfs_list("class/block");
	size_t kept = 0;

	for (size_t i = 0; i < list.count; i++)
		if (text_after(sysfs_kernel_name(list.devices[i]).text, "dm-"))
			list.devices[kept++] = list.devices[i];
	list.count = kept;
	return list;
}

void mapper_each(void (*visit)(const struct mapper_info *info))
{
	struct dm_task *task = new_task(DM_DEVICE_LIST, NULL);
	const struct dm_names *entry = run(task) ? NULL : dm_task_get_names(task);

	while (entry && entry->dev) {
		struct mapper_info info;

		if (!mapper_status(entry->name, &info, NULL, NULL))
			visit(&info);
		entry = entry->next ? (const void *)((const char *)entry + entry->next) : NULL;
	}
	finish(task, 0);
}

int mapper_load(const char *name, const struct mapper_target *target, bool read_only)
{
	struct dm_task *task = new_task(DM_DEVICE_RELOAD, name);

	if (task && !dm_task_add_target(task, 0, target->sectors, target->type, target->parameters))
		return finish(task, -ENOMEM);
	if (task && read_only)
		dm_task_set_ro(task);
	return run_once(task);
}

int mapper_clear(const char *name)
{
	return run_once(new_task(DM_DEVICE_CLEAR, name));
}

int mapper_suspend(const char *name)
{
	return run_once(new_task(DM_DEVICE_SUSPEND, name));
}

int mapper_resume(const char *name)
{
	return run_with_udev(DM_DEVICE_RESUME, name);
}

void mapper_make_node(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", dm_dir(), name);
	if (!access(path, F_OK))
		return;
	run_once(new_task(DM_DEVICE_MKNODES, name));
	dm_task_update_nodes();
}

/* udev opens a device briefly after each change to it. */
int mapper_remove(const char *name)
{
	double deadline = cli_seconds() + BUSY_PATIENCE_SECONDS;
	int result;

	while ((result = run_with_udev(DM_DEVICE_REMOVE, name)) == -EBUSY &&
	       cli_seconds() < deadline)
		cli_sleep(0.1);
	return result;
}

/* In three steps, because the library's single one loses the errno that tells the cause. */
int mapper_create(const char *name, const char *uuid, const struct mapper_target *target,
		  bool read_only)
{
	struct dm_task *task = new_task(DM_DEVICE_CREATE, name);
	int result;

	if (task && !dm_task_set_uuid(task, uuid))
		return finish(task, -EINVAL);
	result = run_once(task);
	if (result)
		return result;
	result = mapper_load(name, target, read_only) ?: mapper_resume(name);
	if (result)
		mapper_remove(name);
	return result;
}

int mapper_message(const char *name, const char *message, char **reply)
{
	struct dm_task *task = new_task(DM_DEVICE_TARGET_MSG, name);
	int result;

	if (task && (!dm_task_set_sector(task, 0) || !dm_task_set_message(task, message)))
		return finish(task, -ENOMEM);
	result = run(task);
	if (!result && reply)
		*reply = cli_allocated(strdup(dm_task_get_message_response(task) ?: ""));
	return finish(task, result);
}

int mapper_wait(const char *name, uint32_t event)
{
	struct dm_task *task = new_task(DM_DEVICE_WAITEVENT, name);

	if (task)
		dm_task_set_event_nr(task, event);
	return run_once(task);
}
