# SPDX-License-Identifier: GPL-2.0
VERSION := $(file <VERSION)
KDIR ?= /lib/modules/$(shell uname -r)/build
BUILD ?= build

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes
USER_CPPFLAGS := -D_GNU_SOURCE -DGC_VERSION='"$(VERSION)"' -Idm-gpucache/core -Idm-gpucache/user
CORE_SOURCES := $(wildcard dm-gpucache/core/*/*.c)
RUNTIME_SOURCES := $(wildcard dm-gpucache/user/*.c)
CORE_LIBS := -lxxhash -lext2fs

.PHONY: all module tools clean
all: module tools

module:
	@test -d $(KDIR) || { echo "No kernel headers in $(KDIR): run 'make deps', or set KDIR." >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

clean:
	rm -rf $(BUILD)
	rm -f probed.h *.ko *.o *.mod *.mod.c .*.o .*.cmd Module.symvers modules.order
	find dm-gpucache \( -name '*.o' -o -name '.*.cmd' -o -name '.*.d' \) -delete

include $(wildcard tools/*.mk tests/*.mk packaging/*.mk)
