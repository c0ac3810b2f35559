/*
 * log.h
 *		Lines for the server's log, which the engine reaches through its standard error.
 */
#ifndef GPUJOIN_LOG_H
#define GPUJOIN_LOG_H

#include <stdio.h>

#define gj_log(format, ...) fprintf(stderr, "gpujoin-engine: " format "\n", ##__VA_ARGS__)

#endif
