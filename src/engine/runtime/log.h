/*
 * log.h
 *		Lines for the server's log, which the engine reaches through its standard error.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_LOG_H
#define GPUJOIN_ENGINE_RUNTIME_LOG_H

#include <stdio.h>

#include "common/protocol.h"

/* gj_log() is for what an administrator may want to know, and gj_warn() for what needs a look. */
#define gj_log(format, ...) fprintf(stderr, GJ_LOG_PREFIX format "\n", ##__VA_ARGS__)
#define gj_warn(format, ...) fprintf(stderr, GJ_WARNING_PREFIX format "\n", ##__VA_ARGS__)

#endif
