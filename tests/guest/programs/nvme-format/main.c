// SPDX-License-Identifier: GPL-2.0
/* usage: nvme-format DEVICE 512|4096. Erases QEMU's NVMe disk and sets its sector size. */
#include <err.h>
#include <fcntl.h>
#include <linux/nvme_ioctl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FORMAT_NVM 0x80
#define QEMU_FORMAT_512 0
#define QEMU_FORMAT_4096 4

int main(int argc, char **argv)
{
	struct nvme_admin_cmd command = { .opcode = FORMAT_NVM, .nsid = 1 };
	int fd;

	if (argc != 3)
		errx(2, "usage: nvme-format DEVICE 512|4096");
	command.cdw10 = strcmp(argv[2], "4096") ? QEMU_FORMAT_512 : QEMU_FORMAT_4096;
	fd = open(argv[1], O_RDONLY);
	if (fd < 0 || ioctl(fd, NVME_IOCTL_ADMIN_CMD, &command))
		err(1, "%s", argv[1]);
	return close(fd);
}
