// A library with one function, whose NAME is given to the compiler.
#include "spend.h"

LOOP(NAME)
