/* SPDX-License-Identifier: GPL-2.0 */
/* What the files that handle messages share. */
#ifndef GC_MESSAGE_H
#define GC_MESSAGE_H

#include "base/text.h"

struct gc_cache;

/* @argv starts after the message's name. */
struct gc_message {
	struct gc_cache *cache;
	unsigned int argc;
	char **argv;
	struct gc_text reply;
};

typedef int gc_message_fn(struct gc_message *message);

static inline int gc_refuse(struct gc_message *message, int error, const char *reason)
{
	gc_print(&message->reply, "%s", reason);
	return error;
}

/* The messages that take ranges, in ranges.c. */
gc_message_fn gc_message_warm, gc_message_pin, gc_message_unpin, gc_message_resident;
gc_message_fn gc_message_scrub;

#endif
