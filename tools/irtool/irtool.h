/* Hints that turn an interpreter into a JIT under irtool. They do nothing unless IRTOOL is defined. */
#ifndef IRTOOL_H
#define IRTOOL_H

#include <stddef.h>
#include <stdint.h>

#ifdef IRTOOL

#ifdef __cplusplus
extern "C" {
#endif

/* The guest is about to run the instruction here. */
__attribute__((nothrow)) void irtool_position(uintptr_t position);

/* Returns value. A trace may assume it, behind a guard. */
__attribute__((nothrow, const)) uintptr_t irtool_promote(uintptr_t value);

/* These bytes will not change ... */
__attribute__((nothrow)) void irtool_freeze(const void *start, size_t size);

/* ... until now: the traces that have read them are dropped. Call it before they are written or freed. */
__attribute__((nothrow)) void irtool_thaw(const void *start, size_t size);

#ifdef __cplusplus
}
#endif

#else

static inline void irtool_position(uintptr_t position) { (void)position; }
static inline uintptr_t irtool_promote(uintptr_t value) { return value; }
static inline void irtool_freeze(const void *start, size_t size) { (void)start, (void)size; }
static inline void irtool_thaw(const void *start, size_t size) { (void)start, (void)size; }

#endif
#endif
