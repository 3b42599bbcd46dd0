// SPDX-License-Identifier: GPL-2.0
#include "blockdev/signature.h"

#include <blkid.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "platform.h"
#include "util/cli.h"

#define MAX_SIGNATURES 256

static const struct foreign_cache {
	const char *name;
	u32 magic_at, magic;
	u32 state_at, clean_state; /* a clean_state of 0 stands for none */
} foreign_caches[] = {
	{ "Flashcache", 16, 0xfacecafe, 16, 0xfacecafe },
	{ "Flashcache", 16, 0xdeadbeef, 0, 0 },
	{ "Flashcache", 16, 0xcafefeed, 0, 0 },
	{ "Flashcache", 16, 0xc8249756, 0, 0 },
	{ "EnhanceIO", 65976, 0xe10cac6e, 65552, 0xacceded1 },
	{ "dm-writeboost", 0, 0x57427374, 0, 0 },
	{ "dm-writecache", 0, 0x23489321, 0, 0 },
	{ "dm-cache", 32, 06142003, 0, 0 },
};

static void describe_cache(struct signature *signature, const char *name, bool may_be_dirty)
{
	*signature = (struct signature){ .cache = true, .may_be_dirty = may_be_dirty };
	snprintf(signature->description, sizeof(signature->description), "a cache of %s", name);
}

bool signature_foreign_cache(const void *head, struct signature *signature)
{
	const char *bytes = head;

	for (size_t i = 0; i < CLI_COUNT(foreign_caches); i++) {
		const struct foreign_cache *kind = &foreign_caches[i];

		if (get_unaligned_le32(bytes + kind->magic_at) != kind->magic)
			continue;
		describe_cache(signature, kind->name,
			       !kind->clean_state || get_unaligned_le32(bytes + kind->state_at) !=
							     kind->clean_state);
		return true;
	}
	return false;
}

static const char *value_of(blkid_probe probe, const char *key)
{
	const char *value;

	return blkid_probe_lookup_value(probe, key, &value, NULL) ? "" : value;
}

static const char *kind_of(const struct signature *signature, const char *usage)
{
	if (signature->filesystem)
		return "a filesystem";
	if (signature->partitions)
		return "a partition table";
	if (signature->raid_member)
		return "a RAID member";
	return strcmp(usage, "crypto") ? "data" : "an encrypted volume";
}

static void describe_probed(blkid_probe probe, struct signature *signature)
{
	const char *type = value_of(probe, "TYPE"), *label = value_of(probe, "LABEL");
	const char *usage = value_of(probe, "USAGE");

	if (!strcmp(type, "bcache")) {
		describe_cache(signature, type, true);
		return;
	}
	*signature = (struct signature){
		.filesystem = !strcmp(usage, "filesystem"),
		.partitions = !*type,
		.raid_member = strstr(type, "raid_member"),
	};
	TEXT_COPY(signature->type, *type ? type : value_of(probe, "PTTYPE"));
	TEXT_COPY(signature->uuid, value_of(probe, "UUID"));
	TEXT_COPY(signature->label, label);
	snprintf(signature->description, sizeof(signature->description), "%s (%s%s%.80s%s)",
		 kind_of(signature, usage), signature->type, *label ? ", label '" : "", label,
		 *label ? "'" : "");
}

/* libblkid's reads are not aligned, so it gets a descriptor of its own without O_DIRECT. */
static blkid_probe open_probe(const struct device *device, int mode)
{
	int fd = open(device->path, mode | O_CLOEXEC);
	blkid_probe probe;

	if (fd < 0)
		return NULL;
	/* The page cache may remember the device from before a cache or an array wrote to it. */
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	probe = cli_allocated(blkid_new_probe());
	if (blkid_probe_set_device(probe, fd, 0, 0)) {
		blkid_free_probe(probe);
		close(fd);
		return NULL;
	}
	blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_USAGE |
							 BLKID_SUBLKS_LABEL | BLKID_SUBLKS_MAGIC |
							 BLKID_SUBLKS_UUID | BLKID_SUBLKS_BADCSUM);
	blkid_probe_enable_partitions(probe, true);
	blkid_probe_set_partitions_flags(probe, BLKID_PARTS_MAGIC | BLKID_PARTS_FORCE_GPT);
	return probe;
}

static void close_probe(blkid_probe probe)
{
	int fd = blkid_probe_get_fd(probe);

	blkid_free_probe(probe);
	close(fd);
}

static int probe_with_blkid(const struct device *device, struct signature *signature)
{
	blkid_probe probe = open_probe(device, O_RDONLY);
	int result;

	if (!probe)
		return -(errno ?: EIO);
	while (!(result = blkid_do_probe(probe))) {
		struct signature found;

		describe_probed(probe, &found);
		if (!*signature->description || found.may_be_dirty)
			*signature = found;
	}
	close_probe(probe);
	return result < 0 && !*signature->description ? -EIO : 0;
}

int signature_probe(const struct device *device, struct signature *signature)
{
	size_t bytes = min_t(u64, SIGNATURE_HEAD_BYTES, device->sectors * 512);
	void *head = device_buffer(SIGNATURE_HEAD_BYTES);
	int error = device_read(device, head, bytes, 0);

	*signature = (struct signature){};
	if (!error)
		signature_foreign_cache(head, signature);
	free(head);
	return error || !bytes ? error : probe_with_blkid(device, signature);
}

static int wipe_with_blkid(const struct device *device)
{
	blkid_probe probe = open_probe(device, O_RDWR);
	bool had_partitions = false;
	int result = 0;

	if (!probe)
		return -1;
	for (int i = 0; i < MAX_SIGNATURES && !result && !blkid_do_probe(probe); i++) {
		had_partitions |= !!*value_of(probe, "PTTYPE");
		result = blkid_do_wipe(probe, false);
	}
	close_probe(probe);
	if (had_partitions && device->number && ioctl(device->fd, BLKRRPART) && errno == EBUSY)
		cli_warn("the kernel still shows the old partitions of %s; do not use them",
			 device->path);
	return result;
}

int signature_wipe(const struct device *device)
{
	void *zeroes = device_buffer(SIGNATURE_HEAD_BYTES);
	bool failed = wipe_with_blkid(device) ||
		      device_write(device, zeroes, SIGNATURE_HEAD_BYTES, 0) || device_flush(device);

	free(zeroes);
	return failed ? cli_fail("cannot write to %s: %m", device->path) : 0;
}
