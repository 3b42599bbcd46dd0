// SPDX-License-Identifier: GPL-2.0
#include "packet.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/progress.h"

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

bool packet_send(int socket, struct packet_head head, int fd, int flags)
{
	struct iovec part = { &head, sizeof(head) };
	union control control = {};
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = fd < 0 ? 0 : sizeof(control) };

	control.header.cmsg_len = CMSG_LEN(sizeof(fd));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(socket, &message, flags | MSG_NOSIGNAL) > 0;
}

bool packet_send_text(int socket, struct packet_head head, const char *text, size_t length,
		      int flags)
{
	struct iovec parts[] = { { &head, sizeof(head) }, { (char *)text, length } };

	return sendmsg(socket, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 },
		       flags | MSG_NOSIGNAL) > 0;
}

bool packet_receive(int socket, struct packet *packet)
{
	struct iovec parts[] = { { &packet->head, sizeof(packet->head) },
				 { packet->text, sizeof(packet->text) - 1 } };
	union control control = {};
	/* Its padding would have room for a second file. */
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = 2,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	ssize_t size = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);

	packet->fd = -1;
	if (size >= 0 && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&packet->fd, CMSG_DATA(&control.header), sizeof(packet->fd));
	if (size < (ssize_t)sizeof(packet->head) || message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) {
		if (packet->fd >= 0)
			close(packet->fd);
		packet->fd = -1;
		return false;
	}
	packet->length = size - sizeof(packet->head);
	packet->text[packet->length] = '\0';
	return true;
}

struct packet_head packet_of_request(const struct request *request)
{
	uint64_t flags = request->partial * PACKET_PARTIAL | request->json * PACKET_JSON |
			 request->held * PACKET_HELD | cli_verbose * PACKET_VERBOSE |
			 progress_can_redraw() * PACKET_TERMINAL;

	return (struct packet_head){ PACKET_REQUEST,
				     { PACKET_VERSION, request->action, flags, request->seconds,
				       request->count } };
}

static bool takes_operands(enum action action, uint64_t count)
{
	if (action == ACTION_LIST || action == ACTION_UNPIN_ALL)
		return count == (action == ACTION_UNPIN_ALL);
	return count && count <= PACKET_MAX_OPERANDS;
}

bool packet_parse_request(const struct packet_head *head, struct request *request)
{
	uint64_t action = head->number[1], flags = head->number[2], seconds = head->number[3];

	if (head->type != PACKET_REQUEST || head->number[0] != PACKET_VERSION ||
	    action >= ACTIONS || flags > PACKET_ALL_FLAGS || seconds > MAX_PIN_SECONDS ||
	    !takes_operands(action, head->number[4]) ||
	    (flags & PACKET_PARTIAL && action != ACTION_WARM) ||
	    ((flags & PACKET_HELD || seconds) && action != ACTION_PIN))
		return false;
	*request = (struct request){ .action = action,
				     .partial = flags & PACKET_PARTIAL,
				     .json = flags & PACKET_JSON,
				     .held = flags & PACKET_HELD,
				     .seconds = seconds,
				     .count = head->number[4] };
	cli_verbose = flags & PACKET_VERBOSE;
	progress_to_terminal = flags & PACKET_TERMINAL;
	return true;
}

struct packet_head packet_of_counts(const struct walk_counts *counts)
{
	return (struct packet_head){ PACKET_DONE,
				     { counts->files, counts->directories, counts->vanished,
				       counts->unreadable, counts->not_followed } };
}

void packet_add_counts(const struct packet_head *head, struct walk_counts *counts)
{
	counts->files += head->number[0];
	counts->directories += head->number[1];
	counts->vanished += head->number[2];
	counts->unreadable += head->number[3];
	counts->not_followed += head->number[4];
}
