// SPDX-License-Identifier: GPL-2.0
#include "registry/snapshots.h"

#include <libdevmapper.h>
#include <sys/stat.h>

#include "blockdev/layers.h"
#include "registry/pinlist.h"
#include "util/atomic_file.h"
#include "util/cli.h"

#define LVM_PREFIX "LVM-"

static struct snapshot *add(struct snapshots *snapshots)
{
	snapshots->list = cli_grow(snapshots->list, snapshots->count, sizeof(struct snapshot));
	return &snapshots->list[snapshots->count++];
}

static bool includes(const struct snapshots *snapshots, const char *id)
{
	for (size_t i = 0; i < snapshots->count; i++)
		if (!strcmp(snapshots->list[i].id, id))
			return true;
	return false;
}

static bool is_snapshot(dev_t device)
{
	return !strcmp(layers_target_type(device).text, "snapshot");
}

static void add_device(struct snapshots *snapshots, dev_t device)
{
	struct snapshot *snapshot = add(snapshots);

	TEXT_COPY(snapshot->name, sysfs_path(device).text);
	if (!sysfs_read(device, "dm/uuid", snapshot->id, sizeof(snapshot->id)))
		sysfs_read(device, "dm/name", snapshot->id, sizeof(snapshot->id));
}

/* LVM moves an LV's table to a device beneath it, which each ordinary snapshot holds too. */
static void add_ordinary(struct snapshots *snapshots, dev_t layer, const struct device_list *own)
{
	struct device_list holders = sysfs_related(layer, "holders");
	size_t before = snapshots->count;

	for (size_t i = 0; i < holders.count; i++) {
		if (!is_snapshot(holders.devices[i]))
			continue;
		/* What is cached is itself a snapshot, so these are its siblings. */
		if (layers_include(own, holders.devices[i])) {
			snapshots->count = before;
			break;
		}
		add_device(snapshots, holders.devices[i]);
	}
	free(holders.devices);
}

static const char *text_in(const struct dm_config_node *section, const char *path)
{
	return section->child ? dm_config_find_str_allow_empty(section->child, path, "") : "";
}

static struct snapshot describe(const struct dm_config_node *group, const struct dm_config_node *lv)
{
	const char *ids[] = { text_in(group, "id"), text_in(lv, "id") };
	struct snapshot described = { .id = LVM_PREFIX };
	size_t length = strlen(described.id);

	for (size_t i = 0; i < CLI_COUNT(ids); i++)
		for (const char *c = ids[i]; *c && length + 1 < sizeof(described.id); c++)
			if (*c != '-')
				described.id[length++] = *c;
	snprintf(described.name, sizeof(described.name), "%s/%s", group->key, lv->key);
	return described;
}

static void add_from_group(struct snapshots *snapshots, const struct dm_config_node *group,
			   const char *uuid)
{
	const struct dm_config_node *all = dm_config_find_node(group->child, "logical_volumes");
	const struct dm_config_node *ours = all ? all->child : NULL;

	while (ours && strcmp(describe(group, ours).id, uuid))
		ours = ours->sib;
	for (const struct dm_config_node *lv = ours ? all->child : NULL; lv; lv = lv->sib)
		if (!strcmp(text_in(lv, "segment1/type"), "thin") &&
		    !strcmp(text_in(lv, "segment1/origin"), ours->key))
			*add(snapshots) = describe(group, lv);
}

void snapshots_add_thin(struct snapshots *snapshots, const char *metadata, const char *uuid)
{
	struct dm_config_tree *tree = dm_config_from_string(metadata);

	if (!tree)
		return;
	for (const struct dm_config_node *node = tree->root; node; node = node->sib)
		if (node->child)
			add_from_group(snapshots, node, uuid);
	dm_config_destroy(tree);
}

/* For free(), or NULL. */
static char *read_text(const char *path)
{
	FILE *stream = fopen(path, "re");
	char *text = NULL;
	size_t size;

	if (!stream)
		return NULL;
	if (getdelim(&text, &size, '\0', stream) < 0) {
		free(text);
		text = NULL;
	}
	fclose(stream);
	return text;
}

/*
 * A thin snapshot is inactive at first, and the kernel cannot tell an active one from any other LV
 * of its pool. But LVM copies a group's metadata to a file after each change.
 */
static void add_thin(struct snapshots *snapshots, dev_t layer)
{
	char uuid[130], name[130], path[PATH_MAX], *group = name, *lv, *suffix, *metadata;

	if (!sysfs_read(layer, "dm/uuid", uuid, sizeof(uuid)) || !text_after(uuid, LVM_PREFIX) ||
	    !sysfs_read(layer, "dm/name", name, sizeof(name)) ||
	    !dm_split_lvm_name(NULL, NULL, &group, &lv, &suffix))
		return;
	/* Under an ordinary snapshot, the LV's table is in a device whose UUID ends in "-real". */
	*strchrnul(uuid + strlen(LVM_PREFIX), '-') = '\0';
	snprintf(path, sizeof(path), "%s/backup/%s", getenv("LVM_SYSTEM_DIR") ?: "/etc/lvm", group);
	metadata = read_text(path);
	if (metadata)
		snapshots_add_thin(snapshots, metadata, uuid);
	free(metadata);
}

struct snapshots snapshots_of(dev_t device)
{
	struct device_list layers = layers_below(device);
	struct snapshots snapshots = {};

	for (size_t i = 0; i < layers.count; i++) {
		if (!strcmp(layers_target_type(layers.devices[i]).text, "thin"))
			add_thin(&snapshots, layers.devices[i]);
		add_ordinary(&snapshots, layers.devices[i], &layers);
	}
	free(layers.devices);
	return snapshots;
}

static struct pinlist_name list_name(const char *name)
{
	struct pinlist_name path;

	snprintf(path.text, sizeof(path.text), "%s/snapshots-%s", pinlist_root, name);
	return path;
}

static struct snapshots read_whole(const char *name)
{
	char *text = read_text(list_name(name).text), *rest = text, *line;
	struct snapshots whole = {};

	while (text && (line = strtok_r(NULL, "\r\n", &rest)))
		TEXT_COPY(add(&whole)->id, line);
	free(text);
	return whole;
}

void snapshots_drop_whole(struct snapshots *snapshots, const char *name)
{
	struct snapshots whole = read_whole(name);
	size_t kept = 0;

	for (size_t i = 0; i < snapshots->count; i++)
		if (!includes(&whole, snapshots->list[i].id))
			snapshots->list[kept++] = snapshots->list[i];
	snapshots->count = kept;
	free(whole.list);
}

int snapshots_record_whole(const struct snapshots *before, const struct snapshots *after,
			   const char *name)
{
	struct pinlist_name path = list_name(name);
	struct atomic_file file;
	struct snapshots whole;

	if (!after->count)
		return 0;
	mkdir(pinlist_root, 0755);
	if (atomic_file_begin(&file, path.text))
		return cli_fail("cannot write %s: %m", path.text);
	whole = read_whole(name);
	for (size_t i = 0; i < after->count; i++)
		if (!includes(before, after->list[i].id) || includes(&whole, after->list[i].id))
			fprintf(file.stream, "%s\n", after->list[i].id);
	free(whole.list);
	return atomic_file_commit(&file) ? cli_fail("cannot write %s: %m", path.text) : 0;
}
