add_library(steps dispatch.c steps.c)
