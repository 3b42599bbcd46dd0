/* SPDX-License-Identifier: GPL-2.0 */
/* 'gcache_warm --serve', which runs the jobs of users without root. */
#ifndef GCACHE_WARM_SERVICE_H
#define GCACHE_WARM_SERVICE_H

#include <sys/socket.h>

#include "caller.h"

/* service.c. Returns on a signal or, with @while_needed, once there is no cache. */
int service_run(bool while_needed);

/* worker.c: serves one connection, in a process of its own. */
_Noreturn void worker_run(int socket, const struct ucred *peer);

/* remote.c: the other end of a socket, of which nothing is believed. */
int remote_read_request(int socket, struct request *request);
struct caller remote_caller(int socket, uid_t user, pid_t pid);

#endif
