// SPDX-License-Identifier: GPL-2.0
/*
 * usage: warm-noise talk [calls=N] [seed=N]   requests that are mostly right, with files from "."
 *        warm-noise twice PATH OTHER          pins PATH twice, the first time with OTHER's blocks
 *        warm-noise peek PATH                 asks for the status of a file that it cannot read
 * A client of 'gcache_warm --serve' that misbehaves. It prints what the service says.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "../../../../tools/warm/packet.h"
#include "../common.h"

#define FILE_KINDS 8

static uint64_t state;
static int service, files[FILE_KINDS];
static bool noisy;
static int smuggled = -1; /* goes into the first walk */

static bool by_chance(uint64_t one_in)
{
	return noisy && !random_below(&state, one_in);
}

static void send_packet(struct packet_head head, const char *text, int fd)
{
	int fds[2] = { fd, *files }, count = (fd >= 0) + (fd >= 0 && by_chance(40));
	struct iovec parts[] = { { &head, sizeof(head) }, { (char *)text, strlen(text) } };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fds))];
	} control = { .header = { CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };

	if (by_chance(12))
		((uint64_t *)&head)[random_below(&state, 6)] =
			next_random(&state) >> random_below(&state, 64);
	if (by_chance(40))
		parts[0].iov_len = random_below(&state, sizeof(head));
	memcpy(CMSG_DATA(&control.header), fds, sizeof(fds));
	sendmsg(service,
		&(struct msghdr){ .msg_iov = parts,
				  .msg_iovlen = 2,
				  .msg_control = &control,
				  .msg_controllen = count ? control.header.cmsg_len : 0 },
		MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void send_files(int count)
{
	while (count--)
		send_packet((struct packet_head){ PACKET_FILE, { by_chance(2) } }, "",
			    files[by_chance(4) ? random_below(&state, FILE_KINDS) : by_chance(2)]);
}

static void send_request(enum action action)
{
	static const char *const names[] = { "vol", "/dev/mapper/vol", "/run/home/root", "%s%n",
					     "" };
	bool pins = action == ACTION_PIN;
	uint64_t count =
		action == ACTION_LIST ? 0 : 1 + (action != ACTION_UNPIN_ALL && by_chance(3));
	uint64_t flags = by_chance(2) * PACKET_JSON | (pins && by_chance(2)) * PACKET_HELD;

	count += smuggled >= 0;
	send_packet((struct packet_head){ PACKET_REQUEST,
					  { PACKET_VERSION, action, flags, pins && noisy, count } },
		    "", -1);
	while ((action == ACTION_UNPIN || action == ACTION_UNPIN_ALL) && count--)
		send_packet((struct packet_head){ .type = PACKET_NAME },
			    names[random_below(&state, 5)], -1);
}

/* A service that has left a packet unread resets the connection before its last words are read. */
static ssize_t receive(struct packet *packet)
{
	ssize_t size;

	do
		size = recv(service, packet, sizeof(packet->head) + PATH_MAX, 0);
	while (size < 0 && errno == ECONNRESET);
	return size;
}

/* Returns the exit code, or -1. */
static int converse(void)
{
	struct packet packet;
	ssize_t size;

	while (!by_chance(30) && (size = receive(&packet)) > 0) {
		if (packet.head.type == PACKET_EXIT)
			return packet.head.number[0];
		if (packet.head.type == PACKET_OUTPUT)
			fwrite(packet.text, 1, size - sizeof(packet.head), stdout);
		if (packet.head.type == PACKET_OPEN || packet.head.type == PACKET_WALK)
			send_files(2);
		if (packet.head.type == PACKET_WALK && !packet.head.number[0] && smuggled >= 0)
			send_packet((struct packet_head){ .type = PACKET_FILE }, "", smuggled);
		if (packet.head.type == PACKET_WALK || packet.head.type == PACKET_READ)
			send_packet((struct packet_head){ .type = PACKET_DONE }, "", -1);
	}
	return -1;
}

static int call(enum action action)
{
	const struct sockaddr_un address = { AF_UNIX, "/run/gpucache/warm.socket" };
	int code;

	service = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	setsockopt(service, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 1, 0 },
		   noisy ? sizeof(struct timeval) : 0);
	if (connect(service, (const struct sockaddr *)&address, sizeof(address)))
		err(2, "connect");
	send_request(action);
	code = converse();
	close(service);
	return code;
}

static void open_files(void)
{
	files[0] = open("file", O_RDONLY);
	files[1] = open(".", O_RDONLY);
	files[2] = open("file", O_WRONLY);
	files[3] = open("file", O_PATH);
	files[4] = open("/dev/null", O_RDONLY);
	files[5] = open("/proc/self/status", O_RDONLY);
	if (*files < 0 || pipe(&files[6]))
		err(2, "file");
}

int main(int argc, char **argv)
{
	unsigned int succeeded = 0;

	if (argc == 3 && !strcmp(argv[1], "peek")) {
		*files = open(argv[2], O_PATH);
		return call(ACTION_STATUS);
	}
	if (argc == 4 && !strcmp(argv[1], "twice")) {
		*files = open(argv[2], O_RDONLY);
		smuggled = open(argv[3], O_RDONLY);
		return call(ACTION_PIN);
	}
	options_init(argv + 2, (const char *const[]){ "calls", "seed", NULL });
	state = option("seed", 1);
	noisy = true;
	open_files();
	for (uint64_t calls = option("calls", 100); calls; calls--)
		succeeded += !call(random_below(&state, ACTIONS));
	printf("\n%u succeeded\n", succeeded);
	return 0;
}
