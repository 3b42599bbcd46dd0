// SPDX-License-Identifier: GPL-2.0
/* Each line is a message. None may harm the data, and each refusal has a reason. */
#include "fixture.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *script = fuzz_text(data, size);

	fixture_init(64, 16, 512, GC_MODE_BACK);
	require(!fixture_format() && !fixture_load());
	require(!fixture_write(1000, 30, 1) && !fixture_flush());
	for (char *rest = script; rest;)
		require(fixture_message("%s", strsep(&rest, "\n")) >= 0 || fixture.reply[0]);
	gc_runtime_run_for(100);
	fixture_unload();
	require(!gc_runtime_allocations());
	require(!fixture_load() && !fixture_read(1000, 30, 1));
	free(script);
	return 0;
}
