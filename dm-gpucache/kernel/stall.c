// SPDX-License-Identifier: GPL-2.0
#include "stall.h"

static int in_flight(const struct gc_stall *stall, u8 generation)
{
	unsigned int sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(stall->counts, cpu)->bios[generation]);
	return sum;
}

/* A bio that is counted just as the generation changes can put this off by one sample. */
static void sample(struct work_struct *work)
{
	struct gc_stall *stall = container_of(work, struct gc_stall, work.work);
	u64 now = gc_env_now_ms();

	for (int dev = 0; dev < GC_DEV_COUNT; dev++) {
		u8 older = stall->generation[dev] ^ 1;

		if (in_flight(stall, older) <= 0) {
			WRITE_ONCE(stall->generation[dev], older);
			stall->began_ms[dev] = now;
		}
		WRITE_ONCE(stall->disks->wait_ms[dev], now - stall->began_ms[dev]);
	}
	schedule_delayed_work(&stall->work, HZ);
}

int gc_stall_init(struct gc_stall *stall, struct gc_disks *disks)
{
	stall->counts = alloc_percpu(struct gc_stall_counts);
	if (!stall->counts)
		return -ENOMEM;
	stall->disks = disks;
	for (int dev = 0; dev < GC_DEV_COUNT; dev++)
		stall->generation[dev] = dev * 2;
	INIT_DELAYED_WORK(&stall->work, sample);
	schedule_delayed_work(&stall->work, HZ);
	return 0;
}

void gc_stall_exit(struct gc_stall *stall)
{
	if (!stall->counts)
		return;
	cancel_delayed_work_sync(&stall->work);
	free_percpu(stall->counts);
}
