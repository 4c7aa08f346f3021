/* What tally.c needs to link with no libraries. On Windows it does as the
 * profile runtime does: it puts a byte at each end of the counters, and the
 * bitmap among the other data. */
#ifdef _WIN32
#pragma comment(linker, "/MERGE:.lprfb=.data")
__attribute__((section(".lprfc$A"))) char before_counters;
__attribute__((section(".lprfc$Z"))) char after_counters;
#endif

int __llvm_profile_runtime;

void *memcpy(void *to, const void *from, __SIZE_TYPE__ n) { return to; }
