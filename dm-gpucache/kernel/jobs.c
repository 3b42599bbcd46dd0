// SPDX-License-Identifier: GPL-2.0
#include <linux/cgroup.h>
#include <linux/hash.h>
#include <linux/percpu.h>

#include "jobs.h"

#define WAYS 8u
#define SET_BITS 4
/* A cgroup that has been quiet for so long may lose its slot to another. */
#define IDLE_MINUTES 10u

int gc_jobs_init(struct gc_jobs *jobs)
{
	BUILD_BUG_ON(GC_JOB_SLOTS != 1 + (WAYS << SET_BITS));
	spin_lock_init(&jobs->lock);
	jobs->counts = alloc_percpu(struct gc_job_table);
	return jobs->counts ? 0 : -ENOMEM;
}

void gc_jobs_exit(struct gc_jobs *jobs)
{
	free_percpu(jobs->counts);
}

/*
 * A bio knows only the nearest cgroup that has the io controller, which Slurm's jobs lack. So that
 * counts only where the kernel submits on a job's behalf, as in the page cache's writeback.
 */
static u64 cgroup_of(struct bio *bio)
{
#ifdef CONFIG_CGROUPS
	struct cgroup_subsys_state *css = NULL;
	u64 id;

	rcu_read_lock();
	if (current->flags & PF_KTHREAD)
		css = gc_bio_css(bio);
	id = cgroup_id(css ? css->cgroup : task_dfl_cgroup(current));
	rcu_read_unlock();
	return id;
#else
	return cgroup_id(NULL);
#endif
}

static void add(struct gc_job_counts *sum, const struct gc_job_counts *more, int sign)
{
	sum->reads += sign * READ_ONCE(more->reads);
	sum->hits += sign * READ_ONCE(more->hits);
	sum->read_sectors += sign * READ_ONCE(more->read_sectors);
	sum->hit_sectors += sign * READ_ONCE(more->hit_sectors);
	sum->writes += sign * READ_ONCE(more->writes);
	sum->write_sectors += sign * READ_ONCE(more->write_sectors);
}

static struct gc_job_counts all_of(const struct gc_jobs *jobs, u32 slot)
{
	struct gc_job_counts sum = { 0 };
	int cpu;

	for_each_possible_cpu(cpu)
		add(&sum, &per_cpu_ptr(jobs->counts, cpu)->slot[slot], 1);
	return sum;
}

static bool is_free(const struct gc_jobs *jobs, u32 slot, u32 minute)
{
	return !READ_ONCE(jobs->cgroup[slot]) ||
	       (s32)(minute - READ_ONCE(jobs->active[slot])) > (s32)IDLE_MINUTES;
}

static u32 look_up(const struct gc_jobs *jobs, u32 first, u64 cgroup)
{
	for (u32 slot = first; slot < first + WAYS; slot++)
		if (READ_ONCE(jobs->cgroup[slot]) == cgroup)
			return slot;
	return 0;
}

static noinline u32 take_slot(struct gc_jobs *jobs, u32 first, u64 cgroup, u32 minute)
{
	u32 slot = first, found;
	unsigned long flags;

	while (!is_free(jobs, slot, minute))
		if (++slot == first + WAYS)
			return 0;
	spin_lock_irqsave(&jobs->lock, flags);
	found = look_up(jobs, first, cgroup);
	if (!found && is_free(jobs, slot, minute)) {
		jobs->earlier[slot] = all_of(jobs, slot);
		WRITE_ONCE(jobs->active[slot], minute);
		WRITE_ONCE(jobs->cgroup[slot], cgroup);
		found = slot;
	}
	spin_unlock_irqrestore(&jobs->lock, flags);
	return found;
}

u8 gc_jobs_find(struct gc_jobs *jobs, struct bio *bio)
{
	u64 cgroup = cgroup_of(bio);
	u32 first = 1 + hash_64(cgroup, SET_BITS) * WAYS, minute = jiffies / (60 * HZ);
	u32 slot = look_up(jobs, first, cgroup);

	if (unlikely(!slot))
		return take_slot(jobs, first, cgroup, minute);
	if (unlikely(READ_ONCE(jobs->active[slot]) != minute))
		WRITE_ONCE(jobs->active[slot], minute);
	return slot;
}

u64 gc_jobs_read(struct gc_jobs *jobs, u32 slot, struct gc_job_counts *counts)
{
	u64 cgroup;

	spin_lock_irq(&jobs->lock);
	cgroup = jobs->cgroup[slot];
	*counts = all_of(jobs, slot);
	add(counts, &jobs->earlier[slot], -1);
	for (u32 other = 1; !slot && other < GC_JOB_SLOTS; other++)
		add(counts, &jobs->earlier[other], 1);
	spin_unlock_irq(&jobs->lock);
	return cgroup;
}
