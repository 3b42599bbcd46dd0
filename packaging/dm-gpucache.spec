# SPDX-License-Identifier: GPL-2.0
# 'make rpm' fills in the version.
%global debug_package %{nil}
%global sources /usr/src/dm-gpucache-%{version}

Name:           dm-gpucache
Version:        @VERSION@
Release:        1%{?dist}
Summary:        SSD cache for slow block devices
License:        GPL-2.0-only
Source0:        dm-gpucache-%{version}.tar.gz
BuildRequires:  gcc make pkgconfig(blkid) pkgconfig(devmapper) pkgconfig(ext2fs) pkgconfig(json-c)
BuildRequires:  pkgconfig(libkmod) pkgconfig(libxxhash) pkgconfig(mount) pkgconfig(smartcols)

%global about %{expand:
dm-gpucache is a device-mapper target that caches a slow volume, such as an
md RAID5 array, on an NVMe SSD, in write-back, write-through or write-around
mode. The cache stays warm across reboots and power cuts.}

%description %{about}

%package dkms
Summary:        SSD cache for slow block devices - kernel module
BuildArch:      noarch
Requires:       dkms gcc make
Requires:       (kernel-devel if kernel-core)
Requires:       (kernel-64k-devel if kernel-64k-core)
Requires:       (kernel-rt-devel if kernel-rt-core)
Requires:       (kernel-uek-devel if kernel-uek-core)
Recommends:     gcache-tools

%description dkms %{about}

This package holds the source of the module, which DKMS builds for each
installed kernel.

%package -n gcache-tools
Summary:        SSD cache for slow block devices - tools
Requires:       device-mapper kmod systemd-udev
Recommends:     dm-gpucache-dkms
Suggests:       fio mdadm

%description -n gcache-tools %{about}

This package holds the programs that create, inspect and rescue caches, and
the udev rules, systemd units and dracut module that assemble them at boot.

%prep
%setup -q

%build
%set_build_flags
%make_build tools

%install
%make_install PREFIX=/usr
rm -r %{buildroot}/etc/apt %{buildroot}/usr/share/initramfs-tools

# By then an older version has gone, and the headers that came with this one are there.
%posttrans dkms
%{sources}/packaging/dkms-register add %{version}

%preun dkms
if [ "$1" = 0 ]; then
	[ ! -x /usr/lib/gpucache/warn-dirty ] || /usr/lib/gpucache/warn-dirty
	%{sources}/packaging/dkms-register remove
else
	%{sources}/packaging/dkms-register forget
fi

%posttrans -n gcache-tools
[ ! -d /run/systemd/system ] || systemctl daemon-reload || :
[ ! -d /run/systemd/system ] || [ ! -e /etc/gpucache/origins ] || systemctl --no-block restart gpucache-warm.service || :
/usr/lib/gpucache/update-initramfs

%preun -n gcache-tools
[ "$1" != 0 ] || /usr/lib/gpucache/warn-dirty
[ "$1" != 0 ] || [ ! -d /run/systemd/system ] || systemctl --no-block stop gpucache-warm.service || :

# This runs after every package's own scripts, in which DKMS builds for a new kernel.
%transfiletriggerin -n gcache-tools -- /lib/modules /usr/lib/modules
cat >/dev/null
/usr/lib/gpucache/warn-kernels

%files dkms
%license LICENSE
%{sources}

%files -n gcache-tools
%license LICENSE
%doc /usr/share/doc/gcache-tools
/usr/bin/gcache_*
/usr/sbin/gcache_*
/usr/lib/dracut/modules.d/90gpucache
/usr/lib/gpucache
/usr/lib/systemd/system/gpucache*
/usr/lib/systemd/system-shutdown/gpucache
/usr/lib/udev/rules.d/63-zz-gpucache.rules
/usr/share/ansible/roles/gpucache
/usr/share/bash-completion/completions/gcache_*
/usr/share/man/man8/gcache_*
