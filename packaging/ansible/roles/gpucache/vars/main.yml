# SPDX-License-Identifier: GPL-2.0
---
gpucache_uses_dnf: "{{ ansible_facts.pkg_mgr | default('apt') is match('dnf|yum') }}"
