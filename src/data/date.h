/* Reads ISO 8601 dates and times, as seconds since 1970 in UTC. */
#ifndef EA_DATA_DATE_H
#define EA_DATA_DATE_H

#include <stdbool.h>
#include <stddef.h>

/* Reads 2026-01-31, which T or a space and a time may follow: 14:05, 14:05:09 or 14:05:09.25, and
 * then Z, +01, +0100 or +01:00. A time with no zone is in UTC. */
bool ea_date_parse(const char *text, size_t length, double *seconds);

#endif
