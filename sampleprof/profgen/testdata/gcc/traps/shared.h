extern volatile unsigned a, b;
__attribute__((noipa)) static void shared(unsigned i) { a = i; }
