/*
 * release.h
 *		Having each join give back its socket and its memory as soon as the query is done with it.
 *
 * PostgreSQL ends all nodes together, when the statement does. A statement with hundreds of joins
 * would then run out of descriptors, and hold the memory of all.
 */
#ifndef GPUJOIN_RELEASE_H
#define GPUJOIN_RELEASE_H

/* Each of our nodes adds 1 as it begins, so that other statements are spared any work. */
extern uint64 gj_nodes_begun;

extern void gj_install_release_hook(void);

#endif
