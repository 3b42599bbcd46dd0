// SPDX-License-Identifier: GPL-2.0
/* What a user sends to the service: only files that are open for reading get through. */
#include <fcntl.h>
#include <unistd.h>

#include "../../tools/warm/packet.h"
#include "../../tools/warm/service.h"
#include "fuzz.h"

/* A packet's type, its numbers, its file, and how its length is off. */
#define RECORD_BYTES 8
#define MAX_PACKETS 32

enum {
	READABLE,
	DIRECTORY,
	PATH_ONLY,
	WRITE_ONLY,
	DEVICE,
	KINDS
};

static int files[KINDS];

static void open_files(void)
{
	files[READABLE] = open("/proc/self/exe", O_RDONLY);
	files[DIRECTORY] = open("/", O_RDONLY);
	files[PATH_ONLY] = open("/proc/self/exe", O_PATH);
	files[WRITE_ONLY] = open("/proc/self/comm", O_WRONLY);
	files[DEVICE] = open("/dev/null", O_RDONLY);
}

static void send_record(int socket, const uint8_t *record)
{
	static const char text[PATH_MAX + 256];
	struct packet_head head = { .type = record[0] % (PACKET_BUSY + 2) };

	for (int i = 0; i < 5; i++)
		head.number[i] = record[1 + i] < 0x80 ? record[1 + i] : 1ull << record[1 + i] % 64;
	if (record[6] < KINDS)
		packet_send(socket, head, files[record[6]], MSG_DONTWAIT);
	else if (record[7] < sizeof(head))
		send(socket, &head, record[7], MSG_DONTWAIT);
	else
		packet_send_text(socket, head, text, record[7] < 0xf0 ? record[7] : sizeof(text),
				 MSG_DONTWAIT);
}

static void require_readable(int fd)
{
	require(!(fcntl(fd, F_GETFL) & (O_PATH | O_WRONLY)));
}

static int take(void *context, int fd, const struct stat *status, bool ancestor)
{
	(void)context, (void)ancestor;
	require_readable(fd);
	require(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode));
	return 0;
}

/* It goes on after a refusal, to reach each step from the first byte on. */
static void serve(int socket)
{
	struct caller caller = remote_caller(socket, 1000, 1);
	struct walk_counts counts = {};
	struct operand_files operand;
	struct request request;

	if (!remote_read_request(socket, &request))
		require(request.action < ACTIONS && request.count <= PACKET_MAX_OPERANDS &&
			request.seconds <= MAX_PIN_SECONDS);
	for (size_t i = 0; request.names && i < request.count; i++)
		free(request.names[i]);
	free(request.names);
	if (!caller.open(0, &operand)) {
		require_readable(operand.named);
		require_readable(operand.sample);
		close(operand.named);
		close(operand.sample);
	}
	caller.walk(0, &(struct file_sink){ take, NULL }, &counts);
	caller.read(0, &(struct reading_order){}, &counts);
}

static int open_count(void)
{
	int count = 0;

	for (int fd = 0; fd < 2 * MAX_PACKETS; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int ends[2], before;

	if (!files[READABLE])
		open_files();
	before = open_count();
	require(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	for (size_t i = 0; i < size / RECORD_BYTES && i < MAX_PACKETS; i++)
		send_record(ends[0], data + i * RECORD_BYTES);
	shutdown(ends[0], SHUT_WR);
	serve(ends[1]);
	close(ends[0]);
	close(ends[1]);
	require(open_count() == before);
	return 0;
}
