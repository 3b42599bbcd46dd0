# SPDX-License-Identifier: GPL-2.0
---
- name: Install the kernel's headers, and the packages if they come from a repository
  ansible.builtin.apt:
    name: >-
      {{ gpucache_header_packages
         + ([] if gpucache_package_files else ['dm-gpucache-dkms', 'gcache-tools']) }}

- name: Copy the package files
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: /var/cache/gpucache/
    mode: "0644"
  loop: "{{ gpucache_package_files }}"

- name: Install the package files
  ansible.builtin.apt:
    deb: "/var/cache/gpucache/{{ item | basename }}"
  loop: "{{ gpucache_package_files }}"
