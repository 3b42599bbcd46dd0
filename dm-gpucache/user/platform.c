// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <ext2fs/ext2fs.h>
#include <xxhash.h>

#include "platform.h"

u64 xxh64(const void *data, size_t bytes, u64 seed)
{
	return XXH64(data, bytes, seed);
}

u32 gc_crc32c(u32 crc, const void *data, size_t bytes)
{
	return ext2fs_crc32c_le(crc, data, bytes);
}

int kstrtoull(const char *text, unsigned int base, u64 *value)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return -EINVAL;
	errno = 0;
	*value = strtoull(text, &end, base);
	return *end ? -EINVAL : -errno;
}

int hex_to_bin(unsigned char digit)
{
	if (!isxdigit(digit))
		return -1;
	return isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10;
}
