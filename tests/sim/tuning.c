// SPDX-License-Identifier: GPL-2.0
/* Spares the test programs the system calls and page faults that would take most of their time. */
#include <malloc.h>
#include <sanitizer/asan_interface.h>
#include <signal.h>

#ifdef __SANITIZE_ADDRESS__
/* AddressSanitizer asks for the signal stack at every switch of threads. There is none. */
int sigaltstack(const stack_t *stack __attribute__((unused)), stack_t *old)
{
	if (old)
		*old = (stack_t){ .ss_flags = SS_DISABLE };
	return 0;
}
#endif

const char *__asan_default_options(void)
{
	return "quarantine_size_mb=4:allocator_release_to_os_interval_ms=-1:malloc_context_size=4";
}

/* Every boot frees all memory and asks for it again. */
static __attribute__((constructor)) void keep_heap(void)
{
	mallopt(M_TRIM_THRESHOLD, 256 << 20);
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
}
