# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2034,SC2154 # quoted commands are for the guest's shell
# Two nodes and one read-only NBD server. One node follows the guide, and Ansible sets up the other.

# serve IMAGE EXPORT: on a socket that only these guests are led to.
serve() {
	qemu-nbd --read-only --persistent --shared=4 --format=raw --export-name="$2" \
		--socket="$socket" --fork --pid-file="$top/server/qemu.pid" "$top/$1.img"
}

stop_serving() {
	kill "$(<"$top/server/qemu.pid")"
	sleep 2
}

make_dataset() {
	mkdir "$1"
	head -c 8M /dev/urandom >"$1/samples"
	(cd "$1" && cksum samples >samples.sum)
	echo "$1" >"$1/version"
	mke2fs -q -t ext4 -d "$1" "$1.img" "$2"
}

enter_node() {
	mkdir -p "$top/$1"
	cd "$top/$1" || exit
	[ -e system.qcow2 ] || { new_system installed && new_disk 64M ssd; }
	boot '' nvme:ssd
	guest await_boot
}

join_network() {
	guest 'printf "[Match]\nName=eth0\n[Network]\nAddress=10.0.2.15/24\nLinkLocalAddressing=no\n" \
			>/etc/systemd/network/eth0.network
		echo 10.0.2.100 storage >>/etc/hosts; systemctl enable --now systemd-networkd'
}

# Both nodes go on once both have got here.
meet() {
	touch "$top/$1.$BASHPID"
	await_host 'the other node' both_reached "$1"
}

both_reached() { [ "$(find "$top" -maxdepth 1 -name "$1.*" | wc -l)" = 2 ]; }

read_samples='echo 1 >/proc/sys/vm/drop_caches; verify_data /datasets samples'

set_up_by_guide() {
	enter_node first
	join_network
	check 'guide: a cluster' "$(guide 'A cluster'); $read_samples"
	check 'the volume takes no write' '
		test -b /dev/mapper/datasets; fails "" dd if=/dev/zero of=/dev/mapper/datasets count=1 conv=fsync'
	shut_down
}

set_up_by_ansible() {
	local play='env ANSIBLE_PIPELINING=1 ansible-playbook -c local -i localhost, /root/nodes.yml --skip-tags gpucache_install'
	play+=' -e ansible_python_interpreter=python3'
	enter_node second
	join_network
	guest "$(guide 'A cluster' | sed '/^gcache_create/,$d')
		mkfs.ext4 -q -L precious /dev/nvme0n1
		cat >/root/nodes.yml <<<'$(guide Ansible | sed 's/become: true/gather_facts: false/')'"
	check 'Ansible does not wipe an SSD' "fails precious $play; blkid -p /dev/nvme0n1 | grep precious"
	check 'Ansible creates and mounts the cache when told to wipe' \
		"echo '          wipe: true' >>/root/nodes.yml; $play; $read_samples"
	check 'a second run changes nothing' "$play | tee /run/said; grep 'changed=0.*failed=0' /run/said"
	shut_down
}

# outlast_server NODE COMMAND: the command runs once both nodes are attached.
outlast_server() {
	enter_node "$1"
	check "the $1 node assembles once the network is up, and is warm" \
		"await 60 mounted_from /datasets datasets; $read_samples; is_warm datasets 8"
	meet attached
	$2
	meet server-away
	check "the $1 node serves its hits while the server is away" "$read_samples"
	meet served
}

reconnect() {
	local miss='dd if=/dev/mapper/datasets of=/dev/null iflag=direct bs=4k skip=12000 count=1'
	check 'a miss fails while the server is away, and the hits go on' "fails 'Input/output' $miss; $read_samples"
	serve v1 datasets
	check 'guide: when the server is back' \
		"$(guide 'When the server is back'); $read_samples; is_warm datasets 8; $miss"
}

roll_out() {
	stop_serving
	serve v2 datasets-v2
	check 'guide: a new version of the data set' "$(guide 'A new version of the data set')
		$read_samples; same \"\$(cat /datasets/version)\" v2
		grep '^datasets .*version=v2' /etc/gpucache/origins"
	check 'a node whose export is gone says which device it waits for' '
		umount /datasets; gcache_remove datasets; systemctl stop nbd@nbd0
		fails "/dev/nbd0 with 163840 sectors, is not here" gcache_release datasets'
	shut_down
}

# On the base system, at the host's speed.
install_by_ansible() {
	mkdir layer
	cp -r "$packages"/*.deb "$here/../../packaging/ansible/roles" "$here/system/etc" layer
	cat >layer/install.yml <<-'END'
		- hosts: all
		  gather_facts: false
		  roles:
		    - role: gpucache
		      gpucache_package_files: "{{ query('fileglob', '/*.deb') | sort }}"
	END
	# The chroot's uname is the host's.
	inside "$PWD/layer:$(layers_of bookworm)" 'export LC_ALL=C.UTF-8
		echo "ansible_facts: {kernel: $(ls /lib/modules)}" >/facts.yml
		play="ansible-playbook -c local -i localhost, -e @/facts.yml /install.yml"
		$play; dkms status dm-gpucache | grep installed; gcache_stat --version
		$play | grep "changed=0.*failed=0"'
}

top=$PWD
socket=$(mktemp -u)
network="-nic user,model=virtio,restrict=on,guestfwd=tcp:10.0.2.100:10809-cmd:$top/server/connect"
mkdir server
printf '#!/bin/sh\nexec socat - UNIX-CONNECT:%s\n' "$socket" >server/connect
chmod +x server/connect
make_dataset v1 64M
make_dataset v2 80M
need_image installed
serve v1 datasets

set_up_by_guide
set_up_by_ansible
(outlast_server second true; cut_power) &
second=$!
outlast_server first stop_serving
wait $second
reconnect
roll_out
cd "$top" || exit
record 'Ansible installs the packages, and a second run changes nothing' install_by_ansible
