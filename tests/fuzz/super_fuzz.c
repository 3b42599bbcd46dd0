// SPDX-License-Identifier: GPL-2.0
#include "metadata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_metadata(data, size, edit_superblock);
}
