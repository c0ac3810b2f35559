/*
 * wire.c
 *		Messages on the engine's socket.
 */
#include "common/wire.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

typedef union DescriptorSpace
{
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
} DescriptorSpace;

static int
open_socket(const char *path, int flags, bool listening)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	const struct sockaddr *generic = (const struct sockaddr *) &address;
	int fd;
	int failure;

	if (strlen(path) >= sizeof(address.sun_path))
	{
		errno = ENAMETOOLONG;
		return -1;
	}
	memcpy(address.sun_path, path, strlen(path));

	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0);
	if (fd < 0)
		return -1;
	if (listening ? bind(fd, generic, sizeof(address)) == 0 && listen(fd, SOMAXCONN) == 0
				  : connect(fd, generic, sizeof(address)) == 0)
		return fd;

	failure = errno;
	close(fd);
	errno = failure;
	return -1;
}

int
gj_wire_connect(const char *path, int flags)
{
	return open_socket(path, flags, false);
}

int
gj_wire_listen(const char *path)
{
	return open_socket(path, 0, true);
}

int
gj_wire_send(int socket, const void *message, size_t size, int descriptor)
{
	return gj_wire_send_parts(socket, (struct iovec[2]){{(void *) message, size}}, descriptor);
}

ssize_t
gj_wire_receive(int socket, void *message, size_t size, int *descriptor)
{
	return gj_wire_receive_parts(socket, (struct iovec[2]){{message, size}}, descriptor);
}

int
gj_wire_send_parts(int socket, const struct iovec parts[2], int descriptor)
{
	struct msghdr header = {.msg_iov = (struct iovec *) parts, .msg_iovlen = 2};
	DescriptorSpace space;
	ssize_t sent;

	if (descriptor >= 0)
	{
		memset(&space, 0, sizeof(space));
		space.header.cmsg_level = SOL_SOCKET;
		space.header.cmsg_type = SCM_RIGHTS;
		space.header.cmsg_len = CMSG_LEN(sizeof(int));
		memcpy(CMSG_DATA(&space.header), &descriptor, sizeof(int));
		header.msg_control = &space;
		header.msg_controllen = sizeof(space);
	}
	do
		sent = sendmsg(socket, &header, MSG_NOSIGNAL);
	while (sent < 0 && errno == EINTR);
	return sent < 0 ? -1 : 0;
}

ssize_t
gj_wire_receive_parts(int socket, const struct iovec parts[2], int *descriptor)
{
	struct msghdr header = {.msg_iov = (struct iovec *) parts, .msg_iovlen = 2};
	DescriptorSpace space;
	ssize_t received;

	if (descriptor != NULL)
	{
		*descriptor = -1;
		header.msg_control = &space;
		header.msg_controllen = CMSG_LEN(sizeof(int));
	}
	do
		received = recvmsg(socket, &header, MSG_CMSG_CLOEXEC | MSG_TRUNC);
	while (received < 0 && errno == EINTR);

	if (received > 0 && descriptor != NULL && CMSG_FIRSTHDR(&header) != NULL &&
		space.header.cmsg_type == SCM_RIGHTS)
		memcpy(descriptor, CMSG_DATA(&space.header), sizeof(int));
	return received;
}
