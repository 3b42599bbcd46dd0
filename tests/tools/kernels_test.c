// SPDX-License-Identifier: GPL-2.0
/* usage: kernels_test ROOT RUNNING. Prints what the tools would say of the kernels below ROOT. */
#include <stdio.h>

#include "blockdev/kernels.h"

int main(int argc, char **argv)
{
	struct bare_kernels kernels = kernels_without_module(argv[1], argv[2]);

	if (kernels.count)
		puts(kernels_advice(&kernels).text);
	return !!kernels.count;
}
