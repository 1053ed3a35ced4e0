/*
 * Stands in for the library of an earlier release while its install script and its dump are loaded.
 * fixtures.rs appends a line for each symbol that the script names.
 */
#include "postgres.h"
#include "fmgr.h"

PG_MODULE_MAGIC;

/* It returns NULL, which passes a CHECK. A trigger returns no row instead. */
#define IDLE(symbol) \
    PG_FUNCTION_INFO_V1(symbol); \
    Datum symbol(PG_FUNCTION_ARGS) { \
        fcinfo->isnull = fcinfo->context == NULL; \
        return (Datum) 0; \
    }

/* Indexes and generated columns store the results of immutable functions, so those must be real. */
#define FORWARD(symbol, library, successor) \
    PG_FUNCTION_INFO_V1(symbol); \
    Datum symbol(PG_FUNCTION_ARGS) { \
        return ((PGFunction) load_external_function(library, successor, true, NULL))(fcinfo); \
    }
