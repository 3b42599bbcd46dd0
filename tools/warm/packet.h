/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What gcache_warm and its service say to each other. After the request, the service leads: it
 * asks for the operands' files, and the client answers with them, open. Nothing here prints.
 */
#ifndef GCACHE_WARM_PACKET_H
#define GCACHE_WARM_PACKET_H

#include <limits.h>

#include "caller.h"

#define PACKET_VERSION 1
#define PACKET_MAX_OPERANDS 4096

/* With each, what its numbers are. */
enum packet_type {
	/* From the client */
	PACKET_REQUEST = 1, /* version, action, flags, seconds, operands */
	PACKET_NAME, /* the text is an operand of unpinning */
	PACKET_FILE, /* whether it is an ancestor; it carries the file */
	PACKET_DONE, /* the fields of struct walk_counts */
	PACKET_FAILED, /* the client has told why */
	/* From the service */
	PACKET_OPEN, /* operand */
	PACKET_WALK, /* operand */
	PACKET_READ, /* operand, and the fields of struct reading_order */
	PACKET_OUTPUT, /* the file number that the text is for */
	PACKET_EXIT, /* code */
	PACKET_BUSY,
};

enum packet_flag {
	PACKET_PARTIAL = 1 << 0,
	PACKET_JSON = 1 << 1,
	PACKET_HELD = 1 << 2,
	PACKET_VERBOSE = 1 << 3,
	PACKET_TERMINAL = 1 << 4,
	PACKET_ALL_FLAGS = (1 << 5) - 1
};

struct packet_head {
	uint64_t type, number[5];
};

struct packet {
	struct packet_head head;
	char text[PATH_MAX + 1]; /* with a zero after it */
	size_t length;
	int fd; /* for the receiver to close, or -1 */
};

/* Threads may share the socket. @flags are for sendmsg(). */
bool packet_send(int socket, struct packet_head head, int fd, int flags);
bool packet_send_text(int socket, struct packet_head head, const char *text, size_t length,
		      int flags);
/* False at the end, and for anything but a whole packet with at most one file. */
bool packet_receive(int socket, struct packet *packet);

struct packet_head packet_of_request(const struct request *request);
/* False unless it is a request that the command line could have made. */
bool packet_parse_request(const struct packet_head *head, struct request *request);
struct packet_head packet_of_counts(const struct walk_counts *counts);
void packet_add_counts(const struct packet_head *head, struct walk_counts *counts);

#endif
