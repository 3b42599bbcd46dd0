/* SPDX-License-Identifier: GPL-2.0 */
/* Circular doubly linked lists, under the names that the kernel gives them. */
#ifndef GC_LIST_H
#define GC_LIST_H

struct list_head {
	struct list_head *next, *prev;
};

#define LIST_HEAD(name) struct list_head name = { &name, &name }
#define list_first_entry(head, type, member) container_of((head)->next, type, member)
#define list_for_each_entry(item, head, member)                                                    \
	for (struct list_head *at_ = (head)->next;                                                 \
	     at_ != (head) && ((item) = container_of(at_, __typeof__(*(item)), member), true);     \
	     at_ = at_->next)

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	*head = (struct list_head){ head, head };
}

static inline bool list_empty(const struct list_head *head)
{
	return head->next == head;
}

static inline void gc_list_join(struct list_head *left, struct list_head *right)
{
	left->next = right;
	right->prev = left;
}

static inline void list_add_tail(struct list_head *item, struct list_head *head)
{
	gc_list_join(head->prev, item);
	gc_list_join(item, head);
}

static inline void list_del(struct list_head *item)
{
	gc_list_join(item->prev, item->next);
	*item = (struct list_head){ NULL, NULL };
}

static inline void list_splice_tail_init(struct list_head *from, struct list_head *to)
{
	if (list_empty(from))
		return;
	gc_list_join(to->prev, from->next);
	gc_list_join(from->prev, to);
	INIT_LIST_HEAD(from);
}

/* A list whose head is one pointer, and empty when zeroed. */
struct hlist_node {
	struct hlist_node *next, **link_to_it;
};

struct hlist_head {
	struct hlist_node *first;
};

static inline void hlist_add_head(struct hlist_node *item, struct hlist_head *head)
{
	*item = (struct hlist_node){ head->first, &head->first };
	if (item->next)
		item->next->link_to_it = &item->next;
	head->first = item;
}

static inline void hlist_del(struct hlist_node *item)
{
	if (item->next)
		item->next->link_to_it = item->link_to_it;
	*item->link_to_it = item->next;
	*item = (struct hlist_node){ NULL, NULL };
}

#define hlist_for_each_entry(entry, head, member)                                                  \
	for (struct hlist_node *gc_node = (head)->first;                                           \
	     gc_node && ((entry) = container_of(gc_node, __typeof__(*(entry)), member), true);     \
	     gc_node = gc_node->next)

#endif
