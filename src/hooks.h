/*
 * hooks.h
 *		Where PostgreSQL's planner and executor call gpujoin.
 */
#ifndef GPUJOIN_HOOKS_H
#define GPUJOIN_HOOKS_H

/* Installs each hook once, after those of the libraries that are loaded already. */
extern void gj_install_hooks(void);

#endif
