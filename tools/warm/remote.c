// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "packet.h"
#include "service.h"
#include "util/cli.h"

#define PATIENCE_SECONDS 600

static int client;

static void set_patience(int option, time_t seconds)
{
	setsockopt(client, SOL_SOCKET, option, &(struct timeval){ seconds, 0 },
		   sizeof(struct timeval));
}

static int refuse(void)
{
	if (cli_interrupted())
		return -1;
	return cli_fail(
		"the service got no answer that it understands; after an upgrade, it may need to be started again");
}

/* Only a file may carry one. */
static int receive(int socket, struct packet *packet)
{
	if (!packet_receive(socket, packet))
		return refuse();
	if ((packet->fd >= 0) != (packet->head.type == PACKET_FILE)) {
		if (packet->fd >= 0)
			close(packet->fd);
		return refuse();
	}
	return packet->head.type == PACKET_FAILED ? -1 : 0;
}

static int receive_type(int socket, enum packet_type type, struct packet *packet)
{
	if (receive(socket, packet))
		return -1;
	if (packet->head.type == type)
		return 0;
	if (packet->fd >= 0)
		close(packet->fd);
	return refuse();
}

int remote_read_request(int socket, struct request *request)
{
	struct packet packet;

	*request = (struct request){};
	if (receive_type(socket, PACKET_REQUEST, &packet))
		return -1;
	if (!packet_parse_request(&packet.head, request))
		return refuse();
	if (request->action != ACTION_UNPIN && request->action != ACTION_UNPIN_ALL)
		return 0;
	request->names = cli_allocated(calloc(request->count, sizeof(*request->names)));
	for (size_t i = 0; i < request->count; i++) {
		if (receive_type(socket, PACKET_NAME, &packet))
			return -1;
		request->names[i] = cli_allocated(strdup(packet.text));
	}
	return 0;
}

/* Anybody can open any path with O_PATH, and some that they cannot read for writing. */
static bool proves_right_to_read(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	return flags >= 0 && !(flags & O_PATH) &&
	       ((flags & O_ACCMODE) == O_RDONLY || (flags & O_ACCMODE) == O_RDWR);
}

static int receive_file(void)
{
	struct packet packet;

	if (receive_type(client, PACKET_FILE, &packet))
		return -1;
	if (proves_right_to_read(packet.fd))
		return packet.fd;
	close(packet.fd);
	return cli_fail("the file that was given is not open for reading");
}

static int ask(struct packet_head head)
{
	return packet_send(client, head, -1, 0) ? 0 : refuse();
}

static int open_operand(size_t operand, struct operand_files *files)
{
	if (ask((struct packet_head){ PACKET_OPEN, { operand } }))
		return -1;
	files->named = receive_file();
	files->sample = files->named < 0 ? -1 : receive_file();
	if (files->named >= 0 && files->sample < 0)
		close(files->named);
	return files->sample < 0 ? -1 : 0;
}

static bool pass_on(const struct packet *packet, const struct file_sink *sink)
{
	struct stat status;

	return proves_right_to_read(packet->fd) && !fstat(packet->fd, &status) &&
	       (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
	       !sink->take(sink->context, packet->fd, &status, packet->head.number[0]);
}

static int walk_operand(size_t operand, const struct file_sink *sink, struct walk_counts *counts)
{
	struct packet packet;
	int result = ask((struct packet_head){ PACKET_WALK, { operand } });

	while (!result && !(result = receive(client, &packet)) && packet.fd >= 0) {
		counts->unreadable += !pass_on(&packet, sink);
		close(packet.fd);
		result = cli_interrupted() ? -1 : 0;
	}
	if (result || packet.head.type != PACKET_DONE)
		return result ?: refuse();
	packet_add_counts(&packet.head, counts);
	return 0;
}

static int read_operand(size_t operand, const struct reading_order *order,
			struct walk_counts *counts)
{
	struct packet packet;

	/* The client says nothing while it reads, and by now no filesystem is held open. */
	set_patience(SO_RCVTIMEO, 0);
	if (ask((struct packet_head){ PACKET_READ,
				      { operand, order->total, order->limit, order->quiet } }) ||
	    receive_type(client, PACKET_DONE, &packet))
		return -1;
	packet_add_counts(&packet.head, counts);
	return 0;
}

struct caller remote_caller(int socket, uid_t user, pid_t pid)
{
	client = socket;
	set_patience(SO_RCVTIMEO, PATIENCE_SECONDS);
	set_patience(SO_SNDTIMEO, PATIENCE_SECONDS);
	return (struct caller){ user, pid, open_operand, walk_operand, read_operand };
}
