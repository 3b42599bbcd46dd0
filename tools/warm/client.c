// SPDX-License-Identifier: GPL-2.0
/* gcache_warm without root: opens what the service asks for, and prints what that says. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ops/warm_socket.h"
#include "packet.h"
#include "util/cli.h"

/* The service may be about to start. */
#define CONNECT_SECONDS 5
#define POLL_MS 200

enum {
	GOES_ON = -1,
	BUSY = -2
};

static int service;

static int connect_to_service(void)
{
	double deadline = cli_seconds() + CONNECT_SECONDS;

	while ((service = warm_socket_connect()) < 0) {
		if (cli_seconds() > deadline || cli_interrupted())
			return cli_fail(
				"cannot reach the service that does this for users, at " WARM_SOCKET
				": %m.\nIt starts with the first cache. Ask the administrator to run 'gcache_warm --serve', or use sudo.");
		cli_sleep(0.2);
	}
	return 0;
}

/* An inode's number alone would prove nothing to the service. */
static int send_file(void *context __attribute__((unused)), int fd,
		     const struct stat *status __attribute__((unused)), bool ancestor)
{
	if (fd < 0 ||
	    packet_send(service, (struct packet_head){ PACKET_FILE, { ancestor } }, fd, 0))
		return 0;
	/* Its last words say why it has ended. */
	return errno == EPIPE || errno == ECONNRESET ? 0 : -errno;
}

static int send_operand(const struct caller *local, size_t operand)
{
	struct operand_files files;

	if (local->open(operand, &files))
		return -1;
	send_file(NULL, files.named, NULL, false);
	send_file(NULL, files.sample, NULL, false);
	close(files.named);
	close(files.sample);
	return 0;
}

static void answer(const struct packet_head *head, const struct caller *local)
{
	const uint64_t *number = head->number;
	struct walk_counts counts = {};
	int result;

	if (head->type == PACKET_OPEN)
		result = send_operand(local, number[0]);
	else if (head->type == PACKET_WALK)
		result = local->walk(number[0], &(struct file_sink){ send_file, NULL }, &counts);
	else
		result = local->read(number[0],
				     &(struct reading_order){ number[1], number[2], number[3] },
				     &counts);
	if (result)
		packet_send(service, (struct packet_head){ .type = PACKET_FAILED }, -1, 0);
	else if (head->type != PACKET_OPEN)
		packet_send(service, packet_of_counts(&counts), -1, 0);
}

static int obey(const struct packet *packet, const struct caller *local)
{
	switch (packet->head.type) {
	case PACKET_EXIT:
		return packet->head.number[0];
	case PACKET_BUSY:
		return BUSY;
	case PACKET_OUTPUT:
		fwrite(packet->text, 1, packet->length,
		       packet->head.number[0] == STDOUT_FILENO ? stdout : stderr);
		return GOES_ON;
	default:
		answer(&packet->head, local);
		return GOES_ON;
	}
}

/* The service takes the end of our side as an interrupt, and still has its say. */
static int await_packet(struct packet *packet)
{
	do {
		if (cli_interrupted())
			shutdown(service, SHUT_WR);
	} while (poll(&(struct pollfd){ .fd = service, .events = POLLIN }, 1, POLL_MS) <= 0);
	/* If it has left a packet of ours unread, that is told before its own. */
	if (packet_receive(service, packet) ||
	    (errno == ECONNRESET && packet_receive(service, packet)))
		return 0;
	return cli_fail("the service has ended without an answer; the system's log may say why");
}

static int converse(const struct request *request, const struct caller *local)
{
	struct packet packet;
	int code = GOES_ON;

	packet_send(service, packet_of_request(request), -1, 0);
	for (size_t i = 0; request->names && i < request->count; i++)
		packet_send_text(service, (struct packet_head){ .type = PACKET_NAME },
				 request->names[i], strlen(request->names[i]), 0);
	while (code == GOES_ON)
		code = await_packet(&packet) ? EXIT_FAILURE : obey(&packet, local);
	return code;
}

int client_run(const struct request *request, const struct caller *local)
{
	int code = BUSY;

	if (request->count > PACKET_MAX_OPERANDS)
		return cli_finish(cli_fail("give at most %d paths, or a list with --from-file",
					   PACKET_MAX_OPERANDS));
	for (bool told = false; code == BUSY; told = true) {
		if (cli_interrupted() || connect_to_service())
			return cli_finish(-1);
		code = converse(request, local);
		close(service);
		if (code == BUSY && !told)
			cli_note("the service is busy with other requests; waiting for a turn");
		if (code == BUSY)
			cli_sleep(1);
	}
	return cli_finish(code ? -1 : 0);
}
