# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets here and images
# A virtual machine that keeps its disks from boot to boot. Its files are in the current directory.

# new_disk SIZE NAME...
new_disk() {
	local name
	for name in "${@:2}"; do
		truncate -s "$1" "$name.img"
	done
}

# new_system IMAGE [KERNEL]: a fresh system disk, and the kernel that boots it.
new_system() {
	need_image "$1"
	qemu-img create -q -f qcow2 -F raw -b "$images/$1/root.img" system.qcow2
	cp "$images/$1/vmlinuz-$(release_of "$@")" vmlinuz
	cp "$images/$1/initrd.img-$(release_of "$@")" initrd
	# It has exported no configuration yet.
	mkdir -p share
	tar -cf share/configuration.tar -T /dev/null
	: >share/root-caches
}

drive_of() {
	echo "file=${1#*:}.img,format=raw,if=none,id=${1#*:},cache=unsafe,discard=unmap"
}

# A disk is nvme:NAME, scsi:NAME or virtio:NAME, and has its name as its serial number.
device_of() {
	local -A drivers=([nvme]=nvme [scsi]=scsi-hd [virtio]=virtio-blk-pci)
	echo "${drivers[${1%:*}]},drive=${1#*:},serial=${1#*:}"
}

disk_arguments() {
	local disk
	for disk; do
		echo "-drive $(drive_of "$disk") -device $(device_of "$disk")"
	done
}

tell_qemu() {
	printf '%s\n' "$@" >&"$monitor"
}

plug_in() {
	local disk
	for disk; do
		tell_qemu "drive_add 0 $(drive_of "$disk")" "device_add $(device_of "$disk")"
	done
}

# Decompression is much of a boot under emulation, so it is done here.
unpack_kernel() {
	local start
	[ initrd.cpio -nt initrd ] && return
	# The x86 boot protocol gives the sectors of set-up code, and the payload's offset after them.
	start=$((($(od -An -tu1 -j 0x1f1 -N1 vmlinuz) + 1) * 512 + $(od -An -tu4 -j 0x248 -N4 vmlinuz)))
	tail -c +$((start + 1)) vmlinuz >payload
	# zstd complains of what follows the kernel.
	xz -dc --single-stream payload >vmlinux 2>/dev/null || zstd -dcq payload >vmlinux 2>/dev/null || true
	zstd -dcqf initrd >initrd.cpio
}

# power_on 'KERNEL ARGUMENTS' DISK...
power_on() {
	local options='console=ttyS0 loglevel=4 panic_on_warn=1 mitigations=off nokaslr tsc=reliable'
	options+=' init_on_alloc=0 cryptomgr.notests audit=0 net.ifnames=0 systemd.show_status=auto'
	options+=' lsm=capability 8250.nr_uarts=2 norandmaps'
	say "booting: $*"
	boots=$((${boots:-0} + 1))
	console=console-$boots.log
	rm -f ./{agent,keyboard,monitor}.{in,out} qemu.pid
	mkfifo ./{agent,keyboard,monitor}.{in,out}
	exec {agent_in}<>agent.in {agent_out}<>agent.out {keyboard}<>keyboard.in {monitor}<>monitor.in
	unpack_kernel
	# The console and the monitor are read from files, so their pipes are only kept from filling.
	ln -sf /dev/null keyboard.out
	ln -sf /dev/null monitor.out
	# The guest's clock counts its instructions, so a busy host makes no timeout expire.
	# shellcheck disable=SC2046,SC2086 # these are lists of words
	timeout --kill-after=10 2400 "$here/../rig/one-core" qemu-system-x86_64 -M pc -cpu Westmere -m 1G \
		-accel tcg -icount shift=2 -nodefaults -display none -no-reboot -pidfile qemu.pid ${network:--nic none} \
		-chardev "pipe,id=console,path=keyboard,logfile=$console" -serial chardev:console \
		-serial pipe:agent -monitor pipe:monitor \
		-kernel "${kernel:-vmlinux}" -initrd initrd.cpio -append "root=LABEL=system ro $options $1" \
		-drive file=system.qcow2,if=none,id=system,cache=unsafe \
		-device virtio-blk-pci,drive=system,serial=system -device virtio-scsi-pci \
		-virtfs local,path=share,mount_tag=share,security_model=none \
		$(disk_arguments "${@:2}") </dev/null &
	qemu=$!
	await_host 'QEMU to start' test -s qemu.pid
}

is_on() {
	kill -0 "$qemu" 2>/dev/null
}

is_off() { ! is_on; }

# await_host WHAT COMMAND...: every wait of the host goes through here, so that each has a limit.
await_host() {
	local deadline=$((SECONDS + ${BOOT_PATIENCE:-900}))
	until "${@:2}"; do
		if is_off; then
			"${@:2}" || die "the machine stopped during the wait for $1; see $PWD/$console"
			return
		fi
		((SECONDS < deadline)) || die "the wait for $1 ran out of time; see $PWD/$console"
		# With -icount, QEMU has been seen to sleep with the guest's clock stopped, until it got input.
		tell_qemu 'info status'
		sleep 0.2
	done
}

read_more() {
	local part status=0
	IFS= read -r -d '' -t 1 -u "$agent_out" part || status=$?
	answer+=$part
	return $status
}

# Reads one answer of the guest's agent into $answer.
read_answer() {
	answer=
	await_host 'an answer' read_more
}

# boot 'KERNEL ARGUMENTS' DISK...: returns early in the boot, as soon as commands can be run.
boot() {
	power_on "$@"
	read_answer
}

# guest COMMANDS: runs them in bash, with errexit and pipefail.
guest() {
	printf '%s\0' "$1" >&"$agent_in"
	read_answer
	[ -z "$answer" ] || echo "$answer"
	read_answer
	return "$answer"
}

# Waits until the machine is off, and fails if the kernel complained on the way.
await_off() {
	await_host 'the machine to go off' is_off
	wait "$qemu" || true
	exec {agent_in}>&- {agent_out}>&- {keyboard}>&- {monitor}>&-
	! grep -aE 'WARNING: CPU|BUG:|Kernel panic|blocked for more than' "$console" ||
		die "the kernel complained; see $PWD/$console"
}

shut_down() {
	printf '%s\0' 'systemctl start --no-block --job-mode=replace-irreversibly reboot.target' >&"$agent_in"
	await_off
	grep -aq 'reboot: Restarting system' "$console" || die "the reboot hung; see $PWD/$console"
}

cut_power() {
	tell_qemu quit
	await_off
}

# await_console PATTERN
await_console() {
	await_host "'$1' on the console" grep -aqE "$1" "$console"
}

type_in() {
	echo "$1" >&"$keyboard"
}

enter_dracut_shell() {
	await_console 'Press Enter for (system )?maintenance'
	type_in ''
	await_console '# ($|.\[6n)' # BusyBox asks where the cursor is
}
