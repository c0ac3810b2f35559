/*
 * wire.h
 *		Messages on the engine's socket, each with at most one file descriptor.
 *
 * Every call returns -1 with errno set on failure, EAGAIN on a non-blocking socket included. None
 * raises SIGPIPE, and descriptors are close-on-exec.
 */
#ifndef GPUJOIN_COMMON_WIRE_H
#define GPUJOIN_COMMON_WIRE_H

#include <sys/types.h>
#include <sys/uio.h>

/* A socket connected to the engine at path. flags may be SOCK_NONBLOCK. */
extern int gj_wire_connect(const char *path, int flags);

/* A socket that listens at path, which must not exist. */
extern int gj_wire_listen(const char *path);

/* Sends a whole message and, unless it is -1, the descriptor. Returns 0. */
extern int gj_wire_send(int socket, const void *message, size_t size, int descriptor);

/*
 * Returns the size of the message as it was sent, of which at most size bytes are stored, or 0 if
 * the peer has closed. *descriptor is -1 if none came. With a NULL descriptor, none is accepted.
 */
extern ssize_t gj_wire_receive(int socket, void *message, size_t size, int *descriptor);

/* The same for a message in two parts, which is received as if those were one. */
extern int gj_wire_send_parts(int socket, const struct iovec parts[2], int descriptor);
extern ssize_t gj_wire_receive_parts(int socket, const struct iovec parts[2], int *descriptor);

#endif
