/* SPDX-License-Identifier: GPL-2.0 */
/* Reaching and starting 'gcache_warm --serve'. Nothing here prints. */
#ifndef GCACHE_WARM_SOCKET_H
#define GCACHE_WARM_SOCKET_H

#include "blockdev/origin_lock.h"

#define WARM_SOCKET GC_RUN_DIRECTORY "/warm.socket"
#define WARM_LOCK GC_RUN_DIRECTORY "/warm.lock"

/* These return a socket, or -1 with errno. */
int warm_socket_connect(void);
int warm_socket_listen(void);
/* For root: starts the service, unless it runs or systemd is there to see to it. */
void warm_socket_ensure(void);
/* The same, and has it look at the list of pins. False if it is not there to. */
bool warm_socket_wake(void);

#endif
