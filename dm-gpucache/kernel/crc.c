// SPDX-License-Identifier: GPL-2.0
/*
 * Before Linux 6.15, crc32c() is in a module of its own, and insmod would refuse us without it. There
 * we ask the crypto API, which loads its drivers by itself.
 */
#include <crypto/hash.h>
#include <linux/crc32.h>
#include <linux/module.h>

#include "crc.h"
#include "probed.h"

#ifdef GC_HAVE_CRC32C
void gc_crc_init(void)
{
}

void gc_crc_exit(void)
{
}

u32 gc_crc32c(u32 crc, const void *data, size_t bytes)
{
	return crc32c(crc, data, bytes);
}
#else
static struct crypto_shash *driver;

/* An initramfs may lack the drivers, which must not keep anybody from their data. */
void gc_crc_init(void)
{
	driver = crypto_alloc_shash("crc32c", 0, 0);
	if (!IS_ERR(driver) && crypto_shash_descsize(driver) == sizeof(u32))
		return;
	if (!IS_ERR(driver))
		crypto_free_shash(driver);
	driver = NULL;
	pr_notice("device-mapper: gpucache: no crc32c driver, so checksums are slow\n");
}

void gc_crc_exit(void)
{
	if (driver)
		crypto_free_shash(driver);
}

u32 gc_crc32c(u32 crc, const void *data, size_t bytes)
{
	/* SHASH_DESC_ON_STACK() is far larger, and hardened kernels clear it at each call. */
	char room[sizeof(struct shash_desc) + sizeof(u32)] __aligned(
		__alignof__(struct shash_desc));
	struct shash_desc *desc = (void *)room;
	/* The state of each driver is the running CRC, as the kernel's own library assumes too. */
	u32 *state = shash_desc_ctx(desc);

	desc->tfm = driver;
	*state = crc;
	if (unlikely(!driver || crypto_shash_update(desc, data, bytes)))
		return __crc32c_le(crc, data, bytes);
	return *state;
}

MODULE_SOFTDEP("pre: crc32c");
#endif
