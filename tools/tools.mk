# SPDX-License-Identifier: GPL-2.0
# Each tools/gcache_NAME.c, with tools/NAME/*.c if there are any, becomes $(BUILD)/bin/gcache_NAME.
TOOL_PACKAGES := devmapper blkid smartcols json-c libkmod mount ext2fs
TOOL_CPPFLAGS = -Itools/lib $(USER_CPPFLAGS) $(shell pkg-config --cflags $(TOOL_PACKAGES))
TOOL_LIBS = -Wl,--as-needed $(shell pkg-config --libs $(TOOL_PACKAGES)) $(CORE_LIBS) -lm -pthread

TOOL_NAMES := $(patsubst tools/gcache_%.c,%,$(wildcard tools/gcache_*.c))
TOOLS := $(TOOL_NAMES:%=$(BUILD)/bin/gcache_%)
TOOL_LIB_SOURCES := $(wildcard tools/lib/*/*.c) $(CORE_SOURCES) $(RUNTIME_SOURCES)
TOOL_LIB := $(BUILD)/tools/libgcache.a

tool_objects = $(patsubst %.c,$(BUILD)/tools/%.o,$(1))
tool_sources = tools/gcache_$(1).c $(wildcard tools/$(1)/*.c)
TOOL_OBJECTS := $(call tool_objects,$(TOOL_LIB_SOURCES) \
	$(foreach name,$(TOOL_NAMES),$(call tool_sources,$(name))))

tools: $(TOOLS)

$(BUILD)/tools/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(CC) $(TOOL_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(TOOL_LIB): $(call tool_objects,$(TOOL_LIB_SOURCES))
	@rm -f $@
	$(AR) qcs $@ $^

define tool_rule
$(BUILD)/bin/gcache_$(1): $(call tool_objects,$(call tool_sources,$(1))) $(TOOL_LIB)
	@mkdir -p $$(@D)
	$$(CC) $$(CFLAGS) $$(LDFLAGS) -o $$@ $$^ $$(TOOL_LIBS)
endef
$(foreach name,$(TOOL_NAMES),$(eval $(call tool_rule,$(name))))

-include $(TOOL_OBJECTS:.o=.d)
