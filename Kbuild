# SPDX-License-Identifier: GPL-2.0
gc_top := $(or $(KBUILD_EXTMOD),$(src))
gc_joined := bio.c $(sort $(notdir $(wildcard $(gc_top)/dm-gpucache/core/*.c)))
gc_apart := $(filter-out %/bio.c,$(sort $(wildcard $(gc_top)/dm-gpucache/kernel/*.c)))

obj-m := dm-gpucache.o
dm-gpucache-y := joined.o $(patsubst $(gc_top)/%.c,%.o,$(gc_apart))

ccflags-y := -I$(gc_top)/dm-gpucache/core -I$(gc_top)/dm-gpucache/kernel -I$(obj) \
	-DGC_VERSION='"$(file <$(gc_top)/VERSION)"' \
	$(if $(filter -std=gnu89,$(KBUILD_CFLAGS)),-std=gnu11)

quiet_cmd_gc_probe = PROBE   $@
      cmd_gc_probe = $(CONFIG_SHELL) $< $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
	$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) -DMODULE >$@ && : $(KERNELRELEASE)

$(obj)/probed.h: $(gc_top)/dm-gpucache/kernel/probe.sh FORCE
	$(call if_changed,gc_probe)

# One unit, so that a request's way through a dozen files can be inlined. It also builds faster.
quiet_cmd_gc_join = JOIN    $@
      cmd_gc_join = printf '$(pound)include "%s"\n' $(gc_joined) >$@

$(obj)/joined.c: FORCE
	$(call if_changed,gc_join)

$(addprefix $(obj)/,$(dm-gpucache-y)): $(obj)/probed.h

targets += probed.h joined.c
clean-files += probed.h joined.c
