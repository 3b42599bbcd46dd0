# SPDX-License-Identifier: GPL-2.0
---
# Files from `make deb` or `make rpm` on the controller, the DKMS package first. Leave this empty
# if the nodes have a repository that holds dm-gpucache-dkms and gcache-tools.
gpucache_package_files: []

# What DKMS needs to build the module. The role adds the headers of each kernel that is installed,
# and of each package that brings new kernels, such as linux-image-generic-hwe-24.04.
gpucache_header_packages: "{{ [] if gpucache_uses_dnf else ['linux-headers-' + ansible_facts.kernel] }}"

# One entry for each cache. A cache that the node has already is loaded if need be, never changed.
#   name, ssd, origin   required
#   mode                back, thru or around (the one for a read-only origin); required
#   read_only_origin, optional_ssd, dataset_version   as for gcache_create
#   wipe                true lets the cache replace what the SSD holds, but for dirty data
#   mount               where to mount the origin's filesystem; none is ever made
#   fstype, mount_options   for /etc/fstab; auto and defaults (ro,_netdev if read-only)
gpucache_caches: []
