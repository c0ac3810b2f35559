/*
 * extension_of.h
 *		The extension that a function or a type belongs to.
 */
#ifndef GPUJOIN_SUPPORT_EXTENSION_OF_H
#define GPUJOIN_SUPPORT_EXTENSION_OF_H

/* The name of the extension of an object of pg_proc or pg_type, in the current memory; or NULL. */
extern const char *gj_extension_of(Oid catalog, Oid object);

#endif
