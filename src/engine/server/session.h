/*
 * session.h
 *		The engine's end of one connection.
 */
#ifndef GPUJOIN_ENGINE_SERVER_SESSION_H
#define GPUJOIN_ENGINE_SERVER_SESSION_H

#include <stdatomic.h>
#include <stdbool.h>

/*
 * Answers requests until the peer closes, and then releases all that the connection held. Returns
 * false if the peer only came to look at the activity. *is_line says meanwhile whether it only asks
 * caches, and so would lose nothing if the engine exited.
 */
extern bool gj_session_serve(int socket, atomic_bool *is_line);

#endif
