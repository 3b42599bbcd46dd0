# SPDX-License-Identifier: GPL-2.0
# PREFIX moves the programs and their documents. What DKMS, udev, systemd and the initramfs
# generators read stays where they look for it.
PREFIX ?= /usr
DKMS_DIR := /usr/src/dm-gpucache-$(VERSION)
DOC_DIR := $(PREFIX)/share/doc/gcache-tools

files_in = $(sort $(shell find $1 -type f 2>/dev/null))
# Each entry is SOURCE:DESTINATION. into: files, a directory. below: a tree, where its root goes.
into = $(foreach file,$1,$(file):$2/$(notdir $(file)))
below = $(foreach file,$(call files_in,$1),$(file):$2/$(file:$1/%=%))
destinations = $(foreach entry,$1,$(lastword $(subst :, ,$(entry))))

MODULE_FILES := Kbuild VERSION packaging/dkms-post-install packaging/dkms-register \
	$(filter-out dm-gpucache/user/% %.o %.cmd %.d,$(call files_in,dm-gpucache))

MISSING_HEADERS := packaging/ansible/roles/gpucache/files/missing-headers

INSTALL_PROGRAMS := $(call into,$(TOOLS),$(PREFIX)/sbin)
# Debian gives users no sbin in their PATH.
INSTALL_LINKS := $(addprefix $(PREFIX)/bin/gcache_,stat warm)
INSTALL_DATA := \
	$(foreach file,$(MODULE_FILES),$(file):$(DKMS_DIR)/$(file)) \
	$(call into,$(MISSING_HEADERS),$(DKMS_DIR)/packaging) \
	$(call into,$(MISSING_HEADERS),/usr/lib/gpucache) \
	$(call below,packaging/apt,/etc/apt/apt.conf.d) \
	$(call into,$(wildcard README.md),$(DOC_DIR)) \
	$(call below,docs,$(DOC_DIR)/docs) \
	$(call below,examples,$(DOC_DIR)/examples) \
	$(call into,$(filter-out %.service %.timer,$(call files_in,tools/monitoring)),$(DOC_DIR)/monitoring) \
	$(call below,tools/completion,$(PREFIX)/share/bash-completion/completions) \
	$(call below,packaging/ansible/roles,$(PREFIX)/share/ansible/roles)
# These name the programs, or the version, and are edited on the way.
INSTALL_EDITED := \
	dkms.conf:$(DKMS_DIR)/dkms.conf \
	$(call below,tools/man,$(PREFIX)/share/man/man8) \
	$(call below,packaging/udev,/usr/lib/udev/rules.d) \
	$(call below,packaging/systemd,/usr/lib/systemd/system) \
	$(call into,$(wildcard tools/monitoring/*.service tools/monitoring/*.timer),/usr/lib/systemd/system) \
	$(call below,packaging/shutdown,/usr/lib/systemd/system-shutdown) \
	$(call below,packaging/helpers,/usr/lib/gpucache) \
	$(call below,packaging/initramfs-tools,/usr/share/initramfs-tools) \
	$(call below,packaging/dracut,/usr/lib/dracut/modules.d/90gpucache)

INSTALL_EDITS := -e 's|/usr/sbin/gcache_|$(PREFIX)/sbin/gcache_|g' -e 's|@VERSION@|$(VERSION)|g' \
	-e 's|^PACKAGE_VERSION=.*|PACKAGE_VERSION="$(VERSION)"|'
INSTALL_TREES := $(DKMS_DIR) $(DOC_DIR) /usr/lib/gpucache /usr/lib/dracut/modules.d/90gpucache \
	$(PREFIX)/share/ansible/roles/gpucache

.PHONY: deps install install-files uninstall deb rpm

deps:
	@packaging/install-deps

install-files: tools
	@packaging/copy-files "$(DESTDIR)" $(INSTALL_PROGRAMS) $(INSTALL_DATA) $(INSTALL_EDITED)
	@install -d "$(DESTDIR)$(PREFIX)/bin"
	@cd "$(DESTDIR)$(PREFIX)/bin" && for tool in $(notdir $(INSTALL_LINKS)); do \
		[ . -ef ../sbin ] || ln -sf ../sbin/$$tool .; done
	@cd "$(DESTDIR)/" && sed -i $(INSTALL_EDITS) $(patsubst /%,%,$(call destinations,$(INSTALL_EDITED)))

install: tools
ifeq ($(DESTDIR),)
	packaging/register try $(KDIR)
endif
	@$(MAKE) --no-print-directory install-files
ifeq ($(DESTDIR),)
	packaging/register add $(VERSION) $(KDIR)
endif

uninstall:
ifeq ($(DESTDIR),)
	packaging/register remove
endif
	@cd "$(DESTDIR)/" && rm -f $(patsubst /%,%,$(call destinations,$(INSTALL_PROGRAMS) $(INSTALL_LINKS) $(INSTALL_DATA) $(INSTALL_EDITED)))
	@cd "$(DESTDIR)/" && rm -rf $(INSTALL_TREES:/%=%)
ifeq ($(DESTDIR),)
	packaging/register refresh
endif

deb rpm:
	+packaging/build-$@ $(BUILD)/$@
