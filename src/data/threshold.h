/* Chooses where a rule's bound goes between two neighbouring values of a column. */
#ifndef EA_DATA_THRESHOLD_H
#define EA_DATA_THRESHOLD_H

#include <stdbool.h>

/* The roundest number, or date, for an inclusive bound that lets `inside` pass and not `outside`,
 * which may be the greater or the lesser. It parts them in single precision too, if anything can.
 * Between whole numbers it is whole, so that a rule says age >= 40 and not age >= 39.5. */
double ea_threshold(double outside, double inside, bool date);

#endif
