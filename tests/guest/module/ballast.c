// SPDX-License-Identifier: GPL-2.0
/* Takes mib= of RAM away while it is loaded. It never touches that RAM, which would be slow. */
#include <linux/mm.h>
#include <linux/module.h>

#define MIB_ORDER (20 - PAGE_SHIFT)

static unsigned int mib;
module_param(mib, uint, 0444);

static LIST_HEAD(held);

static void take(unsigned int order, unsigned long *pages)
{
	while (*pages >> order) {
		struct page *page =
			alloc_pages(GFP_KERNEL | __GFP_COMP | __GFP_NORETRY | __GFP_NOWARN, order);

		if (!page)
			return;
		list_add(&page->lru, &held);
		*pages -= 1ul << order;
	}
}

static int __init ballast_init(void)
{
	unsigned long pages = (unsigned long)mib << MIB_ORDER;

	take(MIB_ORDER, &pages);
	take(0, &pages);
	return 0;
}

static void __exit ballast_exit(void)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, &held, lru) {
		list_del(&page->lru);
		put_page(page);
	}
}

module_init(ballast_init);
module_exit(ballast_exit);
MODULE_DESCRIPTION("Makes memory scarce for tests");
MODULE_LICENSE("GPL");
