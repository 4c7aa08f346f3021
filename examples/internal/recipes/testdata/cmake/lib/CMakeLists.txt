add_library(steps STATIC dispatch.c steps.c)
