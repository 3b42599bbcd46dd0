# SPDX-License-Identifier: GPL-2.0
# Benchmarks of the core alone, which need no guest. Sizes are those of the SSD, in MiB.
NATIVE_SMALL_MIB ?= 512
# 512 GB. Ten times that needs 10 GiB of memory.
NATIVE_LOAD_MIB ?= 488281

NATIVE_BENCH := $(BUILD)/bench/bench-native
NATIVE_OBJECTS := $(patsubst %.c,$(BUILD)/bench/%.o,$(wildcard bench/native/*.c) tools/sim/model.c \
	$(CORE_SOURCES) $(RUNTIME_SOURCES))

$(NATIVE_OBJECTS): $(BUILD)/bench/%.o: %.c
	@mkdir -p $(@D)
	@$(CC) $(USER_CPPFLAGS) -Itools/sim $(WARNINGS) -Werror -O2 -g -MMD -MP -c -o $@ $<

$(NATIVE_BENCH): $(NATIVE_OBJECTS)
	@$(CC) -o $@ $^ $(CORE_LIBS) -lm -pthread

.PHONY: bench-native
bench-native: $(NATIVE_BENCH)
	@$< training $(NATIVE_SMALL_MIB)
	@$< jobs $(NATIVE_SMALL_MIB)
	@$< ageing $(NATIVE_SMALL_MIB)
	@$< threads $(NATIVE_SMALL_MIB)
	@for size in $(NATIVE_LOAD_MIB); do $< load $$size || exit; done

-include $(NATIVE_OBJECTS:.o=.d)
