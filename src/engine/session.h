/*
 * session.h
 *		The engine's end of one connection.
 */
#ifndef GPUJOIN_SESSION_H
#define GPUJOIN_SESSION_H

/* Answers requests until the peer closes, and then releases all that the connection held. */
extern void gj_session_serve(int socket);

#endif
