// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/kdev_t.h>
#include <linux/slab.h>
#include <linux/xxhash.h>

#include "topology.h"

#define FOLDER_SIZE 80

struct layer {
	struct list_head link;
	char folder[FOLDER_SIZE];
};

struct scan {
	struct list_head layers; /* each device once, by distance from the top */
	u32 slaves; /* of the layer at hand */
};

static int add_layer(struct scan *scan, const char *parent, const char *name, int length)
{
	struct layer *layer = kmalloc(sizeof(*layer), GFP_KERNEL), *known;

	if (!layer)
		return -ENOMEM;
	snprintf(layer->folder, FOLDER_SIZE, "%s/%.*s", parent, length, name);
	list_for_each_entry(known, &scan->layers, link) {
		if (!strcmp(known->folder, layer->folder)) {
			kfree(layer);
			return 0;
		}
	}
	list_add_tail(&layer->link, &scan->layers);
	return 0;
}

static int add_slave(const char *name, int length, void *arg)
{
	struct scan *scan = arg;

	scan->slaves++;
	return add_layer(scan, "class/block", name, length);
}

/* Makes @disk the folder of the layer's disk. */
static int find_disk(const struct layer *layer, char *disk, size_t size)
{
	struct file *partition = gc_sysfs_open(layer->folder, "partition");

	if (IS_ERR(partition))
		return PTR_ERR(partition);
	snprintf(disk, size, "%s%s", layer->folder, partition ? "/.." : "");
	if (partition)
		fput(partition);
	return 0;
}

static int scan_layer(struct gc_topology *topology, struct scan *scan, const struct layer *layer)
{
	char disk[FOLDER_SIZE + sizeof("/..")];
	int error = find_disk(layer, disk, sizeof(disk));
	struct gc_md *md = error ? ERR_PTR(error) : gc_md_open(disk);

	if (IS_ERR(md))
		return PTR_ERR(md);
	if (md) {
		list_add_tail(&md->link, &topology->arrays);
		topology->on_array |= list_is_first(&layer->link, &scan->layers);
	}
	topology->layers += xxh64(disk, strlen(disk), 0);
	scan->slaves = 0;
	error = gc_sysfs_list(disk, "slaves", add_slave, scan);
	topology->may_be_mirrored |= md ? gc_md_is_redundant(md) : scan->slaves > 1;
	return error;
}

int gc_topology_scan(struct gc_topology *topology, dev_t device)
{
	struct scan scan = { .layers = LIST_HEAD_INIT(scan.layers) };
	struct layer *layer, *next;
	char number[24];
	int error;

	*topology = (struct gc_topology){ .arrays = LIST_HEAD_INIT(topology->arrays) };
	error = add_layer(&scan, "dev/block", format_dev_t(number, device), sizeof(number));
	list_for_each_entry(layer, &scan.layers, link)
		if (!error)
			error = scan_layer(topology, &scan, layer);
	list_for_each_entry_safe(layer, next, &scan.layers, link)
		kfree(layer);
	if (error)
		gc_topology_release(topology);
	return error;
}

void gc_topology_release(struct gc_topology *topology)
{
	struct gc_md *md, *next;

	list_for_each_entry_safe(md, next, &topology->arrays, link)
		gc_md_close(md);
	INIT_LIST_HEAD(&topology->arrays);
}
