/*
 * spec.h
 *		Checks the description of a job that a client has sent.
 */
#ifndef GPUJOIN_ENGINE_JOBS_SPEC_H
#define GPUJOIN_ENGINE_JOBS_SPEC_H

#include "common/protocol.h"

extern bool gj_spec_is_valid(const GjSpec *spec);

#endif
