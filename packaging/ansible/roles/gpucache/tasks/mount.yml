# SPDX-License-Identifier: GPL-2.0
---
- name: Put the cache in /etc/fstab
  vars:
    read_only: "{{ cache.read_only_origin | default(false) | bool }}"
    directory: "{{ cache.mount | replace(' ', '\\040') }}"
  ansible.builtin.lineinfile:
    path: /etc/fstab
    regexp: '^[^#\s]+\s+{{ directory | regex_escape }}\s'
    line: >-
      /dev/mapper/{{ cache.name }} {{ directory }} {{ cache.fstype | default('auto') }}
      {{ cache.mount_options | default('ro,_netdev' if read_only else 'defaults') }}
      0 {{ 0 if read_only else 2 }}
  register: gpucache_fstab

- name: Have systemd read /etc/fstab again
  ansible.builtin.systemd:
    daemon_reload: true
  when: gpucache_fstab is changed

- name: See whether the cache is mounted
  ansible.builtin.command:
    argv: [findmnt, --source, "/dev/mapper/{{ cache.name }}", --mountpoint, "{{ cache.mount }}"]
  register: gpucache_mounted
  changed_when: false
  failed_when: false
  check_mode: false

- name: Mount the cache
  ansible.builtin.command:
    argv: [mount, --options, X-mount.mkdir, --target, "{{ cache.mount }}"]
  when: gpucache_mounted.rc != 0
  changed_when: true
