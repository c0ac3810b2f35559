/*
 * session.h
 *		The engine's end of one connection.
 */
#ifndef GPUJOIN_ENGINE_SERVER_SESSION_H
#define GPUJOIN_ENGINE_SERVER_SESSION_H

#include <stdbool.h>

/*
 * Answers requests until the peer closes, and then releases all that the connection held. Returns
 * false if the peer only came to look at the activity.
 */
extern bool gj_session_serve(int socket);

#endif
