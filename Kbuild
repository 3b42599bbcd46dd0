# SPDX-License-Identifier: GPL-2.0
gc_top := $(or $(KBUILD_EXTMOD),$(src))
gc_sources := $(sort $(wildcard $(addprefix $(gc_top)/dm-gpucache/,core/*/*.c kernel/*.c)))

obj-m := dm-gpucache.o
dm-gpucache-y := $(patsubst $(gc_top)/%.c,%.o,$(gc_sources))

ccflags-y := -I$(gc_top)/dm-gpucache/core -I$(gc_top)/dm-gpucache/kernel -I$(obj) \
	-DGC_VERSION='"$(file <$(gc_top)/VERSION)"' \
	$(if $(filter -std=gnu89,$(KBUILD_CFLAGS)),-std=gnu11)

quiet_cmd_gc_probe = PROBE   $@
      cmd_gc_probe = $(CONFIG_SHELL) $< $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
	$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) -DMODULE >$@ && : $(KERNELRELEASE)

$(obj)/probed.h: $(gc_top)/dm-gpucache/kernel/probe.sh FORCE
	$(call if_changed,gc_probe)

$(addprefix $(obj)/,$(dm-gpucache-y)): $(obj)/probed.h

targets += probed.h
clean-files += probed.h
